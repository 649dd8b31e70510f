"""The mean or the largest value of each window of an image."""

from functools import reduce

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.parameters import Flag, Pair, Triple
from assay_reference.catalogue.traits import EXTREME, LONG, SUMS, batched
from assay_reference.declare import ACCUMULATED, EXACT, op
from assay_reference.maths import Array, Tensor, drift, require, windows
from assay_reference.maths.windows import Sizes

# A pool without a batch has its channels there, which are just as independent.
PER_PLANE = batched("input")

pool = op.like(gradient_domain="everywhere", allowance=drift.IMAGE_ALLOWANCE, dtypes="float")
max_pool = pool.like(EXACT, traits=EXTREME | LONG | PER_PLANE)
mean_pool = pool.like(ACCUMULATED, traits=SUMS | PER_PLANE)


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


@max_pool(generator="max_pool")
def max_pool2d(
    input: Tensor, kernel_size: Pair, stride: Pair, padding: Pair, dilation: Pair, ceil_mode: Flag
) -> Tensor:
    """F.max_pool2d, values only; padding acts as -inf; stride has no default."""
    slides = windows.slides(kernel_size, stride, padding, dilation)
    return _largest(input, _fixed_taps(input, slides, ceil_mode))


@max_pool(generator="max_pool")
def max_pool1d(
    input: Tensor, kernel_size: int, stride: int, padding: int, dilation: int, ceil_mode: Flag
) -> Tensor:
    """F.max_pool1d, values only; padding acts as -inf; stride has no default."""
    return max_pool2d(input, [kernel_size], [stride], [padding], [dilation], ceil_mode)


@max_pool(generator="max_pool")
def max_pool3d(
    input: Tensor,
    kernel_size: Triple,
    stride: Triple,
    padding: Triple,
    dilation: Triple,
    ceil_mode: Flag,
) -> Tensor:
    """F.max_pool3d, values only; padding acts as -inf; stride has no default."""
    return max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode)


@mean_pool(generator="mean_pool")
def avg_pool2d(
    input: Tensor,
    kernel_size: Pair,
    stride: Pair,
    padding: Pair,
    ceil_mode: Flag,
    count_include_pad: Flag,
) -> Tensor:
    """F.avg_pool2d; stride has no default; no divisor override."""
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


@mean_pool(generator="mean_pool")
def avg_pool1d(
    input: Tensor,
    kernel_size: int,
    stride: int,
    padding: int,
    ceil_mode: Flag,
    count_include_pad: Flag,
) -> Tensor:
    """F.avg_pool1d; stride has no default; no divisor override."""
    return avg_pool2d(input, [kernel_size], [stride], [padding], ceil_mode, count_include_pad)


@mean_pool(generator="mean_pool")
def avg_pool3d(
    input: Tensor,
    kernel_size: Triple,
    stride: Triple,
    padding: Triple,
    ceil_mode: Flag,
    count_include_pad: Flag,
) -> Tensor:
    """F.avg_pool3d; the image is no smaller than the kernel; no divisor override."""
    fits = np.greater_equal(windows.image_extent(input, 3), kernel_size).all()
    require(fits, f"expected an image of at least {kernel_size} but received {input.shape}")
    return avg_pool2d(input, kernel_size, stride, padding, ceil_mode, count_include_pad)


@mean_pool(generator="adaptive_pool")
def adaptive_avg_pool1d(input: Tensor, output_size: int) -> Tensor:
    """F.adaptive_avg_pool1d."""
    return adaptive_avg_pool2d(input, [output_size])


@mean_pool(generator="adaptive_pool")
def adaptive_avg_pool3d(input: Tensor, output_size: Triple) -> Tensor:
    """F.adaptive_avg_pool3d; size is (D,H,W)."""
    return adaptive_avg_pool2d(input, output_size)


@mean_pool(generator="adaptive_pool")
def adaptive_avg_pool2d(input: Tensor, output_size: Pair) -> Tensor:
    """F.adaptive_avg_pool2d; size is (H,W)."""
    taps = _adaptive_taps(input, output_size)
    return _mean(input, taps, _taps_inside(taps))


@max_pool(generator="adaptive_pool")
def adaptive_max_pool2d(input: Tensor, output_size: Pair) -> Tensor:
    """F.adaptive_max_pool2d, values only; size is (H,W)."""
    return _largest(input, _adaptive_taps(input, output_size))
