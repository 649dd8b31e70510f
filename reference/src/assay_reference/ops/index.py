"""Reading and writing at indices and under masks."""

from math import prod

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import Dim, Flag
from assay_reference.declare import ACCUMULATED, EXACT, Output, moves, op
from assay_reference.maths import Array, Shape, Tensor, require
from assay_reference.maths.drift import INDEXED_ALLOWANCE, add_at_drifting
from assay_reference.ops.create import element
from assay_reference.ops.shape import existing_axis, narrow, select, stepped_slice
from assay_reference.ops.tensor import cast_is_undefined

SUM, MEAN, MAX = range(3)

reads = moves.like(dtypes="logical", traits=trait.SCALAR | trait.LONG_BACKWARD | trait.INDEXED)
overwrites = moves.like(dtypes="logical", traits=trait.EXTREME | trait.SCALAR | trait.LONG_BACKWARD)
adds = op.like(
    ACCUMULATED,
    gradient_domain="everywhere",
    allowance=INDEXED_ALLOWANCE,
    dtypes="numeric",
    traits=trait.SUMS,
)


def _indices(index: Tensor, size: int) -> Array:
    require(not index.dtype.is_float, f"expected integer indices but received {index.dtype}")
    require(((index >= 0) & (index < size)).all(), f"expected indices from 0 to {size - 1}")
    return index.value


def _slice_positions(t: Tensor, dim: int, index: Tensor) -> Array:
    """The positions in t of the whole slices that a vector of indices names."""
    require(index.ndim <= 1, f"expected an index of rank 0 or 1 but received {index.shape}")
    require(t.ndim or index.size == 1, "expected one index into a tensor of rank 0")
    axis = m.normalize_dim(dim, t.ndim)
    at = m.positions(t.shape or (1,))
    picked = np.take(at, _indices(index, at.shape[axis]).reshape(index.size), axis)
    return picked if t.ndim else picked.reshape(())


def element_positions(t: Tensor, dim: int, index: Tensor) -> Array:
    """The positions in t of the elements that an index of its own rank names."""
    shape, extent = t.shape or (1,), index.shape or (1,)
    axis = m.normalize_dim(dim, t.ndim)
    require(len(extent) == len(shape), f"expected an index of rank {t.ndim}")
    fits = all(extent[other] <= shape[other] for other in range(len(shape)) if other != axis)
    require(fits, f"expected an index within {t.shape} but received {index.shape}")
    coordinates = list(np.indices(extent, sparse=True))
    coordinates[axis] = _indices(index, shape[axis]).reshape(extent)
    return np.asarray(m.positions(shape)[tuple(coordinates)]).reshape(index.shape)


def joined(t: Tensor, src: Tensor) -> Tensor:
    """The elements of t at their own positions, then those of src."""
    m.same_dtype(t, src)
    return m.concat([t.reshape(t.size), src.reshape(src.size)], 0)


def added(t: Tensor, at: Array, src: Tensor) -> Tensor:
    return add_at_drifting(joined(t, src), np.append(np.arange(t.size), at), t.shape, t.value)


@reads(dtypes="any", gradients="t", generator="index_select")
def index_select(t: Tensor, dim: Dim, index: Tensor) -> Tensor:
    """torch.index_select; 1-d integer index, no negatives."""
    return m.take(t, _slice_positions(t, dim, index))


def indexed_positions(t: Tensor, dims: list[int], indices: list[Tensor]) -> Array:
    """The positions in t of t[...], with each index at its dim and whole slices at the others."""
    axes = [existing_axis(t, dim) for dim in dims]
    ordered = axes and axes == sorted(set(axes)) and len(axes) == len(indices)
    require(ordered, f"expected a dim for each index, in rising order, but received {dims}")
    m.broadcast_shapes(*(index.shape for index in indices))
    key: list[slice | Array] = [slice(None)] * t.ndim
    for axis, index in zip(axes, indices, strict=True):
        size = t.shape[axis]
        require(index.dtype in (m.I32, m.I64) and index.ndim, "expected integer indices with dims")
        require(((index >= -size) & (index < size)).all(), f"expected indices into {size} items")
        key[axis] = index.value
    return np.asarray(m.positions(t.shape)[tuple(key)])


