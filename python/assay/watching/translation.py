"""ATen calls as cases of the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from assay.formula.call import Call, name_of_op
from assay.formula.lists import FOREACH
from assay.formula.tensors import NAMES, tensors_in

Named = dict[str, Any]


@dataclass(frozen=True)
class Case:
    op: str
    args: Named
    upstream: Tensor | None = None
    # The catalogue's name for each of the call's results. None: it has no such output.
    outputs: tuple[str | None, ...] = ("result",)
    # The call is not given the op's input, so this has only its shapes.
    has_other_values: bool = False
    # The size of the dim that its integers point into.
    index_limit: int = 2
    positive: tuple[str, ...] = field(default=())


UNARY = """relu sigmoid silu mish hardsigmoid hardswish neg abs floor ceil trunc sign frac exp expm1
    sin cos tan atan erf erfc"""
OF_POSITIVES = "log log1p log2 log10 sqrt reciprocal"
# Those that take the input. The others take the result.
SLOPES = {"silu_backward": "silu", "mish_backward": "mish", "hardswish_backward": "hardswish"}
SLOPES_OF_RESULT = {"tanh_backward": "tanh_op", "sigmoid_backward": "sigmoid"}
# The catalogue's op, and its parameters for the call's leading arguments.
PLAIN = {
    "tanh": "tanh_op t",
    "clone": "deep_clone t",
    "mm": "matmul a b",
    "bmm": "matmul a b",
    "maximum": "maximum a b",
    "minimum": "minimum a b",
    "_softmax": "softmax t dim",
    "_safe_softmax": "softmax t dim",
    "_log_softmax": "log_softmax t dim",
    "cumsum": "cumsum t dim",
    "flip": "flip t dims",
    "repeat": "repeat t repeats",
    "where": "where condition x y",
    "masked_fill": "masked_fill t mask value",
    **{name: f"{name} t" for name in f"{UNARY} {OF_POSITIVES}".split()},
}


def _gradients(case: Case, upstream: Tensor, *names: str, exact: bool = True) -> Case:
    outputs = tuple(f"grad.{name}" for name in names)
    return replace(case, upstream=upstream, outputs=outputs, has_other_values=not exact)


def _arithmetic(name: str, a: Any, b: Any, options: Named) -> Case | None:
    alpha = options.get("alpha", 1)
    if options.get("rounding_mode") or not isinstance(a, Tensor):
        return None
    if not isinstance(b, Tensor):
        op, scalar = ("add", -b) if name == "sub" else (name, b)
        return Case(f"{op}_scalar", {"t": a, "scalar": float(scalar * alpha)})
    if alpha == 1:
        return Case(name, {"a": a, "b": b}, positive=("b",) if name == "div" else ())
    if name != "add" or (a.shape, a.dtype) != (b.shape, b.dtype):
        return None
    return Case("foreach_add_list_", {"a": [a], "b": [b], "alpha": alpha}, outputs=("a[0]",))


def _reduction(name: str, a: Named) -> Case | None:
    t, dims, keepdim = a["self"], a.get("dim"), bool(a.get("keepdim"))
    if a.get("dtype") not in (None, t.dtype):
        return None
    if not dims and not keepdim:
        return Case(name, {"t": t})
    if name == "sum" and dims:
        return Case("sum_dims", {"t": t, "dims": dims, "keepdim": keepdim})
    if dims and len(dims) == 1:
        return Case("mean_dim", {"t": t, "dim": dims[0], "keepdim": keepdim})
    if dims and t.ndim == 4 and keepdim and sorted(dim % 4 for dim in dims) == [2, 3]:
        return Case("adaptive_avg_pool2d", {"input": t, "output_size": [1, 1]})
    return None


def _convolution(a: Named) -> Case:
    rank = a["weight"].ndim - 2
    keys = ["stride", "padding", "dilation", *["output_padding"] * a["transposed"]]
    options = {key: a[key][0] if rank == 1 else (list(a[key]) * rank)[:rank] for key in keys}
    bias = a.get("bias")
    if "grad_output" in a and a["output_mask"][2]:
        bias = a["weight"].new_zeros(a["grad_output"].shape[1])
    tensors = {"input": a["input"], "weight": a["weight"], "bias": bias, "groups": a["groups"]}
    return Case(f"conv{'_transpose' * a['transposed']}{rank}d", tensors | options)


def _layer_norm(a: Named, eps: float | None) -> Case | None:
    if len(a["normalized_shape"]) != 1:
        return None
    args = {key: a[key] for key in ("input", "weight", "bias")}
    args |= {"normalized_size": a["normalized_shape"][0], "eps": 1e-5 if eps is None else eps}
    return Case("native_layer_norm", args, outputs=("output",))


def _batch_norm(a: Named) -> Case:
    training = a.get("training", a.get("train"))
    bias = a["bias"] if "bias" in a or a["weight"] is None else torch.zeros_like(a["weight"])
    args = {key: a[key] for key in ("input", "weight", "running_mean", "running_var", "eps")}
    args |= {"bias": bias, "training": training, "momentum": a.get("momentum", 0.1)}
    return Case("batch_norm", args, positive=("running_var",))


def _attention(a: Named) -> Case | None:
    if a["dropout_p"] > 0 or a["query"].shape[:2] != a["key"].shape[:2]:
        return None
    args = {key: a[key] for key in ("query", "key", "value", "dropout_p", "is_causal")}
    args |= {"attn_mask": a.get("attn_mask", a.get("attn_bias")), "scale": a["scale"] or 0.0}
    return Case("scaled_dot_product_attention", args)


def _nll_loss(a: Named) -> Case | None:
    args = {"pred": a["self"]} | {key: a[key] for key in ("target", "reduction", "ignore_index")}
    return Case("nll_loss", args, index_limit=a["self"].shape[-1]) if a["weight"] is None else None


def _embedding(weight: Tensor, a: Named) -> Case:
    args = {key: a[key] for key in ("indices", "padding_idx", "scale_grad_by_freq")}
    return Case("embedding", {"weight": weight, "sparse": False} | args, index_limit=len(weight))


def _max_pool(a: Named) -> Case:
    given = a | {"stride": a["stride"] or a["kernel_size"]}
    keys = ("kernel_size", "stride", "padding", "dilation")
    sizes = {key: (list(given[key]) * 2)[:2] for key in keys}
    return Case("max_pool2d", {"input": a["self"], "ceil_mode": a["ceil_mode"]} | sizes)


def _gelu(a: Named) -> Case:
    return Case("gelu_tanh" if a["approximate"] == "tanh" else "gelu", {"t": a["self"]})


def _indexed(name: str, a: Named) -> Case | None:
    args = {"t": a["self"], "dim": a["dim"], "index": a["index"]}
    if source := [a[key] for key in ("src", "source") if key in a]:
        args["src"] = source[0]
    is_plain = a.get("alpha", 1) == 1 and a["self"].ndim > 0
    return Case(name, args, index_limit=a["self"].shape[a["dim"]]) if is_plain else None


# By the names of the ATen schema.
BY_NAME: dict[str, Callable[[Named], Case | None]] = {
    "addmm": lambda a: Case(
        "addmm", {"bias": a["self"]} | {k: a[k] for k in ("mat1", "mat2", "beta", "alpha")}
    ),
    "sum": lambda a: _reduction("sum", a),
    "mean": lambda a: _reduction("mean", a),
    "gelu": _gelu,
    "cat": lambda a: Case("cat", {"tensors": a["tensors"], "dim": a["dim"]}),
    "stack": lambda a: Case("stack", {"tensors": a["tensors"], "dim": a["dim"]}),
    "tril": lambda a: Case("tril", {"t": a["self"], "diagonal": a["diagonal"]}),
    "triu": lambda a: Case("triu", {"t": a["self"], "diagonal": a["diagonal"]}),
    "constant_pad_nd": lambda a: Case(
        "pad", {"t": a["self"], "padding": a["pad"], "value": a["value"]}
    ),
    "_to_copy": lambda a: (
        Case("to_dtype", {"t": a["self"], "dtype": NAMES[a["dtype"]]})
        if a["dtype"] in NAMES
        else None
    ),
    "convolution": _convolution,
    "native_layer_norm": lambda a: _layer_norm(a, a["eps"]),
    "native_batch_norm": _batch_norm,
    "nll_loss_forward": _nll_loss,
    "embedding": lambda a: _embedding(a["weight"], a),
    "max_pool2d_with_indices": _max_pool,
    **{
        name: lambda a, name=name: _indexed(name, a)
        for name in ("gather", "index_select", "index_add", "scatter_add")
    },
}


def _backward(name: str, a: Named, eps: float | None) -> Case | None:
    upstream, case, names, exact = next(iter(a.values())), None, ["t"], True
    if name in SLOPES:
        case = Case(SLOPES[name], {"t": a["self"]})
    elif name in SLOPES_OF_RESULT:
        case, exact = Case(SLOPES_OF_RESULT[name], {"t": a["output"]}), False
    elif name.endswith("softmax_backward_data"):
        op = name.removesuffix("_backward_data").lstrip("_")
        case, exact = Case(op, {"t": a["output"], "dim": a["dim"]}), False
    elif name == "gelu_backward":
        case = _gelu(a)
    elif name == "threshold_backward" and a["threshold"] == 0:
        case = Case("relu", {"t": a["self"]})
    elif name == "convolution_backward":
        case, names = _convolution(a), ["input", "weight", "bias"]
    elif name == "native_layer_norm_backward":
        case, names, exact = _layer_norm(a, eps), ["input", "weight", "bias"], eps is not None
    elif name == "native_batch_norm_backward":
        case, names = _batch_norm(a), ["input", "weight", "bias"]
    elif name == "nll_loss_backward":
        case, names = _nll_loss(a), ["pred"]
    elif name == "max_pool2d_with_indices_backward":
        case, names = _max_pool(a), ["input"]
    elif name == "embedding_dense_backward":
        # Its values do not matter, so it takes no memory.
        weight = upstream.new_zeros(()).expand(a["num_weights"], upstream.shape[-1])
        case, names = _embedding(weight, a), ["weight"]
    elif name.startswith("_scaled_dot_product"):
        case, names = _attention(a), ["query", "key", "value"]
    return case and _gradients(case, upstream, *names, exact=exact)


def _pointwise(name: str, args: list[Any], options: Named) -> Case | None:
    if name in ("add", "sub", "mul", "div"):
        return _arithmetic(name, args[0], args[1], {"alpha": (*args, 1)[2]} | options)
    if name == "pow" and isinstance(args[0], Tensor) and not isinstance(args[1], Tensor):
        positive = () if float(args[1]).is_integer() else ("t",)
        return Case("pow_scalar", {"t": args[0], "exponent": args[1]}, positive=positive)
    if name == "lerp":
        op = "lerp_tensor" if isinstance(args[2], Tensor) else "lerp"
        return Case(op, dict(zip(("a", "b", "weight"), args, strict=True)))
    if name in ("addcmul", "addcdiv"):
        value = float(options.get("value", (*args, 1)[3]))
        tensors = dict(zip(("t", "t1", "t2"), args, strict=False))
        return Case(name, tensors | {"value": value}, positive=("t2",) if name == "addcdiv" else ())
    if (
        name not in PLAIN
        or options.get("dtype")
        or (name == "masked_fill" and isinstance(args[2], Tensor))
    ):
        return None
    op, *parameters = PLAIN[name].split()
    positive = ("t",) if name in OF_POSITIVES.split() else ()
    return Case(op, dict(zip(parameters, args, strict=False)), positive=positive)


def translated(call: Call, eps: float | None) -> Case | None:
    """None if the catalogue has no such call. An op in place is its plain form here."""
    name = name_of_op(call.op)
    if call.op.namespace != "aten" or "out" in call.kwargs:
        return None
    args = list(call.args)
    if name.startswith(FOREACH):
        name, args = name.removeprefix(FOREACH), [a[0] if isinstance(a, list) else a for a in args]
    name = name.removesuffix("_")
    if "backward" in name:
        case = _backward(name, call.named, eps)
    elif name.startswith("_scaled_dot_product"):
        case = _attention(call.named)
    elif name in BY_NAME and not name_of_op(call.op).startswith(FOREACH):
        case = BY_NAME[name](call.named)
    else:
        case = _pointwise(name, args, call.kwargs)
    if case is None:
        return None
    # The catalogue's masks are numbers.
    masks = {key: case.args[key].int() for key in ("condition", "mask") if key in case.args}
    case = replace(case, args=case.args | masks)
    return case if all(t.dtype in NAMES for t in tensors_in(case.args, case.upstream)) else None
