"""Views, joins, splits and padding."""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np

from assay_reference import maths as m
from assay_reference.declare import moves
from assay_reference.dtypes import Array, promote_types
from assay_reference.errors import require
from assay_reference.maths import Tensor
from assay_reference.ops.create import checked_shape, element

CONSTANT, REFLECT, REPLICATE, CIRCULAR = range(4)


def existing_axis(t: Tensor, dim: int) -> int:
    """As `normalize_dim`, but rank 0 has no dim."""
    require(t.ndim, "expected a tensor of at least one dim")
    return m.normalize_dim(dim, t.ndim)


def _slice(t: Tensor, axis: int, start: int, length: int) -> Tensor:
    return t[(*[slice(None)] * axis, slice(start, start + length))]


@moves
def reshape(t: Tensor, shape: list[int]) -> Tensor:
    checked_shape([size for size in shape if size != -1])
    return t.reshape(*shape)


@moves
def flatten(t: Tensor, start_dim: int, end_dim: int) -> Tensor:
    first, last = m.normalize_dim(start_dim, t.ndim), m.normalize_dim(end_dim, t.ndim)
    require(first <= last, f"expected start_dim up to {end_dim} but received {start_dim}")
    return t.reshape(*t.shape[:first], prod(t.shape[first : last + 1]), *t.shape[last + 1 :])


@moves
def transpose(t: Tensor, dim0: int, dim1: int) -> Tensor:
    first, second = m.normalize_dim(dim0, t.ndim), m.normalize_dim(dim1, t.ndim)
    return t.transpose(first, second) if t.ndim else t


@moves
def permute(t: Tensor, dims: list[int]) -> Tensor:
    require(len(dims) == t.ndim, f"expected {t.ndim} dims but received {dims}")
    m.normalize_dims(dims, t.ndim)
    return t.permute(*dims)


@moves
def select(t: Tensor, dim: int, index: int) -> Tensor:
    axis = existing_axis(t, dim)
    size = t.shape[axis]
    require(-size <= index < size, f"expected an index into {size} items but received {index}")
    return t[(*[slice(None)] * axis, index)]


@moves
def narrow(t: Tensor, dim: int, start: int, length: int) -> Tensor:
    axis = existing_axis(t, dim)
    size = t.shape[axis]
    first = start + size if start < 0 else start
    inside = 0 <= first <= first + length <= size
    require(inside, f"expected a part of {size} items but received {length} from {start}")
    return _slice(t, axis, first, length)


@moves
def squeeze(t: Tensor, dim: int) -> Tensor:
    axis = m.normalize_dim(dim, t.ndim)
    return select(t, axis, 0) if t.ndim and t.shape[axis] == 1 else t


@moves
def unsqueeze(t: Tensor, dim: int) -> Tensor:
    axis = m.normalize_dim(dim, t.ndim + 1)
    return t.reshape(*t.shape[:axis], 1, *t.shape[axis:])


@moves
def expand(t: Tensor, shape: list[int]) -> Tensor:
    added = len(shape) - t.ndim
    require(added >= 0, f"expected at least {t.ndim} sizes but received {shape}")
    own = [old if new == -1 else new for old, new in zip(t.shape, shape[added:], strict=True)]
    return t.broadcast_to(checked_shape(shape[:added] + own))


@moves
def movedim(t: Tensor, src: int, dst: int) -> Tensor:
    source, destination = m.normalize_dim(src, t.ndim), m.normalize_dim(dst, t.ndim)
    return m.rearrange(t, lambda at: np.moveaxis(at, source, destination)) if t.ndim else t


def _near(diagonal: int, t: Tensor) -> int:
    """All diagonals past the corners are alike, and NumPy cannot take a far one."""
    return max(-sum(t.shape), min(diagonal, sum(t.shape)))


