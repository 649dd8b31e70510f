"""The ops of mlx.core that take more than one expression to spell."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Final

import mlx.core as mx

from assay.subjects.adapters.equations import equation

FFT_NORMS: Final = ("backward", "ortho", "forward")


def require(has_form: object, what: str) -> None:
    if not has_form:
        raise NotImplementedError(f"MLX has no form for {what}")


def is_float(dtype: mx.Dtype) -> bool:
    return bool(mx.issubdtype(dtype, mx.floating))


def floating(t: mx.array) -> mx.array:
    require(is_float(t.dtype), "integers here")
    return t


def mask(truths: mx.array, like: mx.array) -> mx.array:
    return truths.astype(like.dtype if is_float(like.dtype) else mx.float32)


def wide(result: mx.array) -> mx.array:
    """Indices, counts and integer totals are i64 in the catalogue."""
    return result if is_float(result.dtype) else result.astype(mx.int64)


def total_type(t: mx.array) -> mx.Dtype:
    return t.dtype if is_float(t.dtype) else mx.int64


def int32(number: int) -> int:
    require(-(2**31) <= number < 2**31, "an offset beyond 32 bits")
    return number


def along(t: mx.array, dim: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * (dim % t.ndim), index)


def span(t: mx.array, dim: int, start: int, length: int) -> tuple[Any, ...]:
    first = start + t.shape[dim] if start < 0 else start
    return along(t, dim, slice(first, first + length))


def stepped(t: mx.array, dim: int, start: int, end: int, step: int) -> tuple[Any, ...]:
    return along(t, dim, slice(int32(start), int32(end), int32(step)))


def subscripts(t: mx.array, dims: list[int], indices: list[mx.array]) -> tuple[Any, ...]:
    given = {dim % t.ndim: index for dim, index in zip(dims, indices, strict=True)}
    return tuple(given.get(dim, slice(None)) for dim in range(max(given) + 1))


def assign(t: mx.array, values: mx.array | float, where: Any = ...) -> mx.array:
    t[where] = values
    return t


def floor_divide(a: mx.array, b: mx.array, floor: bool) -> mx.array:
    require(floor, "a truncated quotient")
    return mx.floor_divide(a, b)


def median(t: mx.array) -> mx.array:
    require(t.size % 2, "the lower of two middle values")
    return mx.median(floating(t))


def ascending(t: mx.array, descending: bool) -> mx.array:
    require(not descending, "a descending sort")
    return t


def unique(t: mx.array, sorted: bool, return_inverse: bool) -> tuple[mx.array, mx.array | None]:
    values, inverse, counts = mx.unique(t, t.size, return_inverse=True, return_counts=True)
    return values[: int(mx.count_nonzero(counts))], wide(inverse) if return_inverse else None


def searchsorted(sorted_seq: mx.array, values: mx.array) -> mx.array:
    require(sorted_seq.ndim == 1, "a batch of sequences")
    return wide(mx.searchsorted(sorted_seq, values))


def expand(t: mx.array, shape: list[int]) -> mx.array:
    sizes = [t.shape[dim - len(shape)] if n == -1 else n for dim, n in enumerate(shape)]
    return mx.broadcast_to(t, sizes)


def cat(tensors: list[mx.array], dim: int) -> mx.array:
    require(len({t.ndim for t in tensors}) == 1, "joining an empty array of another rank")
    return mx.concatenate(tensors, dim)


def split(t: mx.array, split_size: int, dim: int) -> Any:
    return mx.split(t, list(range(split_size, t.shape[dim], split_size or 1)), dim)


def split_with_sizes(t: mx.array, sizes: list[int], dim: int) -> Any:
    return mx.split(t, list(accumulate(sizes[:-1])), dim)


def chunk(t: mx.array, chunks: int, dim: int) -> Any:
    require(t.shape[dim] % chunks == 0, "unequal chunks")
    return mx.split(t, chunks, dim)


def pad(t: mx.array, padding: list[int], mode: int, value: float) -> mx.array:
    require(mode < 3 and min(padding, default=0) >= 0, "circular or negative padding")
    pairs = list(zip(padding[::2], padding[1::2], strict=True))
    widths = [(0, 0)] * (t.ndim - len(pairs)) + pairs[::-1]
    if mode:
        return mx.pad(t, widths, "reflect" if mode == 1 else "edge")
    return mx.pad(t, widths, constant_values=mx.array(value, t.dtype))


def corner(shape: Sequence[int], whole: int | None = None) -> tuple[slice, ...]:
    """The part of an array that an index of this shape reaches."""
    kept = None if whole is None else whole % len(shape)
    return tuple(slice(None if dim == kept else size) for dim, size in enumerate(shape))


def scatter(t: mx.array, dim: int, index: mx.array, src: mx.array) -> mx.array:
    require(t[corner(index.shape, dim)].shape == t.shape, "an index of only some lanes")
    return mx.put_along_axis(t, index, src[corner(index.shape)], dim)


def scatter_value(t: mx.array, dim: int, index: mx.array, value: float) -> mx.array:
    return assign(mx.array(t), value, places(dim, index))


def places(dim: int, index: mx.array) -> tuple[mx.array, ...]:
    grids = list(mx.meshgrid(*map(mx.arange, index.shape), sparse=True, indexing="ij"))
    grids[dim] = index
    return tuple(grids)


def scatter_add(t: mx.array, dim: int, index: mx.array, src: mx.array) -> mx.array:
    return t.at[places(dim, index)].add(src[corner(index.shape)])


def scatter_reduce(
    t: mx.array, dim: int, index: mx.array, src: mx.array, reduction: int, include_self: bool
) -> mx.array:
    require(include_self and reduction != 2, "a mean, or a reduction of the updates alone")
    at = t.at[places(dim, index)]
    return {0: at.add, 1: at.multiply, 3: at.maximum, 4: at.minimum}[reduction](src)


def index_put(
    t: mx.array, dims: list[int], indices: list[mx.array], values: mx.array, accumulate: bool
) -> mx.array:
    where = subscripts(t, dims, indices)
    return t.at[where].add(values) if accumulate else assign(mx.array(t), values, where)


def masked_scatter(t: mx.array, mask: mx.array, src: mx.array) -> mx.array:
    whole, chosen = mx.broadcast_arrays(t, mask.astype(mx.bool_))
    return assign(mx.array(whole), src.reshape(-1), chosen)


def einsum(
    a: mx.array, a_labels: list[int], b: mx.array | None, b_labels: list[int], labels: list[int]
) -> mx.array:
    if b is None:
        return mx.einsum(equation(labels, a_labels), a)
    return mx.einsum(equation(labels, a_labels, b_labels), a, b)


def grouped_matmul(a: mx.array, b: mx.array, ends: mx.array) -> mx.array:
    """As a mixture of experts calls it: each row is a matrix, with its group's index."""
    require(a.dtype == mx.float32 or mx.default_device() != mx.cpu, "this dtype on the CPU")
    groups = mx.searchsorted(ends, mx.arange(a.shape[0]), side="right")
    return mx.gather_mm(a[:, None], b, rhs_indices=groups, sorted_indices=True).squeeze(1)


