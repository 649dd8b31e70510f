"""Patches, pixel shuffles, and reading an image at new coordinates."""

from collections.abc import Sequence
from enum import IntEnum
from functools import partial
from math import prod

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.parameters import Flag, Int32, Pair
from assay_reference.catalogue.traits import LONG_BACKWARD, ONCE, SCALAR, SUMS, adjoint_of, batched
from assay_reference.declare import ACCUMULATED, EXACT, Output, op
from assay_reference.maths import Array, DType, Tensor, drift, require, resampling, windows
from assay_reference.maths.resampling import CUBIC, LINEAR, Coordinates
from assay_reference.maths.windows import Sizes
from assay_reference.noise import accumulator_type

ALLOWANCE = f"coordinates are rounded on the scale of the image; {drift.IMAGE_ALLOWANCE}"
# From here on a grid value is out of every filter's reach, however small the image.
FAR_OUTSIDE = 8
# A bound on the magnitudes of a stencil's slopes, summed, times an ordinary upstream gradient.
SLOPE_HEADROOM = 16

PER_IMAGE = batched("input", rank=4)

linear_map = op.like(gradient_domain="everywhere")
patching = linear_map.like(dtypes="float")
shuffle = linear_map.like(EXACT, traits=SCALAR | PER_IMAGE)
resamples = op.like(
    ACCUMULATED, loose_infinities=True, allowance=ALLOWANCE, dtypes="float", traits=SUMS
)


class Resize(IntEnum):
    NEAREST = 0
    BILINEAR = 1
    BICUBIC = 2
    TRILINEAR = 3


class Sampling(IntEnum):
    LINEAR = 0
    NEAREST = 1
    BICUBIC = 2


class Padding(IntEnum):
    ZEROS = 0
    BORDER = 1
    REFLECTION = 2


@patching(EXACT, traits=LONG_BACKWARD | PER_IMAGE | adjoint_of("col2im"), generator="im2col")
def im2col(input: Tensor, kernel_size: Pair, dilation: Pair, padding: Pair, stride: Pair) -> Tensor:
    """F.unfold: [N,C,H,W] to [N,C*kh*kw,L]."""
    m.same_float_dtype(input)
    slides = windows.slides(kernel_size, stride, padding, dilation)
    taps = windows.sliding_taps(slides, windows.image_extent(input, 2))
    *batch, channels = input.shape[:-2]
    return windows.gather_taps(input, taps).reshape(*batch, channels * len(taps), taps[0].size)


