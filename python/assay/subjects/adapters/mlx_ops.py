"""The MLX spelling of each op that MLX has."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Final

import mlx.core as mx
from mlx import nn, optimizers

REDUCTIONS: Final = ("none", "mean", "sum")
Sizes = int | Sequence[int]


def require(has_form: object, what: str) -> None:
    if not has_form:
        raise NotImplementedError(f"MLX has no form for {what}")


def is_float(dtype: mx.Dtype) -> bool:
    return bool(mx.issubdtype(dtype, mx.floating))


def floating(t: mx.array) -> mx.array:
    require(is_float(t.dtype), "integers here")
    return t


def mask(truths: mx.array, like: mx.array) -> mx.array:
    return truths.astype(like.dtype if is_float(like.dtype) else mx.float32)


def wide(result: mx.array) -> mx.array:
    """Indices, counts and integer totals are i64 in the catalogue."""
    return result if is_float(result.dtype) else result.astype(mx.int64)


def total_type(t: mx.array) -> mx.Dtype:
    return t.dtype if is_float(t.dtype) else mx.int64


def operand(number: float, like: mx.array) -> mx.array:
    """As MLX converts it. Given a Python number, nn's functions compile anew for each value."""
    return mx.array(number, like.dtype)


def int32(number: int) -> int:
    require(-(2**31) <= number < 2**31, "an offset beyond 32 bits")
    return number


def listed(sizes: Sizes) -> list[int]:
    return [sizes] if isinstance(sizes, int) else list(sizes)


def along(t: mx.array, dim: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * (dim % t.ndim), index)


def span(t: mx.array, dim: int, start: int, length: int) -> tuple[Any, ...]:
    first = start + t.shape[dim] if start < 0 else start
    return along(t, dim, slice(first, first + length))


def assign(t: mx.array, values: mx.array | float, where: Any = ...) -> mx.array:
    t[where] = values
    return t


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


def median(t: mx.array) -> mx.array:
    require(t.size % 2, "the lower of two middle values")
    return mx.median(floating(t))


def ascending(t: mx.array, descending: bool) -> mx.array:
    require(not descending, "a descending sort")
    return t


def unique(t: mx.array, sorted: bool, return_inverse: bool) -> tuple[mx.array, mx.array | None]:
    values, inverse, counts = mx.unique(t, t.size, return_inverse=True, return_counts=True)
    return values[: int(mx.count_nonzero(counts))], wide(inverse) if return_inverse else None


def searchsorted(sorted_seq: mx.array, values: mx.array) -> mx.array:
    require(sorted_seq.ndim == 1, "a batch of sequences")
    return wide(mx.searchsorted(sorted_seq, values))


def expand(t: mx.array, shape: list[int]) -> mx.array:
    sizes = [t.shape[dim - len(shape)] if n == -1 else n for dim, n in enumerate(shape)]
    return mx.broadcast_to(t, sizes)


def cat(tensors: list[mx.array], dim: int) -> mx.array:
    require(len({t.ndim for t in tensors}) == 1, "joining an empty array of another rank")
    return mx.concatenate(tensors, dim)


def split(t: mx.array, split_size: int, dim: int) -> Any:
    return mx.split(t, list(range(split_size, t.shape[dim], split_size or 1)), dim)


def chunk(t: mx.array, chunks: int, dim: int) -> Any:
    require(t.shape[dim] % chunks == 0, "unequal chunks")
    return mx.split(t, chunks, dim)


def pad(t: mx.array, padding: list[int], mode: int, value: float) -> mx.array:
    require(mode < 3 and min(padding, default=0) >= 0, "circular or negative padding")
    pairs = list(zip(padding[::2], padding[1::2], strict=True))
    widths = [(0, 0)] * (t.ndim - len(pairs)) + pairs[::-1]
    if mode:
        return mx.pad(t, widths, "reflect" if mode == 1 else "edge")
    return mx.pad(t, widths, constant_values=mx.array(value, t.dtype))


def corner(shape: Sequence[int], whole: int | None = None) -> tuple[slice, ...]:
    """The part of an array that an index of this shape reaches."""
    kept = None if whole is None else whole % len(shape)
    return tuple(slice(None if dim == kept else size) for dim, size in enumerate(shape))


def scatter(t: mx.array, dim: int, index: mx.array, src: mx.array) -> mx.array:
    require(t[corner(index.shape, dim)].shape == t.shape, "an index of only some lanes")
    return mx.put_along_axis(t, index, src[corner(index.shape)], dim)


