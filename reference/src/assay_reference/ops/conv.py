"""Convolutions, as a matrix product of the weights and the input's patches, and their adjoints."""

from collections.abc import Sequence
from math import prod

import numpy as np

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, Output, op
from assay_reference.dtypes import Array
from assay_reference.errors import require
from assay_reference.maths import Tensor, windows

Sizes = Sequence[int]

ROUNDED_BEFORE_BIAS = "a half result may be rounded before the bias is added"


def _check(input: Tensor, weight: Tensor, bias: Tensor | None, rank: int, groups: int) -> None:
    m.same_float_dtype(input, weight, bias)
    windows.image_extent(input, rank)
    require(weight.ndim == rank + 2 and weight.size, f"expected a weight of {rank + 2} dims")
    require(groups > 0 and weight.shape[0] % groups == 0, "expected groups to divide the channels")


def _as_matrices(t: Tensor, groups: int, rank: int) -> Tensor:
    """[batch, channel, ..., *positions] to [group, its channels and the rest, all positions]."""
    batch, rows, columns = t.shape[0], prod(t.shape[1:-rank]) // groups, prod(t.shape[-rank:])
    grouped = t.reshape(batch, groups, rows, columns).permute(1, 2, 0, 3)
    return grouped.reshape(groups, rows, batch * columns)


def _from_matrices(t: Tensor, batch: int, *sample_shape: int, positions: int) -> Tensor:
    """The inverse of `_as_matrices`."""
    return (
        t.reshape(*t.shape[:2], batch, positions).permute(2, 0, 1, 3).reshape(batch, *sample_shape)
    )


def _finish(unbiased: Tensor, bias: Tensor | None, undefined: Array, batched: bool) -> Output:
    if not batched:
        unbiased = unbiased[0]
    if bias is None:
        return Output(unbiased, undefined=undefined)
    m.require_shape("bias", bias, undefined.shape[:1])
    result = unbiased + bias.reshape(-1, *(1,) * (undefined.ndim - 1))
    floor = result.dtype.ulp(unbiased.value) / 2 if result.dtype.is_half else None
    return Output(result, undefined=undefined, floor=floor)


def _meets_padding(non_finite: Array, missed: Array) -> Array:
    """[channel, *positions] where a weight that is not finite has no input to multiply.

    A kernel may skip that tap, or multiply it by zero and get NaN.
    `non_finite` is [channel, tap] and `missed` is [tap, *positions].
    """
    if not non_finite.any():
        return np.zeros((len(non_finite), *missed.shape[1:]), bool)
    return np.asarray(np.tensordot(non_finite, missed, 1))


def _convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Output:
    rank = len(stride)
    _check(input, weight, bias, rank, groups)
    batched = input.ndim == weight.ndim
    images = input if batched else input[None]
    channels = weight.shape[0]
    require(images.shape[1] == weight.shape[1] * groups, "expected weight to match the channels")
    slides = windows.slides(weight.shape[2:], stride, padding, dilation)
    taps = windows.sliding_taps(slides, images.shape[2:])

    patches = _as_matrices(windows.gather_taps(images, taps), groups, rank)
    product = m.matmul(weight.reshape(groups, channels // groups, -1), patches)
    result = _from_matrices(
        product, len(images.value), channels, *taps.shape[1:], positions=taps[0].size
    )

    non_finite = ~np.isfinite(weight.value).all(1).reshape(channels, -1)
    return _finish(result, bias, _meets_padding(non_finite, taps == windows.OUTSIDE), batched)


def _convolve_transposed(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Output:
    rank = len(stride)
    _check(input, weight, bias, rank, groups)
    batched = input.ndim == weight.ndim
    images = input if batched else input[None]
    channels = weight.shape[1] * groups
    require(images.shape[1] == weight.shape[0], "expected weight to match the channels")
    slides = windows.slides(weight.shape[2:], stride, padding, dilation)
    extent, coordinates = [], []
    for slide, count, extra in zip(slides, images.shape[2:], output_padding, strict=True):
        limit = max(slide.stride, slide.dilation)
        require(0 <= extra < limit, f"expected output_padding below {limit} but received {extra}")
        extent.append((count - 1) * slide.stride + slide.span - 2 * slide.padding + extra)
        coordinates.append(slide.coordinates(count))
    require(min(extent) > 0, f"expected padding to leave some output but received {padding}")
    taps = windows.tap_positions(coordinates, tuple(extent))

    matrices = weight.reshape(groups, weight.shape[0] // groups, -1).transpose()
    product = m.matmul(matrices, _as_matrices(images, groups, rank))
    patches = _from_matrices(
        product, len(images.value), channels, *taps.shape, positions=taps[0].size
    )
    result = windows.scatter_taps(patches, taps, tuple(extent))

    # The extra last column takes the taps that fall outside.
    missed = np.ones((len(taps), prod(extent) + 1), bool)
    np.put_along_axis(missed, taps.reshape(len(taps), -1), False, 1)
    non_finite = ~np.isfinite(matrices.value).all(2).reshape(channels, -1)
    undefined = _meets_padding(non_finite, missed[:, :-1].reshape(-1, *extent))
    return _finish(result, bias, undefined, batched)


@op(ACCUMULATED, allowance=ROUNDED_BEFORE_BIAS)
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int,
    padding: int,
    dilation: int,
    groups: int,
) -> Output:
    return _convolve(input, weight, bias, [stride], [padding], [dilation], groups)


@op(ACCUMULATED, allowance=ROUNDED_BEFORE_BIAS)
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int,
    padding: int,
    output_padding: int,
    dilation: int,
    groups: int,
) -> Output:
    return _convolve_transposed(
        input, weight, bias, [stride], [padding], [output_padding], [dilation], groups
    )


for _rank in (2, 3):
    op(ACCUMULATED, name=f"conv{_rank}d", allowance=ROUNDED_BEFORE_BIAS)(_convolve)
    op(ACCUMULATED, name=f"conv_transpose{_rank}d", allowance=ROUNDED_BEFORE_BIAS)(
        _convolve_transposed
    )
