"""The mean or the largest value of each window of an image."""

from functools import reduce

import numpy as np

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, EXACT, op
from assay_reference.dtypes import Array
from assay_reference.errors import require
from assay_reference.maths import Tensor, drift, windows
from assay_reference.maths.windows import Sizes


def _fixed_taps(input: Tensor, slides: list[windows.Slide], ceil_mode: int) -> Array:
    for slide in slides:
        require(2 * slide.padding <= slide.kernel, "expected at most half a kernel of padding")
    return windows.sliding_taps(slides, windows.image_extent(input, len(slides)), bool(ceil_mode))


def _adaptive_taps(input: Tensor, output_size: Sizes) -> Array:
    """Window i of n covers every element that meets the i-th of n equal parts of its dim."""
    extent = windows.image_extent(input, len(output_size))
    require(min(output_size) >= 0, f"expected no negative size but received {output_size}")
    coordinates = []
    for size, count in zip(extent, output_size, strict=True):
        edges = np.arange(count + 1) * size
        starts, ends = edges[:-1] // max(count, 1), -(-edges[1:] // max(count, 1))
        along = starts + np.arange((ends - starts).max(initial=1))[:, None]
        coordinates.append(np.where(along < ends, along, windows.OUTSIDE))
    return windows.tap_positions(coordinates, extent)


def _largest(input: Tensor, taps: Array) -> Tensor:
    """NaN propagates. Which of several equal elements gets the gradient is left open."""
    m.same_float_dtype(input)
    dim = -taps.ndim
    patches = windows.gather_taps(input, taps, fill=-np.inf)
    winners = ~(patches.value < patches.value.max(dim, keepdims=True))
    contested = winners & (winners.sum(dim, keepdims=True) > 1)
    # Undefined gradients are marked on the input, so that those of its other elements stay exact.
    marks = windows.scatter_taps(m.constant(contested, m.I64), taps, input.shape[dim + 1 :])
    patches = windows.gather_taps(m.undefined_gradient(input, marks.value), taps, fill=-np.inf)
    chosen = m.take_along(patches, patches.value.argmax(dim, keepdims=True), dim)
    return chosen.reshape(*input.shape[: dim + 1], *taps.shape[1:])


def _mean(input: Tensor, taps: Array, divisors: Array) -> Tensor:
    dtype = m.same_float_dtype(input)
    total = m.sum(windows.gather_taps(input, taps), -taps.ndim)
    return drift.drifting(total, len(taps)) / m.constant(divisors, dtype)


def _taps_inside(taps: Array) -> Array:
    return np.asarray((taps != windows.OUTSIDE).sum(0))


@op(EXACT, gradient="everywhere", allowance=drift.IMAGE_ALLOWANCE)
def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: int,
) -> Tensor:
    slides = windows.slides(kernel_size, stride, padding, dilation)
    return _largest(input, _fixed_taps(input, slides, ceil_mode))


@op(EXACT, gradient="everywhere", allowance=drift.IMAGE_ALLOWANCE)
def max_pool1d(
    input: Tensor, kernel_size: int, stride: int, padding: int, dilation: int, ceil_mode: int
) -> Tensor:
    return max_pool2d(input, [kernel_size], [stride], [padding], [dilation], ceil_mode)


@op(ACCUMULATED, gradient="everywhere", allowance=drift.IMAGE_ALLOWANCE)
def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: int,
    count_include_pad: int,
) -> Tensor:
    slides = windows.slides(kernel_size, stride, padding)
    taps = _fixed_taps(input, slides, ceil_mode)
    if not count_include_pad:
        return _mean(input, taps, _taps_inside(taps))
    # What overhangs the padding under ceil_mode never counts.
    lengths = [
        (slide.coordinates(count) < size + slide.padding).sum(0)
        for slide, count, size in zip(
            slides, taps.shape[1:], input.shape[-len(slides) :], strict=True
        )
    ]
    return _mean(input, taps, reduce(np.multiply.outer, lengths))


@op(ACCUMULATED, gradient="everywhere", allowance=drift.IMAGE_ALLOWANCE)
def avg_pool1d(
    input: Tensor,
    kernel_size: int,
    stride: int,
    padding: int,
    ceil_mode: int,
    count_include_pad: int,
) -> Tensor:
    return avg_pool2d(input, [kernel_size], [stride], [padding], ceil_mode, count_include_pad)


@op(ACCUMULATED, gradient="everywhere", allowance=drift.IMAGE_ALLOWANCE)
def adaptive_avg_pool2d(input: Tensor, output_size: Sizes) -> Tensor:
    taps = _adaptive_taps(input, output_size)
    return _mean(input, taps, _taps_inside(taps))


@op(EXACT, gradient="everywhere", allowance=drift.IMAGE_ALLOWANCE)
def adaptive_max_pool2d(input: Tensor, output_size: Sizes) -> Tensor:
    return _largest(input, _adaptive_taps(input, output_size))
