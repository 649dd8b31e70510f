"""The tinygrad spelling of each op that it has."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from tinygrad import Context, Tensor, dtypes, nn
from tinygrad.dtype import DType, least_upper_dtype

REDUCTIONS = ("none", "mean", "sum")
PAD_MODES = ("constant", "reflect", "replicate", "circular")
# tinygrad's defaults have six digits.
SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


def require(condition: object, lack: str) -> None:
    if not condition:
        raise NotImplementedError(f"tinygrad has no {lack}")


def mask(truths: Tensor, like: Tensor) -> Tensor:
    return truths.cast(like.dtype if like.is_floating_point() else dtypes.float32)


def number_for(t: Tensor, scalar: float) -> float:
    """The catalogue's scalars are doubles. A whole one is an int where `t` holds integers."""
    is_held = not t.is_floating_point() and t.dtype.min <= scalar <= t.dtype.max
    return int(scalar) if is_held and scalar == int(scalar) else scalar


def element_of(t: Tensor, value: float) -> float:
    """A float would promote an integer tensor."""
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


def layer(kind: Any, **state: Any) -> Any:
    """A layer of tinygrad.nn that holds the given tensors, without drawing its own first."""
    module = kind.__new__(kind)
    vars(module).update(state)
    return module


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


def softplus(t: Tensor, beta: float, threshold: float) -> Tensor:
    # Beyond this, the function is the identity in the dtype with or without a threshold.
    is_moot = threshold >= (40 if t.dtype == dtypes.float64 else 20)
    require(is_moot or not (t.numpy().astype(float) * beta > threshold).any(), "threshold")
    return t.softplus(beta)


def topk(t: Tensor, k: int, dim: int, largest: bool, _sorted: bool) -> tuple[Tensor, Tensor]:
    # Sorted is one of the orders that an unsorted result may have.
    return with_long_indices(*t.topk(k, dim, largest))


def narrow(t: Tensor, dim: int, start: int, length: int) -> Tensor:
    start += t.shape[dim] if start < 0 else 0
    return along(t, dim, slice(start, start + length))


def cat(tensors: list[Tensor], dim: int) -> Tensor:
    require(len({t.ndim for t in tensors}) == 1, "skipping of a flat empty tensor")
    return Tensor.cat(*tensors, dim=dim)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    require(weight.ndim == 2, "product with a flat weight")
    return input.linear(weight.T, bias)


def arange(start: float, end: float, step: float, dtype: DType) -> Tensor:
    if dtypes.is_int(dtype):
        start, end, step = (int(x) if float(x).is_integer() else x for x in (start, end, step))
    return Tensor.arange(start, end, step, dtype=dtype)


def embedding(weight: Tensor, indices: Tensor, padding_idx: int, *options: bool) -> Tensor:
    require(padding_idx == -1 and not any(options), "options for an embedding")
    return layer(nn.Embedding, weight=weight)(indices)


def one_hot(t: Tensor, num_classes: int) -> Tensor:
    require(num_classes >= 0, "inferred number of classes")
    return t.one_hot(num_classes).float()


def randint(low: int, high: int, shape: list[int], dtype: DType) -> Tensor:
    require(dtypes.is_int(dtype), "randint in a floating dtype")
    return Tensor.randint(*shape, low=low, high=high, dtype=dtype)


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
    "softplus": softplus,
    "softmax": lambda t, dim: t.softmax(dim),
    "log_softmax": lambda t, dim: t.log_softmax(dim),
    # binary
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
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
    "masked_fill": lambda t, mask, value: t.masked_fill(mask.bool(), element_of(t, value)),
    "where": lambda condition, x, y: condition.bool().where(x, y),
    "nonzero": lambda t: t.nonzero().cast(dtypes.int64),
    "embedding": embedding,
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
    "dropout": dropout,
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
    "linear": linear,
    "scaled_dot_product_attention": attention,
    # conv
    "conv1d": conv,
    "conv2d": conv,
    "conv3d": conv,
    "conv_transpose1d": conv_transpose,
    "conv_transpose2d": conv_transpose,
    "conv_transpose3d": conv_transpose,
    # pool
    "max_pool1d": lambda input, kernel_size, stride, padding, dilation, ceil_mode: input.max_pool2d(
        (kernel_size,), stride, dilation, padding, ceil_mode
    ),
    "max_pool2d": lambda input, kernel_size, stride, padding, dilation, ceil_mode: input.max_pool2d(
        kernel_size, stride, dilation, padding, ceil_mode
    ),
    "avg_pool1d": lambda input, kernel_size, stride, padding, ceil_mode, count_include_pad: (
        input.avg_pool2d((kernel_size,), stride, 1, padding, ceil_mode, count_include_pad)
    ),
    "avg_pool2d": lambda input, kernel_size, stride, padding, ceil_mode, count_include_pad: (
        input.avg_pool2d(kernel_size, stride, 1, padding, ceil_mode, count_include_pad)
    ),
    # spatial
    "interpolate": interpolate,
    # norm
    "rms_norm": lambda t, weight, eps: layer(nn.RMSNorm, weight=weight, eps=eps)(t),
    "group_norm": group_norm,
    "batch_norm": batch_norm,
    "instance_norm": instance_norm,
    "normalize": lambda t, p, dim: t.normalize(p, dim),
    # loss
    "bce_loss": bce,
    "bce_with_logits_loss": lambda pred, target, reduction: pred.binary_crossentropy_logits(
        target, REDUCTIONS[reduction]
    ),
    "nll_loss": nll,
    "cross_entropy_loss": cross_entropy,
    # rnn
    "lstm_cell": lstm_cell,
    # optim
    "adam_step": adam_step,
    # step
    "capturable_sgd_": sgd_step,
}
