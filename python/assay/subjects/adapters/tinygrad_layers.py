"""tinygrad's layers, losses and optimizers, called with the catalogue's arguments."""

import math
from typing import Any

import numpy as np
from tinygrad import Context, Tensor, dtypes, nn

REDUCTIONS = ("none", "mean", "sum")


def require(condition: object, lack: str) -> None:
    if not condition:
        raise NotImplementedError(f"tinygrad has no {lack}")


def layer(kind: Any, **state: Any) -> Any:
    """A layer of tinygrad.nn that holds the given tensors, without drawing its own first."""
    module = kind.__new__(kind)
    vars(module).update(state)
    return module


def softplus(t: Tensor, beta: float, threshold: float) -> Tensor:
    # Beyond this, the function is the identity in the dtype with or without a threshold.
    is_moot = threshold >= (40 if t.dtype == dtypes.float64 else 20)
    require(is_moot or not (t.numpy().astype(float) * beta > threshold).any(), "threshold")
    return t.softplus(beta)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    require(weight.ndim == 2, "product with a flat weight")
    return input.linear(weight.T, bias)


def embedding(weight: Tensor, indices: Tensor, padding_idx: int, *options: bool) -> Tensor:
    require(padding_idx == -1 and not any(options), "options for an embedding")
    return layer(nn.Embedding, weight=weight)(indices)


def dropout(t: Tensor, p: float, training: bool) -> Tensor:
    with Context(TRAINING=int(training)):
        return t.dropout(p)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float,
) -> Tensor:
    require(scale <= 0 or scale * math.sqrt(query.shape[-1]) == 1, "scale for attention")
    require(attn_mask is None or not is_causal, "causal attention with a mask")
    with Context(TRAINING=1):
        return query.scaled_dot_product_attention(key, value, attn_mask, dropout_p, is_causal)


def grouped_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    key_lengths: Tensor | None,
    is_causal: bool,
    window: int,
    scale: float,
) -> Tensor:
    require(scale <= 0 or scale * math.sqrt(query.shape[-1]) == 1, "scale for attention")
    queries, keys, seen = query.shape[2], key.shape[2], None
    if key_lengths is not None or window or (is_causal and queries != keys):
        lengths = keys if key_lengths is None else key_lengths.numpy().reshape(-1, 1, 1, 1)
        distance = lengths - 1 - is_causal * np.arange(queries)[::-1, None] - np.arange(keys)
        seen = Tensor((distance >= 0) & (distance < (window or keys)))
    return query.scaled_dot_product_attention(
        key, value, seen, is_causal=is_causal and seen is None, enable_gqa=True
    )


def conv(input: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    """tinygrad's conv2d takes any number of dims."""
    stride, padding, dilation, groups = options
    require(input.ndim == weight.ndim, "convolution without a batch")
    return input.conv2d(weight, bias, groups, stride, dilation, padding)


def conv_transpose(input: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    stride, padding, output_padding, dilation, groups = options
    require(input.ndim == weight.ndim, "convolution without a batch")
    return input.conv_transpose2d(weight, bias, groups, stride, dilation, padding, output_padding)


def interpolate(input: Tensor, output_size: list[int], mode: int, align_corners: bool) -> Tensor:
    require(mode != 2, "bicubic interpolation")
    if mode == 0:
        return input.interpolate(output_size, "nearest")
    return input.interpolate(output_size, "linear", align_corners)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    require((weight is None) == (bias is None), "group norm with only a weight or a bias")
    return layer(nn.GroupNorm, num_groups=num_groups, eps=eps, weight=weight, bias=bias)(input)


def instance_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, *rest: Any) -> Tensor:
    running_mean, running_var, _, _, eps = rest
    require(running_mean is None and running_var is None, "running statistics for instances")
    require((weight is None) == (bias is None), "instance norm with only a weight or a bias")
    channels = input.shape[1]
    return layer(nn.InstanceNorm, num_features=channels, eps=eps, weight=weight, bias=bias)(input)


def batch_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, *rest: Any) -> Tensor:
    running_mean, running_var, training, momentum, eps = rest
    require((running_mean is None) == (running_var is None), "single running statistic")
    norm = nn.BatchNorm(input.shape[1], eps, False, running_mean is not None, momentum)
    vars(norm).update(weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    with Context(TRAINING=int(training)):
        return norm(input)


def bce(pred: Tensor, target: Tensor, reduction: int) -> Tensor:
    p, y = pred.numpy().astype(float), target.numpy()
    is_floored = ((p < math.exp(-100)) & (y != 0)) | ((p == 1) & (y != 1))
    require(not np.any(is_floored), "floor for the logarithm")
    return pred.binary_crossentropy(target, REDUCTIONS[reduction])


def nll(pred: Tensor, target: Tensor, reduction: int, ignore_index: int) -> Tensor:
    require(pred.ndim > 1, "nll_loss without a batch")
    return pred.nll_loss(target, None, ignore_index, REDUCTIONS[reduction])


def cross_entropy(
    pred: Tensor, target: Tensor, reduction: int, ignore_index: int, label_smoothing: float
) -> Tensor:
    if target.is_floating_point() or ignore_index not in target.numpy():
        return pred.cross_entropy(target, REDUCTIONS[reduction], label_smoothing)
    # Only the sparse form ignores labels. It has the classes last, and reads -1 as none.
    require(ignore_index != -1, "way to ignore the label -1")
    logits = pred.permute(0, *range(2, pred.ndim), 1) if pred.ndim > 2 else pred
    return logits.sparse_categorical_crossentropy(
        target, ignore_index, label_smoothing, REDUCTIONS[reduction]
    )


def lstm_cell(input: Tensor, hx: Tensor, cx: Tensor, *weights: Tensor) -> tuple[Tensor, Tensor]:
    state = dict(zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), weights, strict=True))
    h, c = layer(nn.LSTMCell, **state)(input, (hx, cx))
    return h, c


def adam_step(param: Tensor, grad: Tensor, exp_avg: Tensor, exp_avg_sq: Tensor, *rest: Any) -> None:
    lr, beta1, beta2, eps, weight_decay, step = rest
    require(param.dtype == exp_avg.dtype == dtypes.float32, "optimizer state but in f32")
    optimizer = nn.optim.AdamW([param], lr, beta1, beta2, eps, max(weight_decay, 0))
    optimizer.m, optimizer.v, param.grad = [exp_avg], [exp_avg_sq], grad
    optimizer.b1_t, optimizer.b2_t = (Tensor([beta ** (step - 1)]) for beta in (beta1, beta2))
    with Context(TRAINING=1):
        optimizer.step()


def sgd_step(params: list[Tensor], grads: list[Tensor], buffers: list[Tensor], *rest: Any) -> None:
    lr, momentum, weight_decay, found_inf = rest
    require(params, "optimizer without parameters")
    require(all(t.dtype == dtypes.float32 for t in params + buffers), "optimizer state but in f32")
    require(found_inf is None or found_inf.item() == 0, "skipped step")
    optimizer = nn.optim.SGD(params, lr.item(), momentum, weight_decay)
    optimizer.b = buffers
    for param, grad in zip(params, grads, strict=True):
        param.grad = grad
    with Context(TRAINING=1):
        optimizer.step()