def scatter_add(t: mx.array, dim: int, index: mx.array, src: mx.array) -> mx.array:
    places = list(mx.meshgrid(*map(mx.arange, index.shape), sparse=True, indexing="ij"))
    places[dim] = index
    return t.at[tuple(places)].add(src[corner(index.shape)])


def embedding(
    weight: mx.array, indices: mx.array, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Any:
    require(padding_idx == -1 and not scale_grad_by_freq, "a padding row or scaled gradients")
    return layer(nn.Embedding(1, 1), weight=weight)(indices)


def rand(shape: list[int], dtype: mx.Dtype) -> mx.array:
    require(dtype != mx.float64, "uniform numbers in f64")
    return mx.random.uniform(shape=shape, dtype=dtype)


def randint(low: int, high: int, shape: list[int], dtype: mx.Dtype) -> mx.array:
    require(not is_float(dtype), "random integers in a floating dtype")
    return mx.random.randint(mx.array(low, mx.int64), mx.array(high, mx.int64), shape, dtype)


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
    module = (nn.MaxPool1d if dims == 1 else nn.MaxPool2d)(kernel_size, stride, padding)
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
    module = (nn.AvgPool1d if dims == 1 else nn.AvgPool2d)(kernel_size, stride, padding)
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


OPS: dict[str, Callable[..., Any]] = {
    # unary
    "neg": mx.negative,
    "abs": mx.abs,
    "floor": mx.floor,
    "ceil": mx.ceil,
    "trunc": mx.trunc,
    "exp": mx.exp,
    "expm1": mx.expm1,
    "log": mx.log,
    "log1p": mx.log1p,
    "log2": mx.log2,
    "log10": mx.log10,
    "sqrt": mx.sqrt,
    "reciprocal": mx.reciprocal,
    "sin": mx.sin,
    "cos": mx.cos,
    "tan": mx.tan,
    "asin": mx.arcsin,
    "acos": mx.arccos,
    "atan": mx.arctan,
    "erf": mx.erf,
    "sign": mx.sign,
    "round": mx.round,
    "pow_scalar": mx.power,
    "clamp": mx.clip,
    "clamp_min": lambda t, min: mx.clip(t, min, None),
    "clamp_max": lambda t, max: mx.clip(t, None, max),
    # activation
    "relu": nn.relu,
    "sigmoid": mx.sigmoid,
    "tanh_op": mx.tanh,
    "gelu": nn.gelu,
    "gelu_tanh": nn.gelu_approx,
    "silu": nn.silu,
    "mish": nn.mish,
    "selu": nn.selu,
    "hardswish": nn.hardswish,
    "softmax": mx.softmax,
    "log_softmax": nn.log_softmax,
    "leaky_relu": lambda t, negative_slope: nn.leaky_relu(t, operand(negative_slope, t)),
    "elu": lambda t, alpha: nn.elu(t, operand(alpha, t)),
    "softplus": softplus,
    "prelu": prelu,
    # binary
    "add": mx.add,
    "sub": mx.subtract,
    "mul": mx.multiply,
    "div": mx.divide,
    "atan2": mx.arctan2,
    "maximum": mx.maximum,
    "minimum": mx.minimum,
    "remainder_tensor": mx.remainder,
    "add_scalar": mx.add,
    "mul_scalar": mx.multiply,
    "div_scalar": mx.divide,
    "remainder_scalar": mx.remainder,
    # compare
    "gt_scalar": lambda t, scalar: mask(t > scalar, t),
    "gt_tensor": lambda a, b: mask(a > b, a),
    "ge_scalar": lambda t, scalar: mask(t >= scalar, t),
    "ge_tensor": lambda a, b: mask(a >= b, a),
    "lt_scalar": lambda t, scalar: mask(t < scalar, t),
    "lt_tensor": lambda a, b: mask(a < b, a),
    "le_scalar": lambda t, scalar: mask(t <= scalar, t),
    "le_tensor": lambda a, b: mask(a <= b, a),
    "eq_scalar": lambda t, scalar: mask(mx.equal(t, scalar), t),
    "eq_tensor": lambda a, b: mask(mx.equal(a, b), a),
    "ne_scalar": lambda t, scalar: mask(mx.not_equal(t, scalar), t),
    "ne_tensor": lambda a, b: mask(mx.not_equal(a, b), a),
    "isnan": lambda t: mask(mx.isnan(t), t),
    "isinf": lambda t: mask(mx.isinf(t), t),
    "logical_not": lambda t: mask(mx.logical_not(t), t),
    "logical_and": lambda a, b: mask(mx.logical_and(a, b), a),
    "logical_or": lambda a, b: mask(mx.logical_or(a, b), a),
    "isclose": lambda a, b, rtol, atol: mx.isclose(a, b, rtol, atol).astype(a.dtype),
    "all_finite": lambda t: mx.isfinite(t).all().item(),
    # inplace
    "add_": lambda t, other: t.__iadd__(other),
    "sub_": lambda t, other: t.__isub__(other),
    "mul_": lambda t, other: t.__imul__(other),
    "div_": lambda t, other: t.__itruediv__(other),
    "add_scalar_": lambda t, scalar: t.__iadd__(scalar),
    "mul_scalar_": lambda t, scalar: t.__imul__(scalar),
    "div_scalar_": lambda t, scalar: t.__itruediv__(scalar),
    "zero_": lambda t: assign(t, 0),
    "fill_": lambda t, value: assign(t, value),
    "copy_": lambda dst, src: assign(dst, src),
    # reduce
    "sum": lambda t: wide(mx.sum(t)),
    "mean": mx.mean,
    "prod": lambda t: wide(mx.prod(t)),
    "min": mx.min,
    "max": mx.max,
    "norm": mx.linalg.norm,
    "var": lambda t: mx.var(t, ddof=1),
    "std_op": lambda t: mx.std(t, ddof=1),
    "median": median,
    "count_nonzero": lambda t: wide(mx.count_nonzero(t)),
    "any": lambda t: mask(mx.any(t), t),
    "all": lambda t: mask(mx.all(t), t),
    "sum_dim": lambda t, dim, keepdim: wide(mx.sum(t, dim, keepdim)),
    "mean_dim": mx.mean,
    "prod_dim": lambda t, dim, keepdim: wide(mx.prod(t, dim, keepdim)),
    "logsumexp": mx.logsumexp,
    "min_dim": mx.min,
    "max_dim": mx.max,
    "argmax": lambda t, dim, keepdim: wide(mx.argmax(t, dim, keepdim)),
    "argmin": lambda t, dim, keepdim: wide(mx.argmin(t, dim, keepdim)),
    "var_dim": lambda t, dim, keepdim: mx.var(t, dim, keepdim, ddof=1),
    "std_dim": lambda t, dim, keepdim: mx.std(t, dim, keepdim, ddof=1),
    "sum_dims": lambda t, dims, keepdim: wide(mx.sum(t, dims or None, keepdim)),
    "norm_p_dim": mx.linalg.norm,
    "count_nonzero_dim": lambda t, dim: wide(mx.count_nonzero(t, dim)),
    "cumsum": lambda t, dim: mx.cumsum(t, dim, dtype=total_type(t)),
    "cumprod": lambda t, dim: mx.cumprod(t, dim, dtype=total_type(t)),
    # sort
    "sort": lambda t, dim, descending: (
        mx.sort(ascending(t, descending), dim),
        wide(mx.argsort(t, dim)),
    ),
    "argsort": lambda t, dim, descending: wide(mx.argsort(ascending(t, descending), dim)),
    "unique": unique,
    "searchsorted": searchsorted,
    # shape
    "reshape": mx.reshape,
    "flatten": mx.flatten,
    "transpose": mx.swapaxes,
    "permute": mx.transpose,
    "select": lambda t, dim, index: t[along(t, dim, index)],
    "narrow": lambda t, dim, start, length: t[span(t, dim, start, length)],
    "squeeze": lambda t, dim: mx.squeeze(t, dim if t.shape[dim] == 1 else []),
    "unsqueeze": mx.expand_dims,
    "expand": expand,
    "movedim": mx.moveaxis,
    "diagonal": lambda t, offset, dim1, dim2: mx.diagonal(t, int32(offset), dim1, dim2),
    "repeat": mx.tile,
    "tile": mx.tile,
    "flip": mx.flip,
    "roll": lambda t, shift, dim: mx.roll(t, int32(shift), dim),
    "cat2": lambda a, b, dim: cat([a, b], dim),
    "cat": cat,
    "stack": mx.stack,
    "chunk": chunk,
    "split": split,
    "unbind": lambda t, dim: mx.unstack(t, axis=dim),
    "pad": lambda t, padding, value: pad(t, padding, 0, value),
    "pad_mode": pad,
    "triu": lambda t, diagonal: mx.triu(t, int32(diagonal)),
    "tril": lambda t, diagonal: mx.tril(t, int32(diagonal)),
    "as_strided": mx.as_strided,
    # index
    "index_select": lambda t, dim, index: mx.take(t, index.reshape(-1), dim),
    "gather": lambda t, dim, index: mx.take_along_axis(t[corner(index.shape, dim)], index, dim),
    "index_add": lambda t, dim, index, src: t.at[along(t, dim, index.reshape(-1))].add(src),
    "scatter": scatter,
    "scatter_add": scatter_add,
    "select_scatter": lambda input, src, dim, index: assign(
        mx.array(input), src, along(input, dim, index)
    ),
    "narrow_scatter": lambda input, src, dim, start: assign(
        mx.array(input), src, span(input, dim, start, src.shape[dim])
    ),
    "where": mx.where,
    "embedding": embedding,
    # create
    "zeros": mx.zeros,
    "ones": mx.ones,
    "full": mx.full,
    "linspace": lambda start, end, steps, dtype: mx.linspace(start, end, steps, dtype=dtype),
    "arange": lambda start, end, step, dtype: mx.arange(start, end, step, dtype=dtype),
    "eye": lambda n, dtype: mx.eye(n, dtype=dtype),
    "zeros_like": mx.zeros_like,
    "ones_like": mx.ones_like,
    "full_like": mx.full_like,
    "meshgrid": lambda tensors: mx.meshgrid(*tensors, indexing="ij"),
    # random
    "rand": rand,
    "randn": lambda shape, dtype: mx.random.normal(shape, dtype),
    "bernoulli": lambda t: mask(mx.random.bernoulli(t), t),
    "randint": randint,
    "randperm": lambda n, dtype: mx.random.permutation(n).astype(dtype),
    "dropout": dropout,
    "feature_dropout": feature_dropout,
    # tensor
    "deep_clone": lambda t: mx.array(t),
    "to_dtype": lambda t, dtype: t.astype(dtype),
    "contiguous": mx.contiguous,
    # linalg
    "matmul": lambda a, b: mx.matmul(floating(a), b),
    "addmm": lambda bias, mat1, mat2, beta, alpha: mx.addmm(
        bias, floating(mat1), mat2, alpha, beta
    ),
    "linear": lambda input, weight, bias: layer(
        nn.Linear(1, 1, bias=False), weight=floating(weight), bias=bias
    )(input),
    "bilinear": lambda input1, input2, weight, bias: layer(
        nn.Bilinear(1, 1, 1, bias=False), weight=weight.swapaxes(1, 2), bias=bias
    )(input1, input2),
    "cosine_similarity": cosine_similarity,
    "scaled_dot_product_attention": attention,
    # conv
    "conv1d": conv,
    "conv2d": conv,
    "conv3d": conv,
    "conv_transpose1d": conv_transpose,
    "conv_transpose2d": conv_transpose,
    "conv_transpose3d": conv_transpose,
    # pool
    "max_pool1d": max_pool,
    "max_pool2d": max_pool,
    "avg_pool1d": avg_pool,
    "avg_pool2d": avg_pool,
    # spatial
    "interpolate": interpolate,
    # norm
    "rms_norm": mx.fast.rms_norm,
    "group_norm": group_norm,
    "batch_norm": batch_norm,
    "instance_norm": instance_norm,
    # loss
    "mse_loss": lambda pred, target, reduction: nn.losses.mse_loss(
        pred, target, REDUCTIONS[reduction]
    ),
    "l1_loss": lambda pred, target, reduction: nn.losses.l1_loss(
        pred, target, REDUCTIONS[reduction]
    ),
    "smooth_l1_loss": smooth_l1,
    "bce_loss": lambda pred, target, reduction: nn.losses.binary_cross_entropy(
        pred, target, with_logits=False, reduction=REDUCTIONS[reduction]
    ),
    "bce_with_logits_loss": lambda pred, target, reduction: nn.losses.binary_cross_entropy(
        pred, target, reduction=REDUCTIONS[reduction]
    ),
    "cross_entropy_loss": cross_entropy,
    "nll_loss": lambda pred, target, reduction, ignore_index: nn.losses.nll_loss(
        pred, labels(target, ignore_index), reduction=REDUCTIONS[reduction]
    ),
    "kl_div_loss": kl_div,
    # rnn
    "lstm_cell": lstm_cell,
    "gru_cell": lambda input, hx, w_ih, w_hh, b_ih, b_hh: gru_steps(
        input[..., None, :], hx, w_ih, w_hh, b_ih, b_hh
    ).squeeze(-2),
    "lstm": lambda input, h_0, c_0, params, batch_first: lstm(input, h_0, c_0, params, batch_first),
    "gru": lambda input, h_0, params, batch_first: gru(input, h_0, params, batch_first),
    # optim
    "adam_step": adam_step,
    # step
    "clip_grads_": clip_grads,
}
