"""MLX's layers, losses and optimizers, called with the catalogue's arguments."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Final

import mlx.core as mx
from mlx import nn, optimizers

from assay.subjects.adapters.mlx_arrays import assign, int32, is_float, require

REDUCTIONS: Final = ("none", "mean", "sum")
Sizes = int | Sequence[int]


def operand(number: float, like: mx.array) -> mx.array:
    """As MLX converts it. Given a Python number, nn's functions compile anew for each value."""
    return mx.array(number, like.dtype)


def listed(sizes: Sizes) -> list[int]:
    return [sizes] if isinstance(sizes, int) else list(sizes)


def layer(module: nn.Module, **parameters: mx.array | None) -> Any:
    for name, value in parameters.items():
        if value is not None:
            module[name] = value
    return module


def channels_last(function: Callable[[mx.array], mx.array], t: mx.array, rank: int) -> mx.array:
    """Calls a function of [N, ..., C] with that rank on [N, C, ...] or [C, ...]."""
    batch = t if t.ndim == rank else t[None]
    result = mx.moveaxis(function(mx.moveaxis(batch, 1, -1)), -1, 1)
    return result if t.ndim == rank else result.squeeze(0)


def prelu(t: mx.array, weight: mx.array) -> Any:
    shape = [] if weight.size == 1 else [weight.size, *[1] * (t.ndim - 2)]
    return nn.prelu(t, weight.reshape(shape))


def softplus(t: mx.array, beta: float, threshold: float) -> Any:
    require(beta == 1, "a beta")
    # Beyond 20 the identity is softplus to the last bit, but for f64.
    is_moot = threshold >= (40 if t.dtype == mx.float64 else 20) or not mx.any(t > threshold)
    require(is_moot, "a threshold")
    return nn.softplus(t)


