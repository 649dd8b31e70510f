"""The JAX spelling of each op that JAX has. Its arrays are immutable, so none works in place."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
from jax import Array, lax

Sizes = Sequence[int]

# XLA compiles a kernel for each result, so thousands of them would count as a hang.
MOST_RESULTS = 64

# JAX has no global generator: each random op takes a key.
SEEDS = random.Random(0)


def fresh_key() -> Array:
    return jax.random.key(SEEDS.getrandbits(32))


def only_if(has_form: bool, lack: str) -> None:
    if not has_form:
        raise NotImplementedError(lack)


def axis(t: Array, dim: int) -> int:
    only_if(t.ndim > 0, "a 0-d array has no axis")
    return dim % len(t.shape)


def at_axis(t: Array, dim: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis(t, dim), index)


def mask(truths: Array, like: Array) -> Array:
    return truths.astype(like.dtype if jnp.issubdtype(like.dtype, jnp.floating) else jnp.float32)


def accumulator(t: Array) -> Any:
    return jnp.int64 if jnp.issubdtype(t.dtype, jnp.integer) else None


def softplus(t: Array, beta: float, threshold: float) -> Array:
    # From here on, softplus(x) rounds to x.
    unnoticed = 37 if t.dtype == jnp.float64 else 17
    only_if(beta == 1 and threshold >= unnoticed, "softplus has no beta or threshold")
    return jax.nn.softplus(t)


def median(t: Array) -> Array:
    only_if(jnp.issubdtype(t.dtype, jnp.floating), "quantile computes in floats")
    only_if(t.size > 0, "quantile takes no empty array")
    return jnp.quantile(t, 0.5, method="lower")


def topk(t: Array, k: int, dim: int, largest: bool, sorted: bool) -> tuple[Array, Array]:
    only_if(largest, "top_k finds only the largest")
    values, indices = lax.top_k(t, k, axis=axis(t, dim))
    return values, indices.astype(jnp.int64)


def unique(t: Array, sorted: bool, return_inverse: bool) -> tuple[Array, Array | None]:
    if not return_inverse:
        return jnp.unique(t, equal_nan=False), None
    values, inverse = jnp.unique(t, return_inverse=True, equal_nan=False)
    return values, inverse.astype(jnp.int64)


def searchsorted(sorted_seq: Array, values: Array) -> Array:
    search: Callable[[Array, Array], Array] = jnp.searchsorted
    for _ in sorted_seq.shape[:-1]:
        search = jax.vmap(search)
    return search(sorted_seq, values).astype(jnp.int64)


def flatten(t: Array, start_dim: int, end_dim: int) -> Array:
    return lax.collapse(t, axis(t, start_dim), axis(t, end_dim) + 1)


def narrow(t: Array, dim: int, start: int, length: int) -> Array:
    first = start + t.shape[dim] if start < 0 else start
    return lax.slice_in_dim(t, first, first + length, axis=axis(t, dim))


def expand(t: Array, shape: Sizes) -> Array:
    sizes = [t.shape[i - len(shape)] if size == -1 else size for i, size in enumerate(shape)]
    return jnp.broadcast_to(t, sizes)


def cat(tensors: Sequence[Array], dim: int) -> Array:
    only_if(len({t.ndim for t in tensors}) == 1, "concatenate takes arrays of one rank")
    return jnp.concatenate(tensors, dim)


def split(t: Array, split_size: int, dim: int) -> list[Array]:
    cuts = list(range(split_size, t.shape[dim], split_size or 1))
    only_if(len(cuts) < MOST_RESULTS, "so many results take too long to compile")
    return list(jnp.split(t, cuts, dim))


def unbind(t: Array, dim: int) -> Sequence[Array]:
    only_if(t.shape[dim] <= MOST_RESULTS, "so many results take too long to compile")
    return list(jnp.unstack(t, axis=dim))


def pad_mode(t: Array, padding: Sizes, mode: int, value: float) -> Array:
    pairs = list(zip(padding[::2], padding[1::2], strict=True))
    widths = [(0, 0)] * (t.ndim - len(pairs)) + pairs[::-1]
    if mode == 0:
        return lax.pad(t, jnp.array(value, t.dtype), [(*pair, 0) for pair in widths])
    only_if(min(padding, default=0) >= 0, "pad does not crop")
    return jnp.pad(t, widths, ["reflect", "edge", "wrap"][mode - 1])


def places(t: Array, dim: int, index: Array) -> tuple[Array, ...]:
    only_if(index.ndim == t.ndim, "an index has the rank of its array")
    grid = list(jnp.indices(index.shape, sparse=True))
    grid[axis(t, dim)] = index
    return tuple(grid)


def corner(t: Array, shape: Sequence[int | None]) -> Array:
    only_if(len(shape) == t.ndim, "an index has the rank of its array")
    return t[tuple(slice(size) for size in shape)]


def gather(t: Array, dim: int, index: Array) -> Array:
    dim = axis(t, dim)
    shape = [None if i == dim else size for i, size in enumerate(index.shape)]
    return jnp.take_along_axis(corner(t, shape), index, dim)


def narrow_scatter(input: Array, src: Array, dim: int, start: int) -> Array:
    part = slice(start, start + src.shape[dim] or (None if start else 0))
    return input.at[at_axis(input, dim, part)].set(src.astype(input.dtype))


def embedding(weight: Array, indices: Array, padding_idx: int, by_freq: bool, _: bool) -> Array:
    only_if(padding_idx == -1 and not by_freq, "take has no padding index and no scaling")
    return jnp.take(weight, indices, axis=0)


def one_hot(t: Array, num_classes: int) -> Array:
    only_if(num_classes >= 0, "one_hot does not infer the classes")
    return jax.nn.one_hot(t, num_classes, dtype=jnp.float32)


def randint(low: int, high: int, shape: Sizes, dtype: Any) -> Array:
    only_if(jnp.issubdtype(dtype, jnp.integer), "randint draws only integers")
    return jax.random.randint(fresh_key(), shape, low, high, dtype)


def multinomial(probs: Array, num_samples: int, replacement: bool) -> Array:
    def draw(key: Array, p: Array) -> Array:
        return jax.random.choice(key, len(p), (num_samples,), replacement, p).astype(jnp.int64)

    if probs.ndim == 1:
        return draw(fresh_key(), probs)
    return jax.vmap(draw)(jax.random.split(fresh_key(), len(probs)), probs)


def affine(t: Array, weight: Array | None, bias: Array | None, later_axes: int = 0) -> Array:
    """JAX's functions take no bias and no scale, so a program applies them to the result."""
    if weight is None and bias is None:
        return t
    only_if(t.dtype.itemsize > 2, "a bias or scale is a second step, which rounds a half again")
    if weight is not None:
        t = t * weight.reshape((*weight.shape, *[1] * later_axes))
    return t if bias is None else t + bias.reshape((*bias.shape, *[1] * later_axes))