@patching(
    ACCUMULATED, traits=SUMS | batched("input", rank=3) | adjoint_of("im2col"), generator="col2im"
)
def col2im(
    input: Tensor, output_size: Pair, kernel_size: Pair, dilation: Pair, padding: Pair, stride: Pair
) -> Tensor:
    """F.fold; overlaps are summed."""
    m.same_float_dtype(input)
    require(min(output_size) > 0, f"expected a positive output_size but received {output_size}")
    slides = windows.slides(kernel_size, stride, padding, dilation)
    taps = windows.sliding_taps(slides, tuple(output_size))
    require(windows.image_extent(input, 1) == (taps[0].size,), "expected one column per window")
    *batch, rows = input.shape[:-1]
    require(rows % len(taps) == 0, "expected one row per channel and tap")
    patches = input.reshape(*batch, rows // len(taps), *taps.shape)
    return windows.scatter_taps(patches, taps, tuple(output_size))


@shuffle(generator="pixel_shuffle")
def pixel_shuffle(input: Tensor, factor: int) -> Tensor:
    """F.pixel_shuffle: [C*r*r,H,W] to [C,H*r,W*r]."""
    require(input.ndim >= 3 and factor > 0, "expected at least 3 dims and a positive factor")
    *batch, depth, height, width = input.shape
    channels, left = divmod(depth, factor**2)
    require(left == 0, f"expected a multiple of {factor**2} channels but received {depth}")
    blocks = input.reshape(prod(batch) * channels, factor, factor, height, width)
    return blocks.permute(0, 3, 1, 4, 2).reshape(*batch, channels, height * factor, width * factor)


@shuffle(generator="pixel_unshuffle")
def pixel_unshuffle(input: Tensor, factor: int) -> Tensor:
    """F.pixel_unshuffle, inverse of pixel_shuffle."""
    require(input.ndim >= 3 and factor > 0, "expected at least 3 dims and a positive factor")
    *batch, channels, height, width = input.shape
    require(height % factor == 0 == width % factor, f"expected sizes that {factor} divides")
    rows, columns = height // factor, width // factor
    blocks = input.reshape(prod(batch) * channels, rows, factor, columns, factor)
    return blocks.permute(0, 2, 4, 1, 3).reshape(*batch, channels * factor**2, rows, columns)


def _clamped(at: Array, size: int) -> Array:
    return np.asarray(np.clip(at, 0, size - 1).astype(np.int64))


def _resized_axis(
    size: int, count: int, outputs: Array, mode: int, align_corners: int, dtype: DType
) -> Coordinates:
    """Where the pixels `outputs` of `count` lie among `size` pixels."""
    index = m.constant(outputs.reshape(1, -1), dtype).value
    if align_corners:
        at = index * (size - 1) / max(count - 1, 1)
    else:
        at = (index + 0.5) * size / count - 0.5
    if mode != Resize.BICUBIC:
        at = np.maximum(at, 0)
    rounding = resampling.coordinate_eps(dtype) * (np.abs(at) + 1)
    return Coordinates(
        m.widen(m.constant(at, dtype), rounding), rounding, partial(_clamped, size=size)
    )


@resamples(gradient_domain="everywhere", traits=PER_IMAGE, generator="interpolate")
def interpolate(input: Tensor, output_size: Sizes, mode: Int32, align_corners: Flag) -> Output:
    """F.interpolate by size; mode 0 nearest (floor, not nearest-exact; ignores align_corners), 1
    bilinear, 2 bicubic, 3 trilinear; no antialias, no 1-d linear."""
    dtype = m.same_float_dtype(input)
    require(mode in list(Resize), f"expected a mode from 0 to 3 but received {mode}")
    ranks = (1, 2, 3) if mode == Resize.NEAREST else (3,) if mode == Resize.TRILINEAR else (2,)
    rank = len(output_size)
    require(rank in ranks and input.ndim == rank + 2, "expected sizes that suit the mode")
    require(min(output_size) > 0, f"expected a positive output_size but received {output_size}")
    extent = windows.image_extent(input, rank)
    shape = (*input.shape[:2], *output_size)
    pairs = list(zip(extent, output_size, strict=True))
    if mode == Resize.NEAREST:
        # The sizes are whole numbers, so no rounding decides which pixel is read.
        sources = [np.arange(count)[None] * size // count for size, count in pairs]
        taps = windows.tap_positions(sources, extent)
        return Output(windows.gather_taps(input, taps).reshape(*shape), EXACT)
    axes = [
        _resized_axis(size, count, outputs, mode, align_corners, dtype)
        for (size, count), outputs in zip(pairs, np.indices(output_size), strict=True)
    ]
    values, undefined = resampling.resample(
        input, axes, CUBIC if mode == Resize.BICUBIC else LINEAR
    )
    return Output(values.reshape(*shape), undefined=undefined.reshape(shape))


class GridAxis:
    """One dim of the image that grid_sample reads."""

    def __init__(self, size: int, padding: int, align_corners: int) -> None:
        self.size = size
        self.padding = padding
        # The coordinates of the grid values -1 and 1 are `start` and `start + length`.
        self.start = 0 if align_corners else -0.5
        self.length = size - 1 if align_corners else size

    def rounding(self, grid: Array, dtype: DType) -> Array:
        return np.asarray(
            resampling.coordinate_eps(dtype) * ((np.abs(grid) + 1) * self.length / 2 + 1)
        )

    def _mirrored(self, at: Array) -> Array:
        if self.padding != Padding.REFLECTION or self.length == 0:
            return at
        return np.asarray(self.start + self.length - np.abs(self._past_far_edge(at)))

    def _past_far_edge(self, at: Array) -> Array:
        return np.asarray(np.mod(at - self.start, 2 * self.length) - self.length)

    def _folded(self, at: Array) -> Array:
        """The place in the image that the padding repeats."""
        if self.padding == Padding.ZEROS:
            return at
        return np.asarray(np.clip(self._mirrored(at), 0, self.size - 1))

    def _fold_slope(self, at: Array) -> Array:
        mirrored = self._mirrored(at)
        moves = self._folded(at) == mirrored
        if mirrored is at:
            return np.asarray(moves)
        return np.asarray(moves * -np.sign(self._past_far_edge(at)))

    def pixel(self, at: Array) -> Array:
        folded = self._folded(at).astype(np.int64)
        return np.where((folded >= 0) & (folded < self.size), folded, windows.OUTSIDE)

    def coordinates(self, grid: Tensor, mode: int) -> Coordinates:
        rounding = self.rounding(grid.value, grid.dtype)
        half = self.length / 2
        exact = m.constant((grid.value + 1) * half + self.start, grid.dtype)
        at = m.widen(m.with_gradient(exact, (grid, lambda g, _: g * half)), rounding)
        if mode == Sampling.LINEAR and self.length:
            on_pixel = np.abs(at.value - np.rint(at.value)) <= resampling.SLACK_ROUNDINGS * rounding
            at = m.undefined_gradient(at, on_pixel & (np.abs(grid.value) != FAR_OUTSIDE))
        if mode != Sampling.BICUBIC:
            slope = m.constant(self._fold_slope(at.value), at.dtype)
            at = m.elementwise(self._folded, (at, lambda g, _: g * slope), rounds=False)
        return Coordinates(at, rounding, self.pixel)


def _undefined_gradient_at(t: Tensor, positions: Array) -> Tensor:
    return m.undefined_gradient(t, np.isin(m.positions(t.shape), positions))


def _nearest(input: Tensor, axes: Sequence[Coordinates]) -> tuple[Tensor, Array]:
    """The values [batch, channel, point], and which of them are halfway between two pixels."""
    candidates = []
    for axis in axes:
        taps, reached = axis.within(0.5)
        candidates.append(axis.pixel(np.where(reached, taps, taps[:, :1])))
    positions = resampling.stencil_positions(input, candidates)
    tied = (positions != positions[:, :, :1]).any(2, keepdims=True)
    input = _undefined_gradient_at(input, np.where(tied, positions, windows.OUTSIDE))
    return drift.take_drifting(input, positions[:, :, 0]), tied[:, :, 0]


def _slopes_may_overflow(input: Tensor) -> Array:
    """For each image, whether the cancelling terms of a grid gradient may overflow their sum."""
    peak = np.abs(input.value).max(tuple(range(2, input.ndim))).sum(1)
    return np.asarray(peak > accumulator_type(input.dtype).largest / SLOPE_HEADROOM)


def _check_grid(input: Tensor, grid: Tensor, mode: int, padding_mode: int) -> None:
    m.same_float_dtype(input, grid)
    require(mode in list(Sampling), f"expected a mode from 0 to 2 but received {mode}")
    require(padding_mode in list(Padding), f"expected a padding_mode but received {padding_mode}")
    ranks = (4,) if mode == Sampling.BICUBIC else (4, 5)
    require(input.ndim in ranks and grid.ndim == input.ndim, f"expected ranks among {ranks}")
    require(all(input.shape[2:]), f"expected an image with pixels but received {input.shape}")
    m.require_shape("grid", grid, (input.shape[0], *grid.shape[1:-1], input.ndim - 2))


@resamples(traits=ONCE | batched("input grid", rank=4), generator="grid_sample")
def grid_sample(
    input: Tensor, grid: Tensor, mode: Int32, padding_mode: Int32, align_corners: Flag
) -> Output:
    """F.grid_sample; mode 0 bilinear, 1 nearest, 2 bicubic (NOT the codes of interpolate); padding
    0 zeros, 1 border, 2 reflection; grid is (x,y[,z]) in [-1,1]."""
    _check_grid(input, grid, mode, padding_mode)
    shape = (*input.shape[:2], *grid.shape[1:-1])
    points = grid.reshape(shape[0], prod(shape[2:]), grid.shape[-1])
    if padding_mode != Padding.REFLECTION:
        far = np.isfinite(points.value) & (np.abs(points.value) > FAR_OUTSIDE)
        nearer = m.where(far, m.sign(points) * FAR_OUTSIDE, points)
        # The cubic's slopes all meet the border's pixel there, and cancel only within rounding.
        cancels = mode == Sampling.BICUBIC and padding_mode == Padding.BORDER
        points = m.with_gradient(nearer, (points, lambda g, _: g)) if cancels else nearer
    # The grid lists the last dim first.
    dims = [GridAxis(size, padding_mode, align_corners) for size in reversed(input.shape[2:])]
    # A point is lost if it is not finite, or so far out that rounding picks among its reflections.
    rounding = np.stack(
        [dim.rounding(points.value[..., i], grid.dtype) for i, dim in enumerate(dims)]
    )
    lost = ~(resampling.SLACK_ROUNDINGS * rounding < 0.25).all(0)
    steep = _slopes_may_overflow(input) & (mode != Sampling.NEAREST)
    points = m.undefined_gradient(points, lost[..., None] | steep[:, None, None])
    points = m.where(lost[..., None], 0, points)
    axes = [dim.coordinates(points[..., i], mode) for i, dim in enumerate(dims)][::-1]
    input = m.undefined_gradient(input, lost.any(1).reshape(shape[0], *(1,) * (input.ndim - 1)))

    if mode == Sampling.NEAREST:
        values, undefined = _nearest(input, axes)
    else:
        values, undefined = resampling.resample(
            input, axes, CUBIC if mode == Sampling.BICUBIC else LINEAR
        )
    undefined = (undefined | lost[:, None]).reshape(shape)
    return Output(values.reshape(*shape), EXACT if mode == Sampling.NEAREST else None, undefined)
