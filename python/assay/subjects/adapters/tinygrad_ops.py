"""The tinygrad spelling of each op that it has."""

import operator
from collections.abc import Callable
from typing import Any

from tinygrad import Tensor, dtypes, nn
from tinygrad.dtype import DType, least_upper_dtype

from assay.subjects.adapters import tinygrad_layers as layers
from assay.subjects.adapters.equations import equation
from assay.subjects.adapters.tinygrad_layers import REDUCTIONS, require

SCATTER_REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")
PAD_MODES = ("constant", "reflect", "replicate", "circular")
# tinygrad's defaults have six digits.
SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


def mask(truths: Tensor, like: Tensor) -> Tensor:
    return truths.cast(like.dtype if like.is_floating_point() else dtypes.float32)


def number_for(t: Tensor, scalar: float) -> float:
    """The catalogue's scalars are doubles. A whole one is an int where `t` holds integers."""
    is_held = not t.is_floating_point() and t.dtype.min <= scalar <= t.dtype.max
    return int(scalar) if is_held and scalar == int(scalar) else scalar


def element_of(t: Tensor, value: float) -> float:
    """A float would promote an integer tensor, and an int a bool one."""
    if t.dtype == dtypes.bool:
        return bool(value)
    return value if t.is_floating_point() else int(value)


def accumulator(t: Tensor) -> DType | None:
    return None if t.is_floating_point() else dtypes.int64


