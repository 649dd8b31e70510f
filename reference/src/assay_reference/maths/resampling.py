"""Reading an image between its pixels. Pixel i of a dim has the coordinate i."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod

import numpy as np

from assay_reference.dtypes import Array, DType
from assay_reference.maths.drift import take_drifting
from assay_reference.maths.spread import widen
from assay_reference.maths.sums import sum
from assay_reference.maths.windows import OUTSIDE
from assay_reference.noise import accumulator_type
from assay_reference.tensor import Tensor, elementwise

# A kernel's coordinate is taken to be within this many roundings of the true one.
SLACK_ROUNDINGS = 8
# The slope of Keys' cubic at distance 1.
KEYS_SLOPE = -0.75


def _tent(distance: Array) -> Array:
    return np.asarray(np.maximum(1 - np.abs(distance), 0))


def _tent_slope(distance: Array) -> Array:
    return np.asarray(np.where(np.abs(distance) < 1, -np.sign(distance), 0))


def _keys(distance: Array) -> Array:
    d = np.minimum(np.abs(distance), 2)
    near = (d - 1) * ((KEYS_SLOPE + 2) * d * d - d - 1)
    return np.asarray(np.where(d <= 1, near, KEYS_SLOPE * (d - 1) * (d - 2) ** 2))


def _keys_slope(distance: Array) -> Array:
    d = np.minimum(np.abs(distance), 2)
    near = d * (3 * (KEYS_SLOPE + 2) * d - 2 * (KEYS_SLOPE + 3))
    return np.asarray(
        np.sign(distance) * np.where(d <= 1, near, KEYS_SLOPE * (d - 2) * (3 * d - 4))
    )


@dataclass(frozen=True)
class Filter:
    """A pixel's weight by its distance, which is zero from `radius` on."""

    radius: float
    weight: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    # The absolute error of evaluating either, in roundings of 1: a polynomial's terms cancel.
    roundings: float
    # The same past a distance of 1, where Horner's rule errs by up to 10 eps in the cubic.
    outer_roundings: float
    # A bound on the sum of the weights' magnitudes over all dims.
    gain: float


LINEAR = Filter(1, _tent, _tent_slope, roundings=0.25, outer_roundings=0.25, gain=1.0001)
CUBIC = Filter(2, _keys, _keys_slope, roundings=2, outer_roundings=4, gain=2)


@dataclass(frozen=True)
class Coordinates:
    """Where each point lies along one dim, as [batch or 1, point]."""

    at: Tensor
    # The size of one rounding in computing them.
    rounding: Array
    # Maps whole coordinates to pixels, or to OUTSIDE.
    pixel: Callable[[Array], Array]

    @property
    def slack(self) -> Array:
        return SLACK_ROUNDINGS * self.rounding

    def within(self, radius: float) -> tuple[Array, Array]:
        """Whole coordinates [batch, tap, point], and which of them a kernel may find in reach."""
        # A run that strays further finds no tap, and so differs by the whole value.
        reach = radius + np.minimum(self.slack, 1)
        first = np.ceil(self.at.value - reach)[:, None]
        last = np.floor(self.at.value + reach)[:, None]
        taps = first + np.arange(int((last - first).max(initial=0)) + 1)[:, None]
        return taps, taps <= last


def coordinate_eps(dtype: DType) -> float:
    """Coordinates need at least f32: bf16 cannot even count 257 pixels."""
    return accumulator_type(dtype).eps


def stencil_positions(images: Tensor, pixels: Sequence[Array]) -> Array:
    """Positions [batch, channel, tap, point] in `images`, from [batch, tap, point] for each dim."""
    table: Array = np.zeros((1, 1, 1), np.int64)
    for along, size in zip(pixels, images.shape[2:], strict=True):
        earlier, later = table[:, :, None], along[:, None]
        table = np.where((earlier == OUTSIDE) | (later == OUTSIDE), OUTSIDE, earlier * size + later)
        table = table.reshape(len(table), table.shape[1] * table.shape[2], table.shape[3])
    starts = np.arange(prod(images.shape[:2])).reshape(*images.shape[:2], 1, 1)
    starts = starts * prod(images.shape[2:])
    return np.where(table[:, None] == OUTSIDE, OUTSIDE, starts + table[:, None])


def _weights(at: Tensor, taps: Array, reached: Array, filter: Filter) -> Tensor:
    at = at[:, None]
    roundings = np.where(np.abs(at.value - taps) > 1, filter.outer_roundings, filter.roundings)
    error = reached * roundings * coordinate_eps(at.dtype)

    def gradient(g: Tensor, _: Tensor) -> Tensor:
        return g * widen(Tensor(filter.slope(at.runs - taps), at.dtype), error)

    return widen(elementwise(lambda runs: filter.weight(runs - taps), (at, gradient)), error)


def _outer(earlier: Tensor, later: Tensor) -> Tensor:
    product = earlier[:, :, None] * later[:, None]
    batch, first, second, points = product.shape
    return product.reshape(batch, first * second, points)


def resample(images: Tensor, axes: Sequence[Coordinates], filter: Filter) -> tuple[Tensor, Array]:
    """The values [batch, channel, point], and which of them depend on the algorithm.

    Those have a pixel that is not finite under a weight that may be zero, or so large a pixel
    that a partial sum may overflow.
    """
    pixels, weights = [], []
    faint: Array = np.zeros((1, 1, 1), bool)
    for axis in axes:
        taps, reached = axis.within(filter.radius)
        pixels.append(np.where(reached, axis.pixel(taps), OUTSIDE))
        weights.append(_weights(axis.at, taps, reached, filter))
        faint = faint[:, :, None] | (np.abs(weights[-1].value) <= axis.slack[:, None])[:, None]
        faint = faint.reshape(len(faint), faint.shape[1] * faint.shape[2], faint.shape[3])
    values = take_drifting(images, stencil_positions(images, pixels))
    result = sum(values * reduce(_outer, weights)[:, None], 2)

    finite = np.isfinite(values.value)
    huge = np.abs(values.value) > accumulator_type(images.dtype).largest / filter.gain
    return result, np.asarray(np.where(finite, huge, faint[:, None]).any(2))
