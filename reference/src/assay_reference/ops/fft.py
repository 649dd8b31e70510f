"""Discrete Fourier transforms. A complex number is a last dim of 2: its real and imaginary part."""

from collections.abc import Sequence
from enum import IntEnum
from math import log2, prod

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.bounds import SPREAD_FACTOR
from assay_reference.catalogue.parameters import Flag, Int32
from assay_reference.catalogue.traits import SUMS
from assay_reference.declare import ACCUMULATED, Output, op
from assay_reference.maths import Shape, Tensor, require
from assay_reference.noise import current_noise
from assay_reference.ops.shape import existing_axis

ALLOWANCE = "every element of a fast transform has an error of the size of the whole signal's"
# A smaller prime has a butterfly of its own, and for a larger one longer transforms cost less.
PLAIN_RADICES = range(17, 512)
# A plain sum of so many equal terms can drift by one eps.
TERMS_PER_EPS = 4

transform = op.like(ACCUMULATED, allowance=ALLOWANCE, dtypes="f32,f64", traits=SUMS)


class Scaling(IntEnum):
    """Which direction divides by the number of elements. ORTHO gives each its root."""

    BACKWARD = 0
    ORTHO = 1
    FORWARD = 2


def _axes(real_part: Tensor, dims: Sequence[int]) -> Shape:
    require(dims, "expected at least one dim")
    m.normalize_dims(dims, real_part.ndim)
    require(real_part.size, f"expected no empty dim but received {real_part.shape}")
    return tuple(existing_axis(real_part, dim) for dim in dims)


def _real_part(t: Tensor) -> Tensor:
    require(t.shape[-1:] == (2,), f"expected a last dim of 2 but received {t.shape}")
    return t[..., 0]


def _drift_of_passes(length: int) -> float:
    """By what factor the plain sums in a pass of a prime radix may raise the error of a peak."""
    rest, largest = length, 1
    for radix in range(2, PLAIN_RADICES.stop):
        while rest % radix == 0:
            rest, largest = rest // radix, radix
    return largest / TERMS_PER_EPS if largest in PLAIN_RADICES else 1


def _unscaled(t: Tensor, axes: Shape, *, inverse: bool) -> Tensor:
    """The sum of t[j] exp(-2 pi i j k / n) along each axis, or of its conjugate factor."""
    signal = t.runs[..., 0] + 1j * t.runs[..., 1]
    in_runs = [axis + 1 for axis in axes]
    sums = (
        np.fft.ifftn(signal, None, in_runs, "forward")
        if inverse
        else np.fft.fftn(signal, None, in_runs)
    )
    result = Tensor(
        np.stack([sums.real, sums.imag], -1),
        t.dtype,
        [(t, lambda g, _: _unscaled(g, axes, inverse=not inverse))],
    )
    whole = (*axes, t.ndim - 1)
    count = prod(t.shape[axis] for axis in axes)
    # Unless the length is a power of two, a transform may go through three longer ones.
    stages = (1 + log2(count)) * (1 if count.bit_count() == 1 else 3)
    spread_evenly = np.sqrt(stages * np.square(t.value).sum(whole, keepdims=True) / 8)
    # The rounding of a twiddle factor moves a share of the highest peak to a few other places.
    spurs = np.abs(result.value).max(whole, keepdims=True) / SPREAD_FACTOR
    spurs = spurs * max(_drift_of_passes(t.shape[axis]) for axis in axes)
    error = current_noise().accumulator_eps * (spread_evenly + spurs)
    reach = 4 * np.abs(t.value).sum(whole, keepdims=True)
    lost = stages * accumulator.underflow_error(t) * (reach > 0)
    return accumulator.unless_overflowing(m.widen(result, error + lost), reach)


def _transformed(t: Tensor, axes: Shape, mode: int, *, inverse: bool) -> Output:
    """An infinity or a NaN spreads as the algorithm has it, but the first element is a sum."""
    require(mode in list(Scaling), f"expected a mode from 0 to 2 but received {mode}")
    m.same_float_dtype(t)
    count = m.constant(prod(t.shape[axis] for axis in axes), t.dtype)
    result = _unscaled(t, axes, inverse=inverse)
    if mode == Scaling.ORTHO:
        result = result / m.sqrt(count)
    elif (mode == Scaling.BACKWARD) == inverse:
        result = result / count
    undefined = ~np.isfinite(t.value).all((*axes, t.ndim - 1), keepdims=True)
    undefined = np.broadcast_to(undefined, t.shape).copy()
    first = tuple(slice(1 if axis in axes else None) for axis in range(t.ndim))
    undefined[first] &= ~np.isnan(t.value).any(axes, keepdims=True)
    return Output(result, undefined=undefined)


@transform(generator="complex_signal")
def fft(t: Tensor, dims: list[int], inverse: Flag, mode: Int32) -> Output:
    """torch.fft.fftn or ifftn of [...,2], real and imaginary; dims count without that last one;
    mode is the norm: 0 backward, 1 ortho, 2 forward."""
    return _transformed(t, _axes(_real_part(t), dims), mode, inverse=bool(inverse))


@transform(generator="real_signal")
def rfft(t: Tensor, dims: list[int], mode: Int32) -> Output:
    """torch.fft.rfftn, as [...,2]; the last of dims keeps n/2 + 1 frequencies; mode as in fft."""
    axes = _axes(t, dims)
    whole = _transformed(m.stack([t, m.zeros(t.shape, t.dtype)], -1), axes, mode, inverse=False)
    kept = (*[slice(None)] * axes[-1], slice(t.shape[axes[-1]] // 2 + 1))
    return Output(whole.tensor[kept], undefined=np.asarray(whole.undefined)[kept])


@transform(generator="half_spectrum")
def irfft(t: Tensor, dims: list[int], n: int, mode: Int32) -> Output:
    """torch.fft.irfftn of [...,2]; the last of dims has n/2 + 1 frequencies and gets n elements;
    mode as in fft."""
    axes = _axes(_real_part(t), dims)
    last, given = axes[-1], t.shape[axes[-1]]
    require(
        n > 0 and given == n // 2 + 1, f"expected an n for {given} frequencies but received {n}"
    )
    # A frequency and its conjugate add up to twice its real part.
    frequency = np.arange(given).reshape(given, *(1,) * (t.ndim - 1 - last))
    doubled = m.where((frequency == 0) | (2 * frequency == n), t, t * 2)
    rest = m.zeros((*t.shape[:last], n - given, *t.shape[last + 1 :]), t.dtype)
    whole = _transformed(m.concat([doubled, rest], last), axes, mode, inverse=True)
    return Output(_real_part(whole.tensor), undefined=np.asarray(whole.undefined)[..., 0])