def embedding(
    weight: mx.array, indices: mx.array, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Any:
    require(padding_idx == -1 and not scale_grad_by_freq, "a padding row or scaled gradients")
    return layer(nn.Embedding(1, 1), weight=weight)(indices)


def dropout(input: mx.array, p: float, training: bool) -> Any:
    require(p < 1, "dropping everything")
    return nn.Dropout(p).train(training)(input)


def feature_dropout(input: mx.array, p: float, training: bool) -> mx.array:
    require(p < 1 and input.ndim in (4, 5), "dropping everything, or this rank")
    module = (nn.Dropout2d if input.ndim == 4 else nn.Dropout3d)(p)
    return channels_last(module.train(training), input, input.ndim)


def cosine_similarity(a: mx.array, b: mx.array, dim: int, eps: float) -> mx.array:
    a, b = mx.broadcast_arrays(a, b)
    return nn.losses.cosine_similarity_loss(a, b, dim, eps)


def attention(
    query: mx.array,
    key: mx.array,
    value: mx.array,
    attn_mask: mx.array | None,
    dropout_p: float,
    is_causal: bool,
    scale: float,
) -> mx.array:
    require(not dropout_p, "dropout in attention")
    require(query.shape[:-2] == key.shape[:-2] == value.shape[:-2], "broadcast batches")
    require(query.ndim <= 4, "several batch dims")
    require(not is_causal or query.shape[-2] == key.shape[-2], "a causal mask from the top left")
    require(attn_mask is None or attn_mask.dtype == query.dtype, "a mask of another dtype")
    added = list(range(4 - query.ndim))
    return mx.fast.scaled_dot_product_attention(
        mx.expand_dims(query, added),
        mx.expand_dims(key, added),
        mx.expand_dims(value, added),
        scale=scale if scale > 0 else 1 / math.sqrt(query.shape[-1] or 1),
        mask="causal" if is_causal else attn_mask,
    ).squeeze(added)


def grouped_attention(
    query: mx.array,
    key: mx.array,
    value: mx.array,
    key_lengths: mx.array | None,
    is_causal: bool,
    window: int,
    scale: float,
) -> mx.array:
    scale = scale if scale > 0 else 1 / math.sqrt(query.shape[-1] or 1)
    if key_lengths is None:
        mask, size = "causal" if is_causal else None, int32(window) or -1
        return mx.fast.scaled_dot_product_attention(
            query, key, value, scale=scale, mask=mask, window_size=size
        )
    distance = key_lengths.reshape(-1, 1, 1, 1) - 1 - mx.arange(key.shape[2])
    if is_causal:
        distance = distance - mx.arange(query.shape[2])[::-1, None]
    is_seen = (distance >= 0) & (distance < (int32(window) or key.shape[2]))
    return mx.fast.scaled_dot_product_attention(query, key, value, scale=scale, mask=is_seen)


def rope(t: mx.array, features: int, offset: int, base: float, interleaved: bool) -> mx.array:
    batch = t if t.ndim > 2 else t[None]
    return mx.fast.rope(
        batch, features, traditional=bool(interleaved), base=base, scale=1, offset=int32(offset)
    ).reshape(t.shape)


def convolve(
    function: Callable[..., mx.array],
    input: mx.array,
    weight: mx.array,
    bias: mx.array | None,
    *options: Sizes,
) -> mx.array:
    """The bias is added as nn's convolutions add it. They lack some of the options."""

    def call(x: mx.array) -> mx.array:
        y = function(x, mx.moveaxis(weight, 1, -1), *options)
        return y if bias is None else y + bias

    return channels_last(call, input, weight.ndim)


def conv(
    input: mx.array,
    weight: mx.array,
    bias: mx.array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> mx.array:
    require(groups == 1 or weight.ndim < 5, "groups in three dims")
    function = [mx.conv1d, mx.conv2d, mx.conv3d][weight.ndim - 3]
    return convolve(function, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose(
    input: mx.array,
    weight: mx.array,
    bias: mx.array | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> mx.array:
    require(groups == 1 or weight.ndim == 3, "groups in several dims")
    function = [mx.conv_transpose1d, mx.conv_transpose2d, mx.conv_transpose3d][weight.ndim - 3]
    ins, outs, *kernel = weight.shape
    grouped = weight.reshape(groups, ins // groups, outs, *kernel).swapaxes(1, 2)
    weight = grouped.reshape(groups * outs, ins // groups, *kernel)
    options = stride, padding, dilation, output_padding, groups
    return convolve(function, input, weight, bias, *options)


def max_pool(
    input: mx.array, kernel_size: Any, stride: Any, padding: Any, dilation: Sizes, ceil_mode: bool
) -> mx.array:
    require(max(listed(dilation)) == 1 and not ceil_mode, "dilation or ceil mode in pooling")
    dims = len(listed(kernel_size))
    module = [nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d][dims - 1](kernel_size, stride, padding)
    return channels_last(module, input, dims + 2)


def avg_pool(
    input: mx.array,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    count_include_pad: bool,
) -> mx.array:
    require(not ceil_mode, "ceil mode in pooling")
    require(count_include_pad or not any(listed(padding)), "padding that is not counted")
    dims = len(listed(kernel_size))
    module = [nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d][dims - 1](kernel_size, stride, padding)
    return channels_last(module, input, dims + 2)


def interpolate(
    input: mx.array, output_size: list[int], mode: int, align_corners: bool
) -> mx.array:
    sizes = list(zip(input.shape[2:], output_size, strict=True))
    require(all(int(new / old * old) == new for old, new in sizes), "a size that no factor gives")
    is_floor = all(new <= old or new % old == 0 for old, new in sizes)
    require(mode or is_floor, "enlarging by the floor of the position")
    name: Any = ["nearest", "linear", "cubic", "linear"][mode]
    module = nn.Upsample(tuple(new / old for old, new in sizes), name, align_corners)
    return channels_last(module, input, input.ndim)


def is_affine(weight: mx.array | None, bias: mx.array | None, eps: float) -> bool:
    require((weight is None) == (bias is None), "a weight or a bias alone")
    require(eps > 0, "an eps of 0")
    return weight is not None


def group_norm(
    input: mx.array, num_groups: int, weight: mx.array | None, bias: mx.array | None, eps: float
) -> mx.array:
    affine = is_affine(weight, bias, eps)
    require(input.shape[1], "no channels")
    module = nn.GroupNorm(num_groups, input.shape[1], eps, affine, pytorch_compatible=True)
    return channels_last(layer(module, weight=weight, bias=bias), input, input.ndim)


def batch_norm(
    input: mx.array,
    weight: mx.array | None,
    bias: mx.array | None,
    running_mean: mx.array | None,
    running_var: mx.array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> mx.array:
    require(input.ndim <= 4, "a rank above 4")
    require((running_mean is None) == (running_var is None), "one running statistic alone")
    affine = is_affine(weight, bias, eps)
    module = nn.BatchNorm(input.shape[1], eps, momentum, affine, running_mean is not None)
    layer(module, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    result = channels_last(module.train(training), input, input.ndim)
    if training and running_mean is not None and running_var is not None:
        assign(running_mean, module.running_mean)
        assign(running_var, module.running_var)
    return result


def instance_norm(
    input: mx.array,
    weight: mx.array | None,
    bias: mx.array | None,
    running_mean: mx.array | None,
    running_var: mx.array | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
) -> mx.array:
    require(running_mean is None and running_var is None, "running statistics of instances")
    module = nn.InstanceNorm(input.shape[1], eps, is_affine(weight, bias, eps))
    return channels_last(layer(module, weight=weight, bias=bias), input, input.ndim)


def smooth_l1(pred: mx.array, target: mx.array, reduction: int, beta: float) -> mx.array:
    require(pred.shape == target.shape, "a broadcast target")
    return nn.losses.smooth_l1_loss(pred, target, beta, REDUCTIONS[reduction])


def labels(target: mx.array, ignore_index: int) -> mx.array:
    require(is_float(target.dtype) or not mx.any(target == ignore_index), "ignored labels")
    return target


def cross_entropy(
    pred: mx.array, target: mx.array, reduction: int, ignore_index: int, label_smoothing: float
) -> mx.array:
    require(label_smoothing < 1, "a smoothing of 1")
    axis = min(1, pred.ndim - 1)
    target = labels(target, ignore_index)
    return nn.losses.cross_entropy(pred, target, None, axis, label_smoothing, REDUCTIONS[reduction])


def kl_div(pred: mx.array, target: mx.array, reduction: int, log_target: bool) -> mx.array:
    require(log_target, "a target that is no logarithm")
    return nn.losses.kl_div_loss(pred[..., None], target[..., None], -1, REDUCTIONS[reduction])


def lstm_steps(x: mx.array, h: mx.array, c: mx.array, *params: mx.array) -> Any:
    """MLX keeps the two biases as one."""
    require(len(params) == 4, "several layers in one module")
    w_ih, w_hh, b_ih, b_hh = params
    return layer(nn.LSTM(1, h.shape[-1]), Wx=w_ih, Wh=w_hh, bias=b_ih + b_hh)(x, h, c)


def gru_steps(x: mx.array, h: mx.array, *params: mx.array) -> Any:
    """MLX keeps the two biases as one, but for the new gate's."""
    require(len(params) == 4, "several layers in one module")
    w_ih, w_hh, b_ih, b_hh = params
    gates = 2 * h.shape[-1]
    bias = mx.concatenate([b_ih[:gates] + b_hh[:gates], b_ih[gates:]])
    return layer(nn.GRU(1, h.shape[-1]), Wx=w_ih, Wh=w_hh, b=bias, bhn=b_hh[gates:])(x, h)


def lstm_cell(input: mx.array, *others: mx.array) -> tuple[mx.array, mx.array]:
    h, c = lstm_steps(input[..., None, :], *others)
    return h.squeeze(-2), c.squeeze(-2)


def lstm(
    input: mx.array, h_0: mx.array, c_0: mx.array, params: list[mx.array], batch_first: bool
) -> tuple[mx.array, mx.array, mx.array]:
    h, c = lstm_steps(input if batch_first else input.swapaxes(0, 1), h_0[0], c_0[0], *params)
    return h if batch_first else h.swapaxes(0, 1), h[None, :, -1], c[None, :, -1]


def gru(
    input: mx.array, h_0: mx.array, params: list[mx.array], batch_first: bool
) -> tuple[mx.array, mx.array]:
    h = gru_steps(input if batch_first else input.swapaxes(0, 1), h_0[0], *params)
    return h if batch_first else h.swapaxes(0, 1), h[None, :, -1]


def adam_step(
    param: mx.array,
    grad: mx.array,
    exp_avg: mx.array,
    exp_avg_sq: mx.array,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> None:
    require(param.dtype == grad.dtype == exp_avg.dtype == exp_avg_sq.dtype, "mixed dtypes here")
    adam = optimizers.AdamW(lr, [beta1, beta2], eps, max(weight_decay, 0), bias_correction=True)
    adam.state["step"] = mx.array(step, mx.uint64)
    state = {"m": exp_avg, "v": exp_avg_sq}
    assign(param, adam.apply_single(grad, param, state))
    assign(exp_avg, state["m"])
    assign(exp_avg_sq, state["v"])


def clip_grads(grads: list[mx.array], max_norm: float) -> Any:
    clip: Callable[..., Any] = optimizers.clip_grad_norm
    clipped, norm = clip(grads, max_norm)
    for grad, values in zip(grads, clipped, strict=True):
        assign(grad, values)
    return norm if all(grad.dtype == mx.float64 for grad in grads) else norm.astype(mx.float32)
