"""Moving and selecting elements, which adds no noise; and add_at, the adjoint of take."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.dtypes import Array, Shape, promote_types
from assay_reference.errors import require
from assay_reference.maths.dims import normalize_dim
from assay_reference.maths.sums import peak_of_sum
from assay_reference.noise import FEWEST_DRIFTING_TERMS, current_noise
from assay_reference.tensor import (
    Gradient,
    Operand,
    Tensor,
    as_tensor,
    broadcast_shapes,
    operand_runs,
    result_type,
)


def positions(shape: Shape) -> Array:
    """Each element's row-major position."""
    return np.arange(prod(shape)).reshape(shape)


def take(t: Tensor, index: ArrayLike, fill: Operand = 0) -> Tensor:
    """The elements at these row-major positions, shaped like `index`. Position -1 gives `fill`."""
    index = np.asarray(index, np.int64)
    flat = t.runs.reshape(len(t.runs), t.size)
    sources: list[tuple[Tensor, Gradient]] = [(t, lambda g, _: add_at(g, index, t.shape))]
    if index.min(initial=0) < 0:
        # As the last column, it is what position -1 names.
        filler = as_tensor(fill).typed(t.dtype)
        depth = max(len(flat), len(filler.runs))
        columns = [np.broadcast_to(x, (depth, x.shape[1])) for x in (flat, filler.aligned(1))]
        flat = np.concatenate(columns, 1)
        sources.append((filler, lambda g, _: where(index < 0, g, 0)))
    only_moved = all(source.only_moved for source, _ in sources)
    return Tensor(np.take(flat, index, axis=1), t.dtype, sources, only_moved=only_moved)


def rearrange(t: Tensor, arrange: Callable[[Array], ArrayLike], fill: Operand = 0) -> Tensor:
    """Moves elements as `arrange` moves those of a NumPy array. Where it puts -1 goes `fill`."""
    return take(t, arrange(positions(t.shape)), fill)


def take_along(t: Tensor, index: Array, dim: int) -> Tensor:
    """Picks along one dim, as np.take_along_axis does."""
    return rearrange(t, lambda at: np.take_along_axis(at, index, dim))


def _scattered_sums(rows: Array, index: Array, size: int) -> Array:
    # The extra last column takes what is dropped at -1.
    sums = np.zeros((len(rows), size + 1), rows.dtype)
    for total, row in zip(sums, rows, strict=True):
        np.add.at(total, index, row)
    return np.ascontiguousarray(sums[:, :-1])


def add_at(t: Tensor, index: ArrayLike, shape: Shape) -> Tensor:
    """Zeros of `shape`, with each element of t added at its row-major position. -1 drops it."""
    index = np.broadcast_to(np.asarray(index, np.int64), t.shape)
    size = prod(shape)
    targets, terms = np.maximum(index, -1).ravel(), t.runs.reshape(len(t.runs), t.size)
    counts = np.bincount(targets + 1, minlength=size + 1)[1:]
    collides = counts.max(initial=0) > 1
    runs = _scattered_sums(terms, targets, size)
    noise = current_noise()
    if not t.dtype.is_float:
        runs = t.dtype.round(runs)
    elif collides and noise.runs:
        is_long = counts.max() >= FEWEST_DRIFTING_TERMS
        peak = peak_of_sum(
            targets.size if is_long else 0,
            lambda stretch: _scattered_sums(terms[:1, stretch], targets[stretch], size)[0],
        )
        runs = noise.disturb_sum(
            runs, counts, lambda f: _scattered_sums(f(terms[:1]), targets, size)[0], peak
        )
    return Tensor(
        runs.reshape(len(runs), *shape),
        t.dtype,
        [(t, lambda g, _: take(g, index))],
        only_moved=t.only_moved and not collides,
    )


def where(condition: ArrayLike, if_true: Operand, if_false: Operand) -> Tensor:
    """Selects by a NumPy mask. See `piecewise` if the branch not taken can be singular."""
    mask = np.asarray(condition, bool)
    a, b = as_tensor(if_true), as_tensor(if_false)
    dtype = result_type(a, b)
    ndim = len(broadcast_shapes(mask.shape, a.shape, b.shape))
    branches = [
        runs.reshape(len(runs), *(1,) * (ndim + 1 - runs.ndim), *runs.shape[1:])
        for runs in operand_runs([a, b], dtype)
    ]
    return Tensor(
        np.where(mask, *branches),
        dtype,
        [(a, lambda g, _: where(mask, g, 0)), (b, lambda g, _: where(mask, 0, g))],
        only_moved=a.only_moved and b.only_moved,
    )


def piecewise(
    condition: Array,
    t: Tensor,
    if_true: Callable[[Tensor], Operand],
    if_false: Callable[[Tensor], Operand],
) -> Tensor:
    """Applies one of two functions to each element. The other cannot spoil its gradient."""
    return where(condition, if_true(where(condition, t, 0)), if_false(where(condition, 0, t)))


def concat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    require(tensors and tensors[0].ndim, "expected at least one tensor, of at least one dim")
    axis = normalize_dim(dim, tensors[0].ndim)
    others = {(t.ndim, t.shape[:axis], t.shape[axis + 1 :]) for t in tensors}
    require(len(others) == 1, f"expected shapes that differ only in dim {dim}")
    dtype = reduce(promote_types, (t.dtype for t in tensors))
    parts = [t.typed(dtype) for t in tensors]
    depth = max(len(part.runs) for part in parts)
    runs = np.concatenate([np.broadcast_to(p.runs, (depth, *p.shape)) for p in parts], axis + 1)

    def piece(start: int, length: int) -> Gradient:
        return lambda g, _: g[(*[slice(None)] * axis, slice(start, start + length))]

    sources, start = [], 0
    for part in parts:
        sources.append((part, piece(start, part.shape[axis])))
        start += part.shape[axis]
    return Tensor(runs, dtype, sources, only_moved=all(part.only_moved for part in parts))


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    require(len({t.shape for t in tensors}) == 1, "expected one or more tensors of one shape")
    shape = tensors[0].shape
    axis = normalize_dim(dim, len(shape) + 1)
    return concat([t.reshape(*shape[:axis], 1, *shape[axis:]) for t in tensors], axis)