def linear(input: Array, weight: Array, bias: Array | None) -> Array:
    return affine(jnp.inner(input, weight), None, bias)


def bilinear(input1: Array, input2: Array, weight: Array, bias: Array | None) -> Array:
    return affine(jnp.einsum("...i,oij,...j->...o", input1, weight, input2), None, bias)


def attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None,
    dropout_p: float,
    is_causal: bool,
    scale: float,
) -> Array:
    only_if(dropout_p == 0, "attention has no dropout")
    only_if(key.shape == value.shape, "attention's keys and values have one shape")
    only_if(query.shape[:-2] == key.shape[:-2], "attention does not broadcast its batch")
    only_if(query.ndim <= 4, "attention has one batch axis")
    # JAX has the heads after the positions.
    q, k, v = (jnp.array(t, ndmin=4).swapaxes(1, 2) for t in (query, key, value))
    result = jax.nn.dot_product_attention(
        q, k, v, attn_mask, scale=scale if scale > 0 else None, is_causal=is_causal
    )
    return result.swapaxes(1, 2).reshape(query.shape)


def batched(function: Callable[[Array], Array], input: Array, rank: int) -> Array:
    return function(input) if input.ndim == rank else function(input[None])[0]


def listed(*options: int | Sizes) -> list[Sizes]:
    return [[option] if isinstance(option, int) else option for option in options]


def conv(input: Array, weight: Array, bias: Array | None, *options: Any) -> Array:
    stride, padding, dilation, (groups,) = listed(*options)
    widths = [(p, p) for p in padding]
    result = batched(
        lambda x: lax.conv_general_dilated(x, weight, stride, widths, None, dilation, None, groups),
        input,
        weight.ndim,
    )
    return affine(result, None, bias, len(stride))


def conv_transpose(input: Array, weight: Array, bias: Array | None, *options: Any) -> Array:
    stride, padding, output_padding, dilation, (groups,) = listed(*options)
    only_if(groups == 1, "conv_transpose has no groups")
    widths = [(p, p - extra) for p, extra in zip(padding, output_padding, strict=True)]
    dims = "DHW"[-len(stride) :]
    layouts = ("NC" + dims, "OI" + dims, "NC" + dims)
    result = batched(
        lambda x: lax.conv_transpose(
            x, weight, stride, widths, dilation, layouts, True, use_consistent_padding=True
        ),
        input,
        weight.ndim,
    )
    return affine(result, None, bias, len(stride))