@reads(dtypes="any", allowance=INDEXED_ALLOWANCE, gradients="t", generator="index_tensors")
def index_tensors(t: Tensor, dims: list[int], indices: list[Tensor]) -> Tensor:
    """t[...] with each index at its dim, as in NumPy: they broadcast, negative ones wrap, and their
    dims come first unless they are neighbours."""
    at = indexed_positions(t, dims, indices)
    return m.with_gradient(m.take(t, at), (t, lambda g, _: add_at_drifting(g, at, t.shape)))


@reads(gradients="t", generator="gather")
def gather(t: Tensor, dim: Dim, index: Tensor) -> Tensor:
    """torch.gather; index has the rank of t and gives the result shape."""
    return m.take(t, element_positions(t, dim, index))


@adds(gradients="t src", traits=trait.SCALAR | trait.INDEXED, generator="index_add")
def index_add(t: Tensor, dim: Dim, index: Tensor, src: Tensor) -> Tensor:
    """Tensor.index_add out of place, alpha 1; duplicates accumulate."""
    at = _slice_positions(t, dim, index)
    m.require_shape("src", src, at.shape)
    return added(t, at, src)


def _overwritten(t: Tensor, part: Tensor, src: Tensor) -> Output:
    """A copy of t with src, broadcast and cast, at the positions that `part` holds."""
    written = src.broadcast_to(part.shape)
    sources = m.positions(t.shape)
    sources.put(part.value, t.size + np.arange(part.size))
    undefined = np.append(np.zeros(t.size, bool), cast_is_undefined(written, t.dtype))
    return Output(m.take(joined(t, written.to(t.dtype)), sources), undefined=undefined[sources])


@overwrites(generator="select_scatter")
def select_scatter(input: Tensor, src: Tensor, dim: Dim, index: int) -> Output:
    """copy of input with select(dim,index) overwritten; src is broadcast and cast (looser than
    torch.select_scatter)."""
    at = m.constant(m.positions(input.shape), m.I64)
    return _overwritten(input, select(at, dim, index), src)


@overwrites(generator="narrow_scatter")
def narrow_scatter(input: Tensor, src: Tensor, dim: Dim, start: int) -> Output:
    """copy of input with src.size(dim) slices from start overwritten (slice_scatter, step 1); src
    is broadcast and cast."""
    at = m.constant(m.positions(input.shape), m.I64)
    return _overwritten(input, narrow(at, dim, start, src.shape[existing_axis(src, dim)]), src)


@overwrites(generator="slice_scatter")
def slice_scatter(input: Tensor, src: Tensor, dim: Dim, start: int, end: int, step: int) -> Output:
    """copy of input with slice(dim,start,end,step) overwritten by src, of that shape and dtype."""
    part = stepped_slice(m.constant(m.positions(input.shape), m.I64), dim, start, end, step)
    m.same_dtype(input, src)
    m.require_shape("src", src, part.shape)
    return _overwritten(input, part, src)


@overwrites(gradients="t src", generator="masked_scatter", transfers="backward:wait")
def masked_scatter(t: Tensor, mask: Tensor, src: Tensor) -> Tensor:
    """Tensor.masked_scatter: the first elements of src, in order, where the mask is nonzero; t and
    mask broadcast."""
    shape = m.broadcast_shapes(t.shape, mask.shape)
    chosen, whole = mask.broadcast_to(shape).value != 0, t.broadcast_to(shape)
    require(chosen.sum() <= src.size, f"expected {chosen.sum()} elements in src")
    taken = whole.size + chosen.cumsum().reshape(shape) - 1
    return m.take(joined(whole, src), np.where(chosen, taken, m.positions(shape)))


@overwrites(gradients="t", traits=trait.POINTWISE, generator="masked_fill")
def masked_fill(t: Tensor, mask: Tensor, value: float) -> Tensor:
    """masked_fill out of place; mask of any dtype, nonzero (NaN too) is true; broadcasts."""
    return m.where(mask.value != 0, element(value, t.dtype), t)


@overwrites(dtypes="x: logical", gradients="x y", traits=trait.POINTWISE, generator="where")
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """torch.where; condition of any dtype, nonzero (NaN too) picks x; broadcasts."""
    dtype = m.result_type(x, y)
    return m.where(condition.value != 0, x.to(dtype), y.to(dtype))