def single(t: mx.array) -> mx.array:
    require(t.dtype == mx.float32, "complex numbers of this precision")
    return t


def as_complex(pairs: mx.array) -> mx.array:
    return single(pairs)[..., 0] + 1j * pairs[..., 1]


def as_pairs(signal: mx.array) -> mx.array:
    return mx.stack([mx.real(signal), mx.imag(signal)], -1)


def fft(t: mx.array, dims: list[int], inverse: bool, mode: int) -> mx.array:
    transform = mx.fft.ifftn if inverse else mx.fft.fftn
    return as_pairs(transform(as_complex(t), None, dims, FFT_NORMS[mode]))


def rfft(t: mx.array, dims: list[int], mode: int) -> mx.array:
    return as_pairs(mx.fft.rfftn(single(t), None, dims, FFT_NORMS[mode]))


def irfft(t: mx.array, dims: list[int], n: int, mode: int) -> mx.array:
    signal = as_complex(t)
    sizes = (*(signal.shape[dim] for dim in dims[:-1]), n)
    return mx.fft.irfftn(signal, sizes, dims, FFT_NORMS[mode])


def rand(shape: list[int], dtype: mx.Dtype) -> mx.array:
    require(dtype != mx.float64, "uniform numbers in f64")
    return mx.random.uniform(shape=shape, dtype=dtype)


def randint(low: int, high: int, shape: list[int], dtype: mx.Dtype) -> mx.array:
    require(not is_float(dtype), "random integers in a floating dtype")
    return mx.random.randint(mx.array(low, mx.int64), mx.array(high, mx.int64), shape, dtype)