@moves
def diagonal(t: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    m.normalize_dims([dim1, dim2], t.ndim)
    return m.rearrange(t, lambda at: np.diagonal(at, _near(offset, t), dim1, dim2))


@moves
def repeat(t: Tensor, repeats: list[int]) -> Tensor:
    require(len(repeats) >= t.ndim, f"expected at least {t.ndim} repeats but received {repeats}")
    return tile(t, repeats)


@moves
def tile(t: Tensor, reps: list[int]) -> Tensor:
    return m.rearrange(t, lambda at: np.tile(at, checked_shape(reps)))


@moves
def flip(t: Tensor, dims: list[int]) -> Tensor:
    return m.rearrange(t, lambda at: np.flip(at, m.normalize_dims(dims, t.ndim)))


@moves
def roll(t: Tensor, shift: int, dim: int) -> Tensor:
    axis = existing_axis(t, dim)
    return m.rearrange(t, lambda at: np.roll(at, shift % max(t.shape[axis], 1), axis))


def _promoted(tensors: Sequence[Tensor]) -> list[Tensor]:
    require(tensors, "expected at least one tensor")
    dtype = reduce(promote_types, (t.dtype for t in tensors))
    return [t.to(dtype) for t in tensors]


@moves
def cat2(a: Tensor, b: Tensor, dim: int) -> Tensor:
    return cat([a, b], dim)


@moves
def cat(tensors: list[Tensor], dim: int) -> Tensor:
    """An empty vector joins tensors of any shape."""
    parts = _promoted(tensors)
    shaped = [part for part in parts if part.shape != (0,)]
    return m.concat(shaped, dim) if shaped else parts[0]


@moves
def stack(tensors: list[Tensor], dim: int) -> Tensor:
    return m.stack(_promoted(tensors), dim)


@moves
def chunk(t: Tensor, chunks: int, dim: int) -> list[Tensor]:
    require(chunks > 0, f"expected at least one chunk but received {chunks}")
    size = t.shape[existing_axis(t, dim)]
    return split(t, (size + chunks - 1) // chunks, dim) if size else [t] * chunks


@moves
def split(t: Tensor, split_size: int, dim: int) -> list[Tensor]:
    axis = existing_axis(t, dim)
    size = t.shape[axis]
    require(split_size >= min(size, 1), f"expected a positive size but received {split_size}")
    if size == 0:
        return [t]
    return [_slice(t, axis, start, split_size) for start in range(0, size, split_size)]


@moves
def unbind(t: Tensor, dim: int) -> list[Tensor]:
    return [select(t, dim, index) for index in range(t.shape[existing_axis(t, dim)])]


def _padded_sources(size: int, before: int, after: int, mode: int) -> Array:
    """For each place along a padded dim, the place that it copies. -1 stands for the constant."""
    first = max(-before, 0)
    kept = size - first - max(-after, 0)
    least = 0 if mode == CONSTANT else 1
    require(kept >= least, f"expected to crop less of {size} items but received {before}, {after}")
    places = np.arange(-before, size + after)
    if mode == CONSTANT:
        return np.where((places >= 0) & (places < size), places, -1)
    if mode == REPLICATE:
        return np.clip(places, 0, size - 1)
    widest = size - 1 if mode == REFLECT else kept
    require(max(before, after) <= widest, f"expected padding of at most {widest}")
    if mode == REFLECT:
        return np.asarray(size - 1 - np.abs(size - 1 - np.abs(places)))
    # What is left after cropping wraps around.
    return first + (places - first) % kept


@moves
def pad(t: Tensor, padding: list[int], value: float) -> Tensor:
    return pad_mode(t, padding, CONSTANT, value)


@moves
def pad_mode(t: Tensor, padding: list[int], mode: int, value: float) -> Tensor:
    pairs, odd = divmod(len(padding), 2)
    require(CONSTANT <= mode <= CIRCULAR, f"expected a mode from 0 to 3 but received {mode}")
    require(not odd and pairs <= t.ndim, f"expected at most {t.ndim} pairs but received {padding}")
    if mode != CONSTANT:
        fits = 1 <= pairs <= 3 and t.ndim - pairs in (1, 2)
        require(fits, f"expected 1 to 3 pairs, for all dims but one or two, but received {padding}")
    if mode in (REFLECT, REPLICATE):
        require(t.shape[-pairs - 1] > 0, f"expected at least one channel but received {t.shape}")
    at = m.positions(t.shape)
    for pair in range(pairs):
        axis = t.ndim - 1 - pair
        sources = _padded_sources(t.shape[axis], padding[2 * pair], padding[2 * pair + 1], mode)
        fill = np.full((*at.shape[:axis], 1, *at.shape[axis + 1 :]), -1)
        at = np.take(np.concatenate([at, fill], axis), sources, axis)
    return m.take(t, at, element(value, t.dtype) if mode == CONSTANT else 0)


def _diagonal_numbers(t: Tensor) -> Array:
    require(t.ndim >= 2, f"expected a tensor of at least two dims but received {t.shape}")
    return np.arange(t.shape[-1]) - np.arange(t.shape[-2])[:, None]


@moves
def triu(t: Tensor, diagonal: int) -> Tensor:
    return m.where(_diagonal_numbers(t) >= diagonal, t, 0)


@moves
def tril(t: Tensor, diagonal: int) -> Tensor:
    return m.where(_diagonal_numbers(t) <= diagonal, t, 0)


@moves
def as_strided(t: Tensor, shape: list[int], strides: list[int], offset: int) -> Tensor:
    require(t.strides is None and not t.offset, "expected t to be its whole storage, not a view")
    require(len(strides) == len(shape), f"expected {len(shape)} strides but received {strides}")
    require(min([*strides, offset]) >= 0, "expected no negative stride or offset")
    at = np.array(offset)
    for size, stride in zip(checked_shape(shape), strides, strict=True):
        at = at[..., None] + stride * np.arange(size)
    require((at < t.size).all(), f"expected a view inside {t.size} elements")
    return m.take(t, at)