def max_pool(input: Array, *options: Any) -> Array:
    kernel_size, stride, padding, dilation, (ceil_mode,) = listed(*options)
    only_if(not ceil_mode, "reduce_window has no ceil mode")
    ones = [1] * (input.ndim - len(stride))
    widths = [(0, 0)] * len(ones) + [(p, p) for p in padding]
    window, steps, gaps = (*ones, *kernel_size), (*ones, *stride), (*ones, *dilation)
    result: Array = lax.reduce_window(input, -jnp.inf, lax.max, window, steps, widths, None, gaps)
    return result


def im2col(
    input: Array, kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes
) -> Array:
    widths = [(p, p) for p in padding]
    patches = batched(
        lambda x: lax.conv_general_dilated_patches(x, kernel_size, stride, widths, None, dilation),
        input,
        4,
    )
    return lax.collapse(patches, patches.ndim - 2)


def interpolate(input: Array, output_size: Sizes, mode: int, align_corners: bool) -> Array:
    only_if(mode != 0 and not align_corners, "resize samples at the pixels' centres")
    method = "cubic-pytorch" if mode == 2 else "linear"
    result: Array = jax.image.resize(input, (*input.shape[:2], *output_size), method, False)
    return result


def standardized(t: Array, axes: Sizes, eps: float, *statistics: Array) -> Array:
    result: Array = jax.nn.standardize(t, tuple(axes), *statistics, epsilon=eps, algorithm="stable")
    return result