def with_long_indices(values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    return values, indices.cast(dtypes.int64)


def along(t: Tensor, dim: int, index: Any) -> Tensor:
    require(t.ndim, "index into a 0-d tensor")
    return t[(slice(None),) * (dim % t.ndim) + (index,)]


def of_rank(t: Tensor, operand: Tensor) -> Tensor:
    require(operand.ndim == t.ndim, "0-d tensor that stands for a flat one")
    return operand


def in_place(update: Callable[..., Any], t: Tensor, other: Tensor | float) -> None:
    if isinstance(other, Tensor):
        require(least_upper_dtype(t.dtype, other.dtype) == t.dtype, "assignment that narrows")
    update(t, other)


def copy_into(dst: Tensor, src: Tensor, _non_blocking: bool) -> None:
    require(dst.dtype == src.dtype, "assignment that converts")
    dst.assign(src)


def backward(t: Tensor) -> None:
    require(t.ndim == 0, "implicit gradient but for a 0-d tensor")
    t.backward()


def backward_with(t: Tensor, grad: Tensor) -> None:
    require(grad.dtype == t.dtype, "conversion of a gradient to its tensor's dtype")
    t.backward(grad)


def topk(t: Tensor, k: int, dim: int, largest: bool, _sorted: bool) -> tuple[Tensor, Tensor]:
    # Sorted is one of the orders that an unsorted result may have.
    return with_long_indices(*t.topk(k, dim, largest))


def narrow(t: Tensor, dim: int, start: int, length: int) -> Tensor:
    start += t.shape[dim] if start < 0 else 0
    return along(t, dim, slice(start, start + length))


def cat(tensors: list[Tensor], dim: int) -> Tensor:
    require(len({t.ndim for t in tensors}) == 1, "skipping of a flat empty tensor")
    return Tensor.cat(*tensors, dim=dim)


def subscripts(t: Tensor, dims: list[int], indices: list[Tensor]) -> tuple[Tensor | slice, ...]:
    given = {dim % t.ndim: index for dim, index in zip(dims, indices, strict=True)}
    return tuple(given.get(dim, slice(None)) for dim in range(t.ndim))


def overwritten(t: Tensor, places: tuple[Tensor | slice, ...], values: Tensor) -> Tensor:
    result = t.clone()
    result[places] = values
    return result


def slice_scatter(input: Tensor, src: Tensor, dim: int, start: int, end: int, step: int) -> Tensor:
    return overwritten(input, (*[slice(None)] * (dim % input.ndim), slice(start, end, step)), src)


def index_put(
    t: Tensor, dims: list[int], indices: list[Tensor], values: Tensor, accumulate: bool
) -> Tensor:
    require(not accumulate, "assignment that accumulates")
    return overwritten(t, subscripts(t, dims, indices), values)


def scatter_reduce(
    t: Tensor, dim: int, index: Tensor, src: Tensor, reduction: int, include_self: bool
) -> Tensor:
    reduce = SCATTER_REDUCTIONS[reduction]
    require(reduce != "mean" or t.is_floating_point(), "mean that rounds down")
    return t.scatter_reduce(dim, of_rank(t, index), of_rank(t, src), reduce, include_self)


def einsum(
    a: Tensor, a_labels: list[int], b: Tensor | None, b_labels: list[int], labels: list[int]
) -> Tensor:
    if b is None:
        return Tensor.einsum(equation(labels, a_labels), a)
    return Tensor.einsum(equation(labels, a_labels, b_labels), a, b)


def arange(start: float, end: float, step: float, dtype: DType) -> Tensor:
    if dtypes.is_int(dtype):
        start, end, step = (int(x) if float(x).is_integer() else x for x in (start, end, step))
    return Tensor.arange(start, end, step, dtype=dtype)


def one_hot(t: Tensor, num_classes: int) -> Tensor:
    require(num_classes >= 0, "inferred number of classes")
    return t.one_hot(num_classes).float()


def randint(low: int, high: int, shape: list[int], dtype: DType) -> Tensor:
    require(dtypes.is_int(dtype), "randint in a floating dtype")
    return Tensor.randint(*shape, low=low, high=high, dtype=dtype)


OPS: dict[str, Callable[..., Any]] = {
    # unary
    "neg": lambda t: t.neg(),
    "abs": lambda t: t.abs(),
    "floor": lambda t: t.floor(),
    "ceil": lambda t: t.ceil(),
    "trunc": lambda t: t.trunc(),
    "round": lambda t: t.round(),
    "sign": lambda t: t.sign(),
    "exp": lambda t: t.exp(),
    "log": lambda t: t.log(),
    "log2": lambda t: t.log2(),
    "log10": lambda t: t.log10(),
    "sqrt": lambda t: t.sqrt(),
    "reciprocal": lambda t: t.reciprocal(),
    "sin": lambda t: t.sin(),
    "cos": lambda t: t.cos(),
    "tan": lambda t: t.tan(),
    "asin": lambda t: t.asin(),
    "acos": lambda t: t.acos(),
    "atan": lambda t: t.atan(),
    "rsqrt": lambda t: t.rsqrt(),
    "sinh": lambda t: t.sinh(),
    "cosh": lambda t: t.cosh(),
    "asinh": lambda t: t.asinh(),
    "acosh": lambda t: t.acosh(),
    "atanh": lambda t: t.atanh(),
    "erf": lambda t: t.erf(),
    "pow_scalar": lambda t, exponent: t.pow(exponent),
    "clamp": lambda t, min, max: t.clamp(min, max),
    "clamp_min": lambda t, min: t.clamp(min_=min),
    "clamp_max": lambda t, max: t.clamp(max_=max),
    # activation
    "relu": lambda t: t.relu(),
    "sigmoid": lambda t: t.sigmoid(),
    "silu": lambda t: t.silu(),
    "mish": lambda t: t.mish(),
    "hardswish": lambda t: t.hardswish(),
    "hardsigmoid": lambda t: t.hardsigmoid(),
    "tanh_op": lambda t: t.tanh(),
    "gelu": lambda t: t.gelu("none"),
    "gelu_tanh": lambda t: t.gelu("tanh"),
    "selu": lambda t: t.selu(SELU_ALPHA, SELU_SCALE),
    "elu": lambda t, alpha: t.elu(alpha),
    "leaky_relu": lambda t, negative_slope: t.leaky_relu(negative_slope),
    "hardtanh": lambda t, min, max: t.hardtanh(min, max),
    "softplus": layers.softplus,
    "softmax": lambda t, dim: t.softmax(dim),
    "log_softmax": lambda t, dim: t.log_softmax(dim),
    # bitwise
    "bitwise_not": lambda t: ~t,
    "bitwise_and": lambda a, b: a & b,
    "bitwise_or": lambda a, b: a | b,
    "bitwise_xor": lambda a, b: a ^ b,
    # binary
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "div_rounded": lambda a, b, floor: a.div(b, rounding_mode="floor" if floor else "trunc"),
    "pow_tensor": lambda a, b: a**b,
    "pow_base": lambda t, base: base**t,
    "clamp_tensor": lambda t, min, max: t.clamp(min, max),
    "maximum": lambda a, b: a.maximum(b),
    "minimum": lambda a, b: a.minimum(b),
    "fmod_tensor": lambda a, b: a.fmod(b),
    "remainder_tensor": lambda a, b: a % b,
    "add_scalar": lambda t, scalar: t + scalar,
    "mul_scalar": lambda t, scalar: t * scalar,
    "div_scalar": lambda t, scalar: t / scalar,
    "fmod_scalar": lambda t, scalar: t.fmod(scalar),
    "remainder_scalar": lambda t, scalar: t % scalar,
    "lerp": lambda a, b, weight: a.lerp(b, weight),
    "lerp_tensor": lambda a, b, weight: a.lerp(b, weight),
    # compare
    "gt_scalar": lambda t, scalar: mask(t > number_for(t, scalar), t),
    "gt_tensor": lambda a, b: mask(a > b, a),
    "ge_scalar": lambda t, scalar: mask(t >= number_for(t, scalar), t),
    "ge_tensor": lambda a, b: mask(a >= b, a),
    "lt_scalar": lambda t, scalar: mask(t < number_for(t, scalar), t),
    "lt_tensor": lambda a, b: mask(a < b, a),
    "le_scalar": lambda t, scalar: mask(t <= number_for(t, scalar), t),
    "le_tensor": lambda a, b: mask(a <= b, a),
    "eq_scalar": lambda t, scalar: mask(t == number_for(t, scalar), t),
    "eq_tensor": lambda a, b: mask(a == b, a),
    "ne_scalar": lambda t, scalar: mask(t != number_for(t, scalar), t),
    "ne_tensor": lambda a, b: mask(a != b, a),
    "isnan": lambda t: mask(t.isnan(), t),
    "isinf": lambda t: mask(t.isinf(), t),
    "logical_not": lambda t: mask(t.logical_not(), t),
    "logical_and": lambda a, b: mask(a.bool() & b.bool(), a),
    "logical_or": lambda a, b: mask(a.bool() | b.bool(), a),
    "logical_xor": lambda a, b: mask(a.bool() ^ b.bool(), a),
    "isclose": lambda a, b, rtol, atol: a.isclose(b, rtol, atol).cast(a.dtype),
    "all_finite": lambda t: t.isfinite().all().item(),
    # inplace
    "add_": lambda t, other: in_place(operator.iadd, t, other),
    "sub_": lambda t, other: in_place(operator.isub, t, other),
    "mul_": lambda t, other: in_place(operator.imul, t, other),
    "div_": lambda t, other: in_place(operator.itruediv, t, other),
    "add_scalar_": lambda t, scalar: in_place(operator.iadd, t, scalar),
    "mul_scalar_": lambda t, scalar: in_place(operator.imul, t, scalar),
    "div_scalar_": lambda t, scalar: in_place(operator.itruediv, t, scalar),
    "zero_": lambda t: t.assign(0),
    "fill_": lambda t, value: t.assign(value),
    "copy_": copy_into,
    # reduce
    "sum": lambda t: t.sum(dtype=accumulator(t)),
    "prod": lambda t: t.prod(dtype=accumulator(t)),
    "mean": lambda t: t.mean(),
    "min": lambda t: t.min(),
    "max": lambda t: t.max(),
    "var": lambda t: t.var(),
    "std_op": lambda t: t.std(),
    "any": lambda t: mask(t.any(), t),
    "all": lambda t: mask(t.all(), t),
    "sum_dim": lambda t, dim, keepdim: t.sum(dim, keepdim, accumulator(t)),
    "sum_dims": lambda t, dims, keepdim: t.sum(dims or None, keepdim, accumulator(t)),
    "prod_dim": lambda t, dim, keepdim: t.prod(dim, keepdim, accumulator(t)),
    "mean_dim": lambda t, dim, keepdim: t.mean(dim, keepdim),
    "min_dim": lambda t, dim, keepdim: t.min(dim, keepdim),
    "max_dim": lambda t, dim, keepdim: t.max(dim, keepdim),
    "var_dim": lambda t, dim, keepdim: t.var(dim, keepdim),
    "std_dim": lambda t, dim, keepdim: t.std(dim, keepdim),
    "mean_dims": lambda t, dims, keepdim: t.mean(dims, keepdim),
    "var_dims": lambda t, dims, unbiased, keepdim: t.var(dims, keepdim, int(unbiased)),
    "amin": lambda t, dims, keepdim: t.min(dims, keepdim),
    "amax": lambda t, dims, keepdim: t.max(dims, keepdim),
    "any_dims": lambda t, dims, keepdim: mask(t.any(dims, keepdim), t),
    "logsumexp": lambda t, dim, keepdim: t.logsumexp(dim, keepdim),
    "argmax": lambda t, dim, keepdim: t.argmax(dim, keepdim).cast(dtypes.int64),
    "argmin": lambda t, dim, keepdim: t.argmin(dim, keepdim).cast(dtypes.int64),
    "cumsum": lambda t, dim: t.cumsum(dim),
    "cumprod": lambda t, dim: t.cumprod(dim),
    # sort
    "sort": lambda t, dim, descending: with_long_indices(*t.sort(dim, descending)),
    "argsort": lambda t, dim, descending: t.argsort(dim, descending).cast(dtypes.int64),
    "topk": topk,
    # shape
    "reshape": lambda t, shape: t.reshape(shape),
    "flatten": lambda t, start_dim, end_dim: t.flatten(start_dim, end_dim),
    "transpose": lambda t, dim0, dim1: t.transpose(dim0, dim1),
    "permute": lambda t, dims: t.permute(dims),
    "select": lambda t, dim, index: along(t, dim, index),
    "narrow": narrow,
    "slice": lambda t, dim, start, end, step: along(t, dim, slice(start, end, step)),
    "squeeze": lambda t, dim: t.squeeze(dim),
    "unsqueeze": lambda t, dim: t.unsqueeze(dim),
    "expand": lambda t, shape: t.expand(shape),
    "diagonal": lambda t, offset, dim1, dim2: t.diagonal(offset, dim1, dim2),
    "repeat": lambda t, repeats: t.repeat(repeats),
    "flip": lambda t, dims: t.flip(dims),
    "roll": lambda t, shift, dim: t.roll(shift, dim),
    "cat2": lambda a, b, dim: cat([a, b], dim),
    "cat": cat,
    "stack": lambda tensors, dim: Tensor.stack(*tensors, dim=dim),
    "chunk": lambda t, chunks, dim: t.chunk(chunks, dim),
    "split": lambda t, split_size, dim: t.split(split_size, dim),
    "split_with_sizes": lambda t, sizes, dim: t.split(sizes, dim),
    "pad": lambda t, padding, value: t.pad(padding, value=element_of(t, value)),
    "pad_mode": lambda t, padding, mode, value: t.pad(
        padding, PAD_MODES[mode], 0 if mode else element_of(t, value)
    ),
    "triu": lambda t, diagonal: t.triu(diagonal),
    "tril": lambda t, diagonal: t.tril(diagonal),
    # index
    "index_select": lambda t, dim, index: along(t, dim, index.flatten()),
    "gather": lambda t, dim, index: t.gather(dim, of_rank(t, index)),
    "scatter": lambda t, dim, index, src: t.scatter(dim, of_rank(t, index), of_rank(t, src)),
    "scatter_add": lambda t, dim, index, src: t.scatter_reduce(
        dim, of_rank(t, index), of_rank(t, src), "sum"
    ),
    "scatter_value": lambda t, dim, index, value: t.scatter(
        dim, of_rank(t, index), element_of(t, value)
    ),
    "scatter_reduce": scatter_reduce,
    "slice_scatter": slice_scatter,
    "index_tensors": lambda t, dims, indices: t[subscripts(t, dims, indices)],
    "index_put": index_put,
    "masked_fill": lambda t, mask, value: t.masked_fill(mask.bool(), element_of(t, value)),
    "where": lambda condition, x, y: condition.bool().where(x, y),
    "nonzero": lambda t: t.nonzero().cast(dtypes.int64),
    "embedding": layers.embedding,
    # create
    "zeros": lambda shape, dtype: Tensor.zeros(shape, dtype=dtype),
    "ones": lambda shape, dtype: Tensor.ones(shape, dtype=dtype),
    "full": lambda shape, value, dtype: Tensor.full(shape, value, dtype=dtype),
    "linspace": lambda start, end, steps, dtype: Tensor.linspace(start, end, steps, dtype=dtype),
    "arange": arange,
    "eye": lambda n, dtype: Tensor.eye(n, dtype=dtype),
    "zeros_like": lambda t: t.zeros_like(),
    "ones_like": lambda t: t.ones_like(),
    "full_like": lambda t, value: t.full_like(value),
    "one_hot": one_hot,
    "meshgrid": lambda tensors: Tensor.meshgrid(*tensors),
    # random
    "rand": lambda shape, dtype: Tensor.rand(shape, dtype=dtype),
    "randn": lambda shape, dtype: Tensor.randn(shape, dtype=dtype),
    "rand_like": lambda t: t.rand_like(),
    "randn_like": lambda t: t.randn_like(),
    "randint": randint,
    "randperm": lambda n, dtype: Tensor.randperm(n, dtype=dtype),
    "multinomial": lambda *args: Tensor.multinomial(*args).cast(dtypes.int64),
    "dropout": layers.dropout,
    # tensor
    "deep_clone": lambda t: t.clone(),
    "to_dtype": lambda t, dtype: t.cast(dtype),
    "contiguous": lambda t: t.contiguous(),
    # device
    "to_device": lambda t: t.to(t.device),
    # autograd
    "backward": backward,
    "backward_with": backward_with,
    # linalg
    "matmul": lambda a, b: a @ b,
    "linear": layers.linear,
    "scaled_dot_product_attention": layers.attention,
    "einsum": einsum,
    "grouped_attention": layers.grouped_attention,
    # conv
    "conv1d": layers.conv,
    "conv2d": layers.conv,
    "conv3d": layers.conv,
    "conv_transpose1d": layers.conv_transpose,
    "conv_transpose2d": layers.conv_transpose,
    "conv_transpose3d": layers.conv_transpose,
    # pool
    "max_pool1d": lambda input, kernel_size, stride, padding, dilation, ceil_mode: input.max_pool2d(
        (kernel_size,), stride, dilation, padding, ceil_mode
    ),
    "max_pool2d": lambda input, kernel_size, stride, padding, dilation, ceil_mode: input.max_pool2d(
        kernel_size, stride, dilation, padding, ceil_mode
    ),
    "max_pool3d": lambda input, kernel_size, stride, padding, dilation, ceil_mode: input.max_pool2d(
        kernel_size, stride, dilation, padding, ceil_mode
    ),
    "avg_pool1d": lambda input, kernel_size, stride, padding, ceil_mode, count_include_pad: (
        input.avg_pool2d((kernel_size,), stride, 1, padding, ceil_mode, count_include_pad)
    ),
    "avg_pool2d": lambda input, kernel_size, stride, padding, ceil_mode, count_include_pad: (
        input.avg_pool2d(kernel_size, stride, 1, padding, ceil_mode, count_include_pad)
    ),
    "avg_pool3d": lambda input, kernel_size, stride, padding, ceil_mode, count_include_pad: (
        input.avg_pool2d(kernel_size, stride, 1, padding, ceil_mode, count_include_pad)
    ),
    # spatial
    "interpolate": layers.interpolate,
    # norm
    "rms_norm": lambda t, weight, eps: layers.layer(nn.RMSNorm, weight=weight, eps=eps)(t),
    "group_norm": layers.group_norm,
    "batch_norm": layers.batch_norm,
    "instance_norm": layers.instance_norm,
    "normalize": lambda t, p, dim: t.normalize(p, dim),
    # loss
    "bce_loss": layers.bce,
    "bce_with_logits_loss": lambda pred, target, reduction: pred.binary_crossentropy_logits(
        target, REDUCTIONS[reduction]
    ),
    "nll_loss": layers.nll,
    "cross_entropy_loss": layers.cross_entropy,
    # rnn
    "lstm_cell": layers.lstm_cell,
    # optim
    "adam_step": layers.adam_step,
    # step
    "capturable_sgd_": layers.sgd_step,
}
