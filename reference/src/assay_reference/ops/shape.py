"""Views, joins, splits and padding."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from math import prod
from typing import Annotated

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import Dim, Int32
from assay_reference.declare import moves
from assay_reference.dtypes import Array, promote_types
from assay_reference.maths import Tensor, require
from assay_reference.ops.create import checked_shape, element

CONSTANT, REFLECT, REPLICATE, CIRCULAR = range(4)
# As long as `shape`, so the C function takes no length.
Strides = Annotated[list[int], "i64[*]"]

rearranges = moves.like(dtypes="any", traits=trait.SCALAR)
view = rearranges.like(traits=trait.VIEW)
views = rearranges.like(traits=trait.SEVERAL_OUTPUTS | trait.VIEW, results="tensor[]")
replicates = rearranges.like(traits=trait.LONG_BACKWARD)
pads = moves.like(traits=trait.EXTREME | trait.SCALAR)


def existing_axis(t: Tensor, dim: int) -> int:
    """As `normalize_dim`, but rank 0 has no dim."""
    require(t.ndim, "expected a tensor of at least one dim")
    return m.normalize_dim(dim, t.ndim)


def _slice(t: Tensor, axis: int, start: int, length: int) -> Tensor:
    return t[(*[slice(None)] * axis, slice(start, start + length))]


@rearranges(traits=trait.VIEW_IF_DENSE, generator="reshape")
def reshape(t: Tensor, shape: list[int]) -> Tensor:
    """Tensor.reshape; one -1 allowed; view when strides permit."""
    checked_shape([size for size in shape if size != -1])
    return t.reshape(*shape)


@rearranges(traits=trait.VIEW_IF_DENSE, generator="flatten")
def flatten(t: Tensor, start_dim: Dim, end_dim: Dim) -> Tensor:
    """torch.flatten, end_dim included; view when strides permit."""
    first, last = m.normalize_dim(start_dim, t.ndim), m.normalize_dim(end_dim, t.ndim)
    require(first <= last, f"expected start_dim up to {end_dim} but received {start_dim}")
    return t.reshape(*t.shape[:first], prod(t.shape[first : last + 1]), *t.shape[last + 1 :])


@view(generator="transpose")
def transpose(t: Tensor, dim0: Dim, dim1: Dim) -> Tensor:
    """torch.transpose; view."""
    first, second = m.normalize_dim(dim0, t.ndim), m.normalize_dim(dim1, t.ndim)
    return t.transpose(first, second) if t.ndim else t


@view(generator="permute")
def permute(t: Tensor, dims: list[int]) -> Tensor:
    """torch.permute; view."""
    require(len(dims) == t.ndim, f"expected {t.ndim} dims but received {dims}")
    m.normalize_dims(dims, t.ndim)
    return t.permute(*dims)


@view(generator="select")
def select(t: Tensor, dim: Dim, index: int) -> Tensor:
    """torch.select, drops dim; negative index wraps; view."""
    axis = existing_axis(t, dim)
    size = t.shape[axis]
    require(-size <= index < size, f"expected an index into {size} items but received {index}")
    return t[(*[slice(None)] * axis, index)]


@view(generator="narrow")
def narrow(t: Tensor, dim: Dim, start: int, length: int) -> Tensor:
    """torch.narrow; negative start wraps; view."""
    axis = existing_axis(t, dim)
    size = t.shape[axis]
    first = start + size if start < 0 else start
    inside = 0 <= first <= first + length <= size
    require(inside, f"expected a part of {size} items but received {length} from {start}")
    return _slice(t, axis, first, length)


@view(name="slice", generator="slice")
def stepped_slice(t: Tensor, dim: Dim, start: int, end: int, step: int) -> Tensor:
    """t[start:end:step] along dim, as in Python; step is positive; view."""
    require(step > 0, f"expected a positive step but received {step}")
    return t[(*[slice(None)] * existing_axis(t, dim), slice(start, end, step))]


@view(generator="squeeze")
def squeeze(t: Tensor, dim: Dim) -> Tensor:
    """drop dim if its size is 1, otherwise unchanged; view."""
    axis = m.normalize_dim(dim, t.ndim)
    return select(t, axis, 0) if t.ndim and t.shape[axis] == 1 else t


@view(generator="squeeze_dims")
def squeeze_dims(t: Tensor, dims: list[int]) -> Tensor:
    """drop those of the dims whose size is 1; view."""
    axes = m.normalize_dims(dims, t.ndim)
    return t.reshape(*(size for axis, size in enumerate(t.shape) if size != 1 or axis not in axes))


@view(generator="unsqueeze")
def unsqueeze(t: Tensor, dim: Dim) -> Tensor:
    """insert a size-1 dim; view."""
    axis = m.normalize_dim(dim, t.ndim + 1)
    return t.reshape(*t.shape[:axis], 1, *t.shape[axis:])


@replicates(traits=trait.VIEW, generator="expand")
def expand(t: Tensor, shape: list[int]) -> Tensor:
    """Tensor.expand, -1 keeps a size; view."""
    added = len(shape) - t.ndim
    require(added >= 0, f"expected at least {t.ndim} sizes but received {shape}")
    own = [old if new == -1 else new for old, new in zip(t.shape, shape[added:], strict=True)]
    return t.broadcast_to(checked_shape(shape[:added] + own))


@view(generator="movedim")
def movedim(t: Tensor, src: int, dst: int) -> Tensor:
    """torch.movedim of one axis; always a view."""
    source, destination = m.normalize_dim(src, t.ndim), m.normalize_dim(dst, t.ndim)
    return m.rearrange(t, lambda at: np.moveaxis(at, source, destination)) if t.ndim else t


def _near(diagonal: int, t: Tensor) -> int:
    """All diagonals past the corners are alike, and NumPy cannot take a far one."""
    return max(-sum(t.shape), min(diagonal, sum(t.shape)))


@view(generator="diagonal")
def diagonal(t: Tensor, offset: int, dim1: Dim, dim2: Dim) -> Tensor:
    """torch.diagonal, which becomes the last dim; always a view."""
    m.normalize_dims([dim1, dim2], t.ndim)
    return m.rearrange(t, lambda at: np.diagonal(at, _near(offset, t), dim1, dim2))


@replicates(generator="repeat")
def repeat(t: Tensor, repeats: list[int]) -> Tensor:
    """Tensor.repeat; needs at least ndim entries."""
    require(len(repeats) >= t.ndim, f"expected at least {t.ndim} repeats but received {repeats}")
    return tile(t, repeats)


@replicates(generator="tile")
def tile(t: Tensor, reps: list[int]) -> Tensor:
    """torch.tile; a short list is padded with leading 1s."""
    return m.rearrange(t, lambda at: np.tile(at, checked_shape(reps)))


@rearranges(generator="flip")
def flip(t: Tensor, dims: list[int]) -> Tensor:
    """torch.flip; a copy."""
    return m.rearrange(t, lambda at: np.flip(at, m.normalize_dims(dims, t.ndim)))


@rearranges(generator="roll")
def roll(t: Tensor, shift: int, dim: Dim) -> Tensor:
    """torch.roll on one dim; positive moves to higher indices."""
    axis = existing_axis(t, dim)
    return m.rearrange(t, lambda at: np.roll(at, shift % max(t.shape[axis], 1), axis))


def _promoted(tensors: Sequence[Tensor]) -> list[Tensor]:
    require(tensors, "expected at least one tensor")
    dtype = reduce(promote_types, (t.dtype for t in tensors))
    return [t.to(dtype) for t in tensors]


@rearranges(generator="cat2")
def cat2(a: Tensor, b: Tensor, dim: Dim) -> Tensor:
    """torch.cat([a,b]); promotes dtypes."""
    return cat([a, b], dim)


@rearranges(generator="cat")
def cat(tensors: list[Tensor], dim: Dim) -> Tensor:
    """torch.cat; promotes dtypes.

    An empty vector joins tensors of any shape.
    """
    parts = _promoted(tensors)
    shaped = [part for part in parts if part.shape != (0,)]
    return m.concat(shaped, dim) if shaped else parts[0]


@rearranges(generator="stack")
def stack(tensors: list[Tensor], dim: Dim) -> Tensor:
    """torch.stack; dim is the new axis."""
    return m.stack(_promoted(tensors), dim)


@views(generator="chunk")
def chunk(t: Tensor, chunks: Int32, dim: Dim) -> list[Tensor]:
    """torch.chunk; may return fewer pieces than asked; views."""
    require(chunks > 0, f"expected at least one chunk but received {chunks}")
    size = t.shape[existing_axis(t, dim)]
    return split(t, (size + chunks - 1) // chunks, dim) if size else [t] * chunks


@views(generator="split")
def split(t: Tensor, split_size: int, dim: Dim) -> list[Tensor]:
    """torch.split by one size; the last piece may be short; views."""
    axis = existing_axis(t, dim)
    size = t.shape[axis]
    require(split_size >= min(size, 1), f"expected a positive size but received {split_size}")
    if size == 0:
        return [t]
    return [_slice(t, axis, start, split_size) for start in range(0, size, split_size)]


@views(generator="split_with_sizes")
def split_with_sizes(t: Tensor, sizes: list[int], dim: Dim) -> list[Tensor]:
    """torch.split by a list of sizes, which add up to that of dim; views."""
    axis = existing_axis(t, dim)
    whole = sizes and sum(checked_shape(sizes)) == t.shape[axis]
    require(whole, f"expected sizes that add up to {t.shape[axis]} but received {sizes}")
    starts = accumulate(sizes, initial=0)
    return [_slice(t, axis, start, size) for start, size in zip(starts, sizes, strict=False)]


@views(generator="unbind")
def unbind(t: Tensor, dim: Dim) -> list[Tensor]:
    """torch.unbind; views."""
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


@pads(dtypes="logical", traits=trait.CROPS, generator="pad")
def pad(t: Tensor, padding: list[int], value: float) -> Tensor:
    """F.pad constant; (before,after) pairs starting at the LAST dim; negative crops."""
    return pad_mode(t, padding, CONSTANT, value)


@pads(dtypes="numeric", traits=trait.LONG_BACKWARD | trait.CROPS, generator="pad_mode")
def pad_mode(t: Tensor, padding: list[int], mode: Int32, value: float) -> Tensor:
    """F.pad; mode 0 constant, 1 reflect, 2 replicate, 3 circular; value for constant only; pairs as
    pad."""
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


@rearranges(dtypes="logical", generator="triangle")
def triu(t: Tensor, diagonal: int) -> Tensor:
    """torch.triu on the last two dims."""
    return m.where(_diagonal_numbers(t) >= diagonal, t, 0)


@rearranges(dtypes="logical", generator="triangle")
def tril(t: Tensor, diagonal: int) -> Tensor:
    """torch.tril on the last two dims."""
    return m.where(_diagonal_numbers(t) <= diagonal, t, 0)


@replicates(traits=trait.VIEW_IF_DENSE | trait.READS_STORAGE, generator="as_strided")
def as_strided(t: Tensor, shape: list[int], strides: Strides, offset: int) -> Tensor:
    """torch.as_strided; one stride per entry of shape; a view outside the storage is an error."""
    require(t.strides is None and not t.offset, "expected t to be its whole storage, not a view")
    require(len(strides) == len(shape), f"expected {len(shape)} strides but received {strides}")
    require(min([*strides, offset]) >= 0, "expected no negative stride or offset")
    at = np.array(offset)
    for size, stride in zip(checked_shape(shape), strides, strict=True):
        at = at[..., None] + stride * np.arange(size)
    require((at < t.size).all(), f"expected a view inside {t.size} elements")
    return m.take(t, at)