def group_norm(
    input: Array, num_groups: int, weight: Array | None, bias: Array | None, eps: float
) -> Array:
    groups = input.reshape(len(input), num_groups, input.shape[1] // num_groups, *input.shape[2:])
    standard = standardized(groups, range(2, groups.ndim), eps).reshape(input.shape)
    return affine(standard, weight, bias, input.ndim - 2)


def running_norm(
    batch_axes: Sizes, input: Array, weight: Array | None, bias: Array | None, *options: Any
) -> Array:
    mean, variance, uses_input, _, eps = options
    later_axes = range(2, input.ndim)
    given = [] if mean is None else [mean, variance]
    only_if(not (uses_input and given), "standardize updates no running statistics")
    only_if(all(t.dtype == input.dtype for t in given), "standardize promotes to its statistics")
    statistics = (t.reshape(len(t), *[1] * len(later_axes)) for t in given)
    standard = standardized(input, [*batch_axes, *later_axes], eps, *statistics)
    return affine(standard, weight, bias, len(later_axes))


def batch_norm(*arguments: Any) -> Array:
    return running_norm([0], *arguments)


def instance_norm(*arguments: Any) -> Array:
    return running_norm([], *arguments)


OPS: dict[str, Callable[..., Any]] = {
    # unary
    "neg": jnp.negative,
    "abs": jnp.abs,
    "floor": jnp.floor,
    "ceil": jnp.ceil,
    "trunc": jnp.trunc,
    "round": jnp.round,
    "sign": jnp.sign,
    "frac": lambda t: jnp.modf(t)[0],
    "exp": jnp.exp,
    "expm1": jnp.expm1,
    "log": jnp.log,
    "log1p": jnp.log1p,
    "log2": jnp.log2,
    "log10": jnp.log10,
    "sqrt": jnp.sqrt,
    "reciprocal": jnp.reciprocal,
    "sin": jnp.sin,
    "cos": jnp.cos,
    "tan": jnp.tan,
    "asin": jnp.asin,
    "acos": jnp.acos,
    "atan": jnp.atan,
    "erf": jax.scipy.special.erf,
    "erfc": jax.scipy.special.erfc,
    "pow_scalar": lambda t, exponent: t**exponent,
    "clamp": jnp.clip,
    "clamp_min": lambda t, min: jnp.clip(t, min=min),
    "clamp_max": lambda t, max: jnp.clip(t, max=max),
    # activation
    "relu": jax.nn.relu,
    "sigmoid": jax.scipy.special.expit,
    "tanh_op": jnp.tanh,
    "gelu": lambda t: jax.nn.gelu(t, approximate=False),
    "gelu_tanh": lambda t: jax.nn.gelu(t, approximate=True),
    "silu": jax.nn.silu,
    "mish": jax.nn.mish,
    "selu": jax.nn.selu,
    "hardswish": jax.nn.hard_swish,
    "hardsigmoid": jax.nn.hard_sigmoid,
    "softmax": lambda t, dim: jax.nn.softmax(t, axis(t, dim)),
    "log_softmax": lambda t, dim: jax.nn.log_softmax(t, axis(t, dim)),
    "leaky_relu": jax.nn.leaky_relu,
    "elu": jax.nn.elu,
    "softplus": softplus,
    "prelu": lambda t, weight: jax.nn.leaky_relu(
        t, weight.reshape((weight.size, *[1] * (t.ndim - 2)) if t.ndim else ())
    ),
    # binary
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "atan2": jnp.atan2,
    "maximum": jnp.maximum,
    "minimum": jnp.minimum,
    "fmod_tensor": jnp.fmod,
    "remainder_tensor": jnp.remainder,
    "add_scalar": lambda t, scalar: t + scalar,
    "mul_scalar": lambda t, scalar: t * scalar,
    "div_scalar": lambda t, scalar: t / scalar,
    "fmod_scalar": jnp.fmod,
    "remainder_scalar": jnp.remainder,
    # compare
    "gt_scalar": lambda t, scalar: mask(t > scalar, t),
    "gt_tensor": lambda a, b: mask(a > b, a),
    "ge_scalar": lambda t, scalar: mask(t >= scalar, t),
    "ge_tensor": lambda a, b: mask(a >= b, a),
    "lt_scalar": lambda t, scalar: mask(t < scalar, t),
    "lt_tensor": lambda a, b: mask(a < b, a),
    "le_scalar": lambda t, scalar: mask(t <= scalar, t),
    "le_tensor": lambda a, b: mask(a <= b, a),
    "eq_scalar": lambda t, scalar: mask(t == scalar, t),
    "eq_tensor": lambda a, b: mask(a == b, a),
    "ne_scalar": lambda t, scalar: mask(t != scalar, t),
    "ne_tensor": lambda a, b: mask(a != b, a),
    "isnan": lambda t: mask(jnp.isnan(t), t),
    "isinf": lambda t: mask(jnp.isinf(t), t),
    "logical_not": lambda t: mask(jnp.logical_not(t), t),
    "logical_and": lambda a, b: mask(jnp.logical_and(a, b), a),
    "logical_or": lambda a, b: mask(jnp.logical_or(a, b), a),
    "isclose": lambda a, b, rtol, atol: jnp.isclose(a, b, rtol, atol).astype(a.dtype),
    "all_finite": lambda t: jnp.isfinite(t).all(),
    # reduce
    "sum": jnp.sum,
    "mean": jnp.mean,
    "prod": jnp.prod,
    "min": jnp.min,
    "max": jnp.max,
    "norm": jnp.linalg.vector_norm,
    "var": lambda t: t.var(ddof=1),
    "std_op": lambda t: t.std(ddof=1),
    "median": median,
    "count_nonzero": jnp.count_nonzero,
    "any": lambda t: mask(t.any(), t),
    "all": lambda t: mask(t.all(), t),
    "sum_dim": lambda t, dim, keepdim: t.sum(axis(t, dim), keepdims=keepdim),
    "mean_dim": lambda t, dim, keepdim: t.mean(axis(t, dim), keepdims=keepdim),
    "prod_dim": lambda t, dim, keepdim: t.prod(axis(t, dim), keepdims=keepdim),
    "logsumexp": lambda t, dim, keepdim: jax.nn.logsumexp(t, axis(t, dim), keepdims=keepdim),
    "min_dim": lambda t, dim, keepdim: t.min(axis(t, dim), keepdims=keepdim),
    "max_dim": lambda t, dim, keepdim: t.max(axis(t, dim), keepdims=keepdim),
    "argmax": lambda t, dim, keepdim: t.argmax(axis(t, dim), keepdims=keepdim),
    "argmin": lambda t, dim, keepdim: t.argmin(axis(t, dim), keepdims=keepdim),
    "var_dim": lambda t, dim, keepdim: t.var(axis(t, dim), ddof=1, keepdims=keepdim),
    "std_dim": lambda t, dim, keepdim: t.std(axis(t, dim), ddof=1, keepdims=keepdim),
    "sum_dims": lambda t, dims, keepdim: t.sum(
        tuple(axis(t, dim) for dim in dims) or None, keepdims=keepdim
    ),
    "norm_p_dim": lambda t, p, dim, keepdim: jnp.linalg.vector_norm(
        t, ord=p, axis=axis(t, dim), keepdims=keepdim
    ),
    "count_nonzero_dim": lambda t, dim: jnp.count_nonzero(t, axis(t, dim)),
    "cumsum": lambda t, dim: t.cumsum(axis(t, dim), accumulator(t)),
    "cumprod": lambda t, dim: t.cumprod(axis(t, dim), accumulator(t)),
    # sort
    "sort": lambda t, dim, descending: (
        jnp.sort(t, axis(t, dim), descending=descending),
        jnp.argsort(t, dim, descending=descending).astype(jnp.int64),
    ),
    "argsort": lambda t, dim, descending: jnp.argsort(
        t, axis(t, dim), descending=descending
    ).astype(jnp.int64),
    "topk": topk,
    "unique": unique,
    "searchsorted": searchsorted,
    # shape
    "reshape": lambda t, shape: t.reshape(shape),
    "flatten": flatten,
    "transpose": lambda t, dim0, dim1: t.swapaxes(axis(t, dim0), dim1),
    "permute": lambda t, dims: t.transpose(dims),
    "select": lambda t, dim, index: t[at_axis(t, dim, index)],
    "narrow": narrow,
    "squeeze": lambda t, dim: t.squeeze(dim if t.shape[axis(t, dim)] == 1 else ()),
    "unsqueeze": jnp.expand_dims,
    "expand": expand,
    "movedim": lambda t, src, dst: jnp.moveaxis(t, axis(t, src), dst),
    "diagonal": jnp.diagonal,
    "repeat": jnp.tile,
    "tile": jnp.tile,
    "flip": lambda t, dims: jnp.flip(t, [axis(t, dim) for dim in dims]),
    "roll": lambda t, shift, dim: jnp.roll(t, shift, axis(t, dim)),
    "cat2": lambda a, b, dim: cat([a, b], dim),
    "cat": cat,
    "stack": jnp.stack,
    "split": split,
    "unbind": unbind,
    "pad": lambda t, padding, value: pad_mode(t, padding, 0, value),
    "pad_mode": pad_mode,
    "triu": jnp.triu,
    "tril": jnp.tril,
    # index
    "index_select": lambda t, dim, index: jnp.take(t, index.reshape(-1), axis(t, dim)),
    "gather": gather,
    "index_add": lambda t, dim, index, src: t.at[at_axis(t, dim, index.reshape(-1))].add(src),
    "scatter": lambda t, dim, index, src: t.at[places(t, dim, index)].set(corner(src, index.shape)),
    "scatter_add": lambda t, dim, index, src: t.at[places(t, dim, index)].add(
        corner(src, index.shape)
    ),
    "select_scatter": lambda input, src, dim, index: input.at[at_axis(input, dim, index)].set(
        src.astype(input.dtype)
    ),
    "narrow_scatter": narrow_scatter,
    "masked_fill": lambda t, mask, value: jnp.where(mask, jnp.array(value, t.dtype), t),
    "where": jnp.where,
    "nonzero": jnp.argwhere,
    "embedding": embedding,
    # create
    "zeros": lambda shape, dtype: jnp.zeros(shape, dtype),
    "ones": lambda shape, dtype: jnp.ones(shape, dtype),
    "full": lambda shape, value, dtype: jnp.full(shape, value, dtype),
    "linspace": lambda start, end, steps, dtype: jnp.linspace(start, end, steps, dtype=dtype),
    "arange": lambda start, end, step, dtype: jnp.arange(start, end, step, dtype),
    "eye": lambda n, dtype: jnp.eye(n, dtype=dtype),
    "zeros_like": jnp.zeros_like,
    "ones_like": jnp.ones_like,
    "full_like": jnp.full_like,
    "one_hot": one_hot,
    "meshgrid": lambda tensors: jnp.meshgrid(*map(jnp.atleast_1d, tensors), indexing="ij"),
    # random
    "rand": lambda shape, dtype: jax.random.uniform(fresh_key(), shape, dtype),
    "randn": lambda shape, dtype: jax.random.normal(fresh_key(), shape, dtype),
    "bernoulli": lambda t: jax.random.bernoulli(fresh_key(), t).astype(t.dtype),
    "randint": randint,
    "randperm": lambda n, dtype: jax.random.permutation(fresh_key(), jnp.arange(n, dtype=dtype)),
    "multinomial": multinomial,
    # tensor
    "deep_clone": jnp.copy,
    "to_dtype": lambda t, dtype: t.astype(dtype),
    # device
    "to_device": lambda t: jax.device_put(t),
    # linalg
    "matmul": jnp.matmul,
    "linear": linear,
    "bilinear": bilinear,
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
    # spatial
    "im2col": im2col,
    "interpolate": interpolate,
    # norm
    "group_norm": group_norm,
    "batch_norm": batch_norm,
    "instance_norm": instance_norm,
}
