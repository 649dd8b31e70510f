"""The primitives that accumulate: sum and matmul."""

from collections.abc import Callable
from math import prod

import numpy as np

from assay_reference.dtypes import F32, I64, Array, Shape
from assay_reference.errors import require
from assay_reference.maths.dims import Dims, normalize_dims, reduced_shape
from assay_reference.noise import FEWEST_DRIFTING_TERMS, current_noise
from assay_reference.tensor import Tensor, broadcast_shapes, result_type

FEWEST_VECDOT_TERMS = 4
TF32_EPS = 2.0**-10
# A long sum is looked at after each of so many stretches of its terms.
STRETCHES = 8


def peak_of_sum(terms: int, sum_of_stretch: Callable[[slice], Array]) -> Array | None:
    """The largest partial sum of a long sum that is taken in order."""
    if terms < FEWEST_DRIFTING_TERMS:
        return None
    length = -(-terms // STRETCHES)
    sums = [sum_of_stretch(slice(start, start + length)) for start in range(0, terms, length)]
    return np.asarray(np.abs(np.cumsum(sums, 0)).max(0))


def _peak_along(values: Array, axes: Shape, terms: int, shape: Shape) -> Array | None:
    if terms < FEWEST_DRIFTING_TERMS:
        return None
    lanes = np.moveaxis(values, axes, range(-len(axes), 0)).reshape(*shape, terms)
    return peak_of_sum(terms, lambda stretch: lanes[..., stretch].sum(-1))


def count(t: Tensor, dims: Dims = None) -> int:
    """How many elements go into each result of a reduction."""
    return prod(t.shape[axis] for axis in normalize_dims(dims, t.ndim))


def sum(t: Tensor, dims: Dims = None, keepdim: bool = False) -> Tensor:
    """Integers give i64. An empty list of dims reduces nothing."""
    axes = normalize_dims(dims, t.ndim)
    shape = reduced_shape(t.shape, axes, keepdim)
    dtype = t.dtype if t.dtype.is_float else I64
    terms = count(t, axes)
    if terms == 1:
        return t.reshape(*shape).typed(dtype)
    runs = t.runs.sum(tuple(axis + 1 for axis in axes), keepdims=keepdim)
    noise = current_noise()
    if dtype.is_float and noise.runs:
        peak = _peak_along(t.value, tuple(sorted(axes)), terms, shape)
        runs = noise.disturb_sum(
            runs, terms, lambda f: f(t.value).sum(axes, keepdims=keepdim), peak
        )
    kept = reduced_shape(t.shape, axes, keepdim=True)
    return Tensor(runs, dtype, [(t, lambda g, _: g.reshape(*kept).broadcast_to(t.shape))])


def sum_to_shape(t: Tensor, shape: Shape) -> Tensor:
    """The adjoint of broadcasting from `shape`."""
    if t.shape == shape:
        return t
    t = t.broadcast_to(broadcast_shapes(t.shape, shape))
    padded = (1,) * (t.ndim - len(shape)) + shape
    return sum(t, [axis for axis, size in enumerate(padded) if size == 1]).reshape(*shape)


def _product(a: Array, b: Array) -> Array:
    """BLAS has no longdouble. There vecdot adds the same terms in the same order, but faster."""
    if a.dtype != np.longdouble or a.shape[-1] < FEWEST_VECDOT_TERMS:
        return a @ b
    return np.asarray(np.vecdot(a[..., None, :], b.mT[..., None, :, :]))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """The matrix product, with NumPy's rules for vectors and batches."""
    require(a.ndim and b.ndim, "expected operands of at least one dim")
    if b.ndim == 1:
        return matmul(a, b[:, None])[..., 0]
    if a.ndim == 1:
        return matmul(a[None], b)[..., 0, :]
    terms = a.shape[-1]
    require(terms == b.shape[-2], f"expected equal inner sizes but received {a.shape}, {b.shape}")
    ndim = len(broadcast_shapes(a.shape[:-2], b.shape[:-2])) + 2
    dtype = result_type(a, b)
    noise = current_noise()
    left, right = a.typed(dtype).aligned(ndim), b.typed(dtype).aligned(ndim)
    if noise.tf32 and dtype is F32:
        # Tensor cores may truncate the operands, which shrinks all terms alike.
        rounded = (noise.disturb(operand, TF32_EPS / 2) for operand in (left, right))
        runs = noise.disturb(_product(*rounded), TF32_EPS)
    else:
        runs = _product(left, right)
    if not dtype.is_float:
        runs = dtype.round(runs)
    elif noise.runs:
        peak = peak_of_sum(terms, lambda part: _product(a.value[..., part], b.value[..., part, :]))
        runs = noise.disturb_sum(runs, terms, lambda f: _product(f(a.value), f(b.value)), peak)
    return Tensor(
        runs,
        dtype,
        [(a, lambda g, _: matmul(g, b.transpose())), (b, lambda g, _: matmul(a.transpose(), g))],
    )
