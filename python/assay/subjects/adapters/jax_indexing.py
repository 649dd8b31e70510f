"""The JAX spelling of the ops that read or write at indices."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from assay.subjects.adapters.jax_axes import Sizes, at_axis, axes, axis, only_if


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


def scatter_reduce(
    t: Array, dim: int, index: Array, src: Array, reduction: int, include_self: bool
) -> Array:
    only_if(include_self, "an update includes the array's own element")
    only_if(reduction != 2, "no update takes a mean")
    at = t.at[places(t, dim, index)]
    return {0: at.add, 1: at.multiply, 3: at.max, 4: at.min}[reduction](src)


def subscripts(t: Array, dims: Sizes, indices: Sequence[Array]) -> tuple[Array | slice, ...]:
    given = dict(zip(axes(t, dims), indices, strict=True))
    return tuple(given.get(dim, slice(None)) for dim in range(t.ndim))


def index_put(
    t: Array, dims: Sizes, indices: Sequence[Array], values: Array, accumulate: bool
) -> Array:
    at = t.at[subscripts(t, dims, indices)]
    return at.add(values) if accumulate else at.set(values)


def masked_scatter(t: Array, mask: Array, src: Array) -> Array:
    only_if(src.size > 0, "place takes no empty values")
    t, mask = jnp.broadcast_arrays(t, mask)
    return jnp.place(t, mask, src, inplace=False)


INDEXING: dict[str, Callable[..., Any]] = {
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
    "slice_scatter": lambda input, src, dim, start, end, step: input.at[
        at_axis(input, dim, slice(start, end, step))
    ].set(src),
    "scatter_value": lambda t, dim, index, value: t.at[places(t, dim, index)].set(
        jnp.array(value, t.dtype)
    ),
    "scatter_reduce": scatter_reduce,
    "index_tensors": lambda t, dims, indices: t[subscripts(t, dims, indices)],
    "index_put": index_put,
    "masked_scatter": masked_scatter,
    "masked_fill": lambda t, mask, value: jnp.where(mask, jnp.array(value, t.dtype), t),
    "where": jnp.where,
    "nonzero": jnp.argwhere,
    "embedding": embedding,
}