@op(
    EXACT,
    dtypes="logical",
    gradients="",
    traits=trait.EXTREME | trait.SCALAR,
    generator="nonzero",
    transfers="wait",
)
def nonzero(t: Tensor) -> Tensor:
    """torch.nonzero: i64 [count, ndim] in row-major order."""
    return m.constant(np.argwhere(t.value != 0), m.I64)


def _row_positions(weight: Tensor, indices: Tensor) -> Array:
    require(weight.ndim == 2, f"expected a weight of rank 2 but received {weight.shape}")
    return np.take(m.positions(weight.shape), _indices(indices, weight.shape[0]), 0)


def _bag_sizes(offsets: Tensor, count: int) -> Array:
    require(offsets.ndim == 1, f"expected offsets of rank 1 but received {offsets.shape}")
    starts = _indices(offsets, count + 1)
    sizes = np.diff(starts, append=count)
    ordered = not starts[:1].any() and (sizes >= 0).all()
    require(ordered, "expected offsets that start at 0 and never fall")
    return sizes


def _bag_maxima(weight: Tensor, at: Array, targets: Array, shape: Shape) -> Tensor:
    """NaN propagates. The gradient is open in a bag with NaN, and between rows that tie."""
    values = weight.value.ravel()[at]
    maxima = np.full(prod(shape), -np.inf, values.dtype)
    np.maximum.at(maxima, targets, values)
    wins = (values == maxima[targets]) | np.isnan(values)
    winners = np.full(prod(shape), -1)
    winners[targets[wins]] = at[wins]
    tied = np.zeros(prod(shape), bool)
    tied[targets[wins & (winners[targets] != at)]] = True
    open_gradient = np.zeros(weight.shape, bool)
    open_gradient.put(at[(wins & tied[targets]) | np.isnan(maxima[targets])], True)
    return m.take(m.undefined_gradient(weight, open_gradient), winners.reshape(shape))


@adds(
    dtypes="float", gradients="weight", traits=trait.INDEXED | trait.ONCE, generator="embedding_bag"
)
def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor, mode: int) -> Output:
    """F.embedding_bag, pooled output only; mode 0 sum, 1 mean, 2 max; 1-d indices, offsets are bag
    starts (no final offset); dense grad, no per-sample weights or padding_idx.

    An empty bag gives zeros in every mode.
    """
    require(SUM <= mode <= MAX, f"expected a mode from 0 to 2 but received {mode}")
    require(indices.ndim == 1, f"expected indices of rank 1 but received {indices.shape}")
    dtype = m.same_float_dtype(weight)
    sizes = _bag_sizes(offsets, indices.size)
    at = _row_positions(weight, indices)[: sizes.sum()]
    shape = (len(sizes), weight.shape[1])
    targets = np.repeat(m.positions(shape), sizes, 0)
    if mode == MAX:
        return Output(_bag_maxima(weight, at, targets, shape), EXACT)
    rows = m.with_gradient(
        m.take(weight, at), (weight, lambda g, _: add_at_drifting(g, at, weight.shape))
    )
    sums = add_at_drifting(rows, targets, shape)
    return Output(sums if mode == SUM else sums / m.constant(np.maximum(sizes, 1)[:, None], dtype))


@reads(
    allowance=INDEXED_ALLOWANCE,
    dtypes="all",
    gradients="weight",
    traits=trait.derivative_where("padding_idx == -1", "scale_grad_by_freq == 0"),
    generator="embedding",
)
def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: Flag, sparse: Flag
) -> Tensor:
    """F.embedding; padding_idx -1 means none; sparse=1 is an error."""
    at = _row_positions(weight, indices)
    rows = weight.shape[0]
    require(not sparse, "expected sparse to be 0 but received 1")
    require(-1 <= padding_idx < rows, f"expected padding_idx below {rows}, or -1")

    def gradient(g: Tensor, _: Tensor) -> Tensor:
        is_padding = indices.value[..., None] == padding_idx
        total = add_at_drifting(g, np.where(is_padding, -1, at), weight.shape)
        if not scale_grad_by_freq:
            return total
        uses = np.bincount(indices.value.ravel(), minlength=rows)
        return total / m.constant(np.maximum(uses, 1)[:, None], weight.dtype)

    return m.with_gradient(m.take(weight, at), (weight, gradient))
