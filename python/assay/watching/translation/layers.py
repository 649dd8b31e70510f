"""Reductions, and the ops of layers, forward and backward."""

import torch
from torch import Tensor

from assay.watching.translation.case import Case, Named, Translation, picked, stand_in

# The watch adds it to the arguments of a layer norm's backward, if it saw the forward.
EPS = "eps"


def _reduction(name: str, a: Named) -> Case | None:
    t, dims, keepdim = a["self"], a.get("dim"), bool(a.get("keepdim"))
    if a.get("dtype") not in (None, t.dtype):
        return None
    if not dims and not keepdim and name in ("sum", "mean"):
        return Case(name, {"t": t})
    op = f"{name}_dims" if name in ("sum", "mean") else name
    return Case(op, {"t": t, "dims": dims or list(range(t.ndim)), "keepdim": keepdim})


def _convolution(a: Named) -> Case:
    rank = a["weight"].ndim - 2
    keys = ["stride", "padding", "dilation", *["output_padding"] * a["transposed"]]
    options = {key: a[key][0] if rank == 1 else (list(a[key]) * rank)[:rank] for key in keys}
    bias = a.get("bias")
    if "grad_output" in a and a["output_mask"][2]:
        bias = a["weight"].new_zeros(a["grad_output"].shape[1])
    tensors = {"input": a["input"], "weight": a["weight"], "bias": bias, "groups": a["groups"]}
    return Case(f"conv{'_transpose' * a['transposed']}{rank}d", tensors | options)


def _layer_norm(a: Named) -> Case | None:
    if len(a["normalized_shape"]) != 1:
        return None
    args = picked(a, "input weight bias") | {"normalized_size": a["normalized_shape"][0]}
    eps = 1e-5 if a[EPS] is None else a[EPS]
    return Case("native_layer_norm", args | {"eps": eps}, outputs=("output",))


def _batch_norm(a: Named) -> Case:
    training = a.get("training", a.get("train"))
    bias = a["bias"] if "bias" in a or a["weight"] is None else torch.zeros_like(a["weight"])
    args = {key: a[key] for key in ("input", "weight", "running_mean", "running_var", "eps")}
    args |= {"bias": bias, "training": training, "momentum": a.get("momentum", 0.1)}
    return Case("batch_norm", args, positive=("running_var",))


def attention(a: Named) -> Case | None:
    query, key = a["query"], a["key"]
    mask, scale = a.get("attn_mask", a.get("attn_bias")), a["scale"] or 0.0
    args = picked(a, "query key value is_causal") | {"scale": scale}
    if a["dropout_p"] > 0 or len(query) != len(key):
        return None
    if query.size(1) == key.size(1):
        return Case("scaled_dot_product_attention", args | {"attn_mask": mask, "dropout_p": 0.0})
    # With unequal lengths, ATen puts the first query at the first key, and the catalogue the last.
    if mask is not None or (a["is_causal"] and query.size(2) != key.size(2)):
        return None
    return Case("grouped_attention", args | {"key_lengths": None, "window": 0})


def _nll_loss(a: Named) -> Case | None:
    args = {"pred": a["self"]} | {key: a[key] for key in ("target", "reduction", "ignore_index")}
    return Case("nll_loss", args, index_limit=a["self"].shape[-1]) if a["weight"] is None else None


def _embedding(weight: Tensor, a: Named) -> Case:
    args = {key: a[key] for key in ("indices", "padding_idx", "scale_grad_by_freq")}
    return Case("embedding", {"weight": weight, "sparse": False} | args, index_limit=len(weight))


def _max_pool(a: Named, rank: int) -> Case:
    given = a | {"stride": a["stride"] or a["kernel_size"]}
    keys = ("kernel_size", "stride", "padding", "dilation")
    sizes = {key: (list(given[key]) * rank)[:rank] for key in keys}
    return Case(f"max_pool{rank}d", picked(a, "input=self ceil_mode") | sizes)


def backward_of(forward: Translation, names: str) -> Translation:
    def translation(a: Named) -> Case | None:
        case = forward(a)
        return case and case.backward(next(iter(a.values())), names)

    return translation


def _layer_norm_backward(a: Named) -> Case | None:
    case = _layer_norm(a)
    return case and case.backward(a["grad_out"], "input weight bias", exact=a[EPS] is not None)


def _embedding_backward(a: Named) -> Case:
    upstream = a["grad_output"]
    weight = stand_in(upstream, [a["num_weights"], upstream.shape[-1]])
    return _embedding(weight, a).backward(upstream, "weight")


BY_NAME: dict[str, Translation] = {
    **{name: lambda a, name=name: _reduction(name, a) for name in ("sum", "mean", "amax", "amin")},
    "addmm": lambda a: Case("addmm", picked(a, "bias=self mat1 mat2 beta alpha")),
    "convolution": _convolution,
    "convolution_backward": backward_of(_convolution, "input weight bias"),
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _layer_norm_backward,
    "native_batch_norm": _batch_norm,
    "native_batch_norm_backward": backward_of(_batch_norm, "input weight bias"),
    "nll_loss_forward": _nll_loss,
    "nll_loss_backward": backward_of(_nll_loss, "pred"),
    "embedding": lambda a: _embedding(a["weight"], a),
    "embedding_dense_backward": _embedding_backward,
    "max_pool2d_with_indices": lambda a: _max_pool(a, 2),
    "max_pool2d_with_indices_backward": backward_of(lambda a: _max_pool(a, 2), "input"),
    "max_pool3d_with_indices": lambda a: _max_pool(a, 3),
    "max_pool3d_with_indices_backward": backward_of(lambda a: _max_pool(a, 3), "input"),
}
