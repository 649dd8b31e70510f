"""The JAX spelling of each op that JAX has. Its arrays are immutable, so none works in place."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
from jax import Array, lax

from assay.subjects.adapters.jax_axes import Sizes, at_axis, axes, axis, only_if
from assay.subjects.adapters.jax_indexing import INDEXING
from assay.subjects.adapters.jax_layers import LAYERS

# XLA compiles a kernel for each result, so thousands of them would count as a hang.
MOST_RESULTS = 64
FFT_NORMS = ("backward", "ortho", "forward")

# JAX has no global generator: each random op takes a key.
SEEDS = random.Random(0)


def fresh_key() -> Array:
    return jax.random.key(SEEDS.getrandbits(32))


def mask(truths: Array, like: Array) -> Array:
    return truths.astype(like.dtype if jnp.issubdtype(like.dtype, jnp.floating) else jnp.float32)


def accumulator(t: Array) -> Any:
    return jnp.int64 if jnp.issubdtype(t.dtype, jnp.integer) else None


def signed(total: Array) -> Array:
    """As in NumPy, a sum or product of unsigned integers is u64, which the catalogue lacks."""
    return total.astype(jnp.int64) if total.dtype == jnp.uint64 else total


def sign(t: Array) -> Array:
    only_if(t.dtype != jnp.bool_, "sign takes only numbers")
    return jnp.sign(t)


def softplus(t: Array, beta: float, threshold: float) -> Array:
    # From here on, softplus(x) rounds to x.
    unnoticed = 37 if t.dtype == jnp.float64 else 17
    only_if(beta == 1 and threshold >= unnoticed, "softplus has no beta or threshold")
    return jax.nn.softplus(t)


def rsqrt(t: Array) -> Array:
    only_if(jnp.issubdtype(t.dtype, jnp.floating), "rsqrt takes only floats")
    return lax.rsqrt(t)


def hardtanh(t: Array, min: float, max: float) -> Array:
    only_if((min, max) in ((-1, 1), (0, 6)), "hard_tanh and relu6 have fixed limits")
    result: Array = jax.nn.hard_tanh(t) if min else jax.nn.relu6(t)
    return result


def div_rounded(a: Array, b: Array, floor: bool) -> Array:
    if floor:
        return jnp.floor_divide(a, b)
    only_if(jnp.issubdtype(a.dtype, jnp.integer), "only a division of integers truncates")
    return lax.div(*jnp.broadcast_arrays(a, b))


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


def split_with_sizes(t: Array, sizes: Sizes, dim: int) -> Sequence[Array]:
    only_if(len(sizes) <= MOST_RESULTS, "so many results take too long to compile")
    return list(lax.split(t, sizes, axis(t, dim)))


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


def as_complex(pairs: Array) -> Array:
    return lax.complex(pairs[..., 0], pairs[..., 1])


def as_pairs(signal: Array) -> Array:
    return jnp.stack([signal.real, signal.imag], -1)


def fft(t: Array, dims: Sizes, inverse: bool, mode: int) -> Array:
    transform = jnp.fft.ifftn if inverse else jnp.fft.fftn
    return as_pairs(transform(as_complex(t), None, dims, FFT_NORMS[mode]))


def irfft(t: Array, dims: Sizes, n: int, mode: int) -> Array:
    spectrum = as_complex(t)
    sizes = [*(spectrum.shape[dim] for dim in dims[:-1]), n]
    return jnp.fft.irfftn(spectrum, sizes, dims, FFT_NORMS[mode])


OPS: dict[str, Callable[..., Any]] = {
    # unary
    "neg": jnp.negative,
    "abs": jnp.abs,
    "floor": jnp.floor,
    "ceil": jnp.ceil,
    "trunc": jnp.trunc,
    "round": jnp.round,
    "sign": sign,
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
    "rsqrt": rsqrt,
    "sinh": jnp.sinh,
    "cosh": jnp.cosh,
    "asinh": jnp.asinh,
    "acosh": jnp.acosh,
    "atanh": jnp.atanh,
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
    "hardtanh": hardtanh,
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
    "div_rounded": div_rounded,
    "pow_tensor": jnp.power,
    "pow_base": lambda t, base: base**t,
    "clamp_tensor": jnp.clip,
    # bitwise
    "bitwise_not": jnp.bitwise_not,
    "bitwise_and": jnp.bitwise_and,
    "bitwise_or": jnp.bitwise_or,
    "bitwise_xor": jnp.bitwise_xor,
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
    "logical_xor": lambda a, b: mask(jnp.logical_xor(a, b), a),
    "isclose": lambda a, b, rtol, atol: jnp.isclose(a, b, rtol, atol).astype(a.dtype),
    "all_finite": lambda t: jnp.isfinite(t).all(),
    # reduce
    "sum": lambda t: signed(t.sum()),
    "mean": jnp.mean,
    "prod": lambda t: signed(t.prod()),
    "min": jnp.min,
    "max": jnp.max,
    "norm": jnp.linalg.vector_norm,
    "var": lambda t: t.var(ddof=1),
    "std_op": lambda t: t.std(ddof=1),
    "median": median,
    "count_nonzero": jnp.count_nonzero,
    "any": lambda t: mask(t.any(), t),
    "all": lambda t: mask(t.all(), t),
    "sum_dim": lambda t, dim, keepdim: signed(t.sum(axis(t, dim), keepdims=keepdim)),
    "mean_dim": lambda t, dim, keepdim: t.mean(axis(t, dim), keepdims=keepdim),
    "prod_dim": lambda t, dim, keepdim: signed(t.prod(axis(t, dim), keepdims=keepdim)),
    "logsumexp": lambda t, dim, keepdim: jax.nn.logsumexp(t, axis(t, dim), keepdims=keepdim),
    "min_dim": lambda t, dim, keepdim: t.min(axis(t, dim), keepdims=keepdim),
    "max_dim": lambda t, dim, keepdim: t.max(axis(t, dim), keepdims=keepdim),
    "argmax": lambda t, dim, keepdim: t.argmax(axis(t, dim), keepdims=keepdim),
    "argmin": lambda t, dim, keepdim: t.argmin(axis(t, dim), keepdims=keepdim),
    "var_dim": lambda t, dim, keepdim: t.var(axis(t, dim), ddof=1, keepdims=keepdim),
    "std_dim": lambda t, dim, keepdim: t.std(axis(t, dim), ddof=1, keepdims=keepdim),
    "sum_dims": lambda t, dims, keepdim: signed(t.sum(axes(t, dims) or None, keepdims=keepdim)),
    "mean_dims": lambda t, dims, keepdim: t.mean(axes(t, dims), keepdims=keepdim),
    "var_dims": lambda t, dims, unbiased, keepdim: t.var(
        axes(t, dims), ddof=int(unbiased), keepdims=keepdim
    ),
    "amin": lambda t, dims, keepdim: t.min(axes(t, dims), keepdims=keepdim),
    "amax": lambda t, dims, keepdim: t.max(axes(t, dims), keepdims=keepdim),
    "any_dims": lambda t, dims, keepdim: mask(t.any(axes(t, dims), keepdims=keepdim), t),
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
    "slice": lambda t, dim, start, end, step: t[at_axis(t, dim, slice(start, end, step))],
    "squeeze_dims": lambda t, dims: t.squeeze([dim for dim in axes(t, dims) if t.shape[dim] == 1]),
    "squeeze": lambda t, dim: t.squeeze(dim if t.shape[axis(t, dim)] == 1 else ()),
    "unsqueeze": jnp.expand_dims,
    "expand": expand,
    "movedim": lambda t, src, dst: jnp.moveaxis(t, axis(t, src), dst),
    "diagonal": jnp.diagonal,
    "repeat": jnp.tile,
    "tile": jnp.tile,
    "flip": lambda t, dims: jnp.flip(t, axes(t, dims)),
    "roll": lambda t, shift, dim: jnp.roll(t, shift, axis(t, dim)),
    "cat2": lambda a, b, dim: cat([a, b], dim),
    "cat": cat,
    "stack": jnp.stack,
    "split": split,
    "split_with_sizes": split_with_sizes,
    "unbind": unbind,
    "pad": lambda t, padding, value: pad_mode(t, padding, 0, value),
    "pad_mode": pad_mode,
    "triu": jnp.triu,
    "tril": jnp.tril,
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
    # fft
    "fft": fft,
    "rfft": lambda t, dims, mode: as_pairs(jnp.fft.rfftn(t, None, dims, FFT_NORMS[mode])),
    "irfft": irfft,
    **INDEXING,
    **LAYERS,
}
