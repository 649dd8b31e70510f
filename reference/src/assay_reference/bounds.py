"""From noisy runs to a spread, and from a spread to the bound that the judge receives."""

import numpy as np

from assay_reference.case import Message
from assay_reference.declare import Accuracy
from assay_reference.dtypes import F32, F64, Array, DType, Shape
from assay_reference.noise import accumulator_type, rounding_noise, step_type
from assay_reference.tensor import Tensor

SPREAD_FACTOR = 16
HALF_SPREAD_FACTOR = 8
# For a result that is computed in one type and then stored in another.
STORAGE_ULPS = 2


def replaced(values: Array, mask: Array, replacement: float) -> Array:
    """`np.where` for a mask that is seldom set."""
    return np.where(mask, replacement, values) if np.count_nonzero(mask) else values


class Spread:
    """The RMS deviation of noisy runs from the clean one, gathered batch by batch."""

    def __init__(self, tensor: Tensor) -> None:
        # Deviations are squared in these units, so that they neither overflow nor vanish.
        self._unit = np.maximum(np.abs(tensor.value), tensor.dtype.smallest_normal)
        self._squares: Array | float = 0.0
        self._count: Array | int = 0

    def add(self, tensor: Tensor) -> None:
        noisy = tensor.runs[1:] if len(tensor.runs) > 1 else tensor.runs
        deviation = noisy - tensor.value
        deviation /= self._unit
        total = np.einsum("i...,i...->...", deviation, deviation)
        if np.isfinite(total).all():
            self._squares = self._squares + total
            self._count = self._count + len(deviation)
        else:
            in_domain = np.isfinite(deviation)
            squares = np.square(deviation, out=deviation)
            self._squares = self._squares + squares.sum(0, where=in_domain)
            self._count = self._count + in_domain.sum(0)

    def rms(self) -> Array:
        """Infinite where every noisy run left the domain."""
        rms = np.sqrt(self._squares / self._count) * self._unit
        return replaced(rms, np.asarray(self._count == 0), np.inf)


def noise_type(accuracy: Accuracy, computed_in: DType) -> DType | None:
    """The dtype whose rounding the noise stands for, if this class needs noise."""
    if accuracy.kind != "exact" and step_type():
        return step_type()
    if accuracy.kind == "derived":
        return computed_in
    return accumulator_type(computed_in) if accuracy.kind == "accumulated" else None


def spread_bound(tensor: Tensor, spread: Array, noise: DType) -> Array:
    relative = rounding_noise(noise) * np.abs(tensor.value)
    if noise.is_half:
        bound = HALF_SPREAD_FACTOR * (spread + relative + noise.subnormal_step / 2)
        # Halves are computed in f32, whose subnormal range bf16 shares.
        bound = bound + SPREAD_FACTOR * F32.smallest_normal
    else:
        bound = SPREAD_FACTOR * (spread + relative + noise.smallest_normal)
    if tensor.dtype is not noise:
        bound = bound + STORAGE_ULPS * tensor.dtype.ulp(tensor.value)
    return np.asarray(bound)


def sound_spread(tensor: Tensor, spread: Array, noise: DType) -> Array:
    """The size of a sound kernel's error. Like the bound, it allows for one rounding too many."""
    coarser = max(tensor.dtype, noise, key=rounding_noise)
    return np.maximum(spread, rounding_noise(coarser) * np.abs(tensor.value))


def encode_spread(spread: Array, dtype: DType, shape: Shape) -> Message:
    """In the type of the bound."""
    return encode(np.broadcast_to(spread, shape), F64 if dtype is F64 else F32)


def encode(values: Array, dtype: DType) -> Message:
    return {"dtype": dtype.name, "data": dtype.to_bytes(values)}


def encode_exact(want: Array, dtype: DType, undefined: Array, shape: Shape) -> Message:
    message = {"want": encode(want, dtype)}
    if np.count_nonzero(undefined) and 0 not in shape:
        bound = np.where(np.broadcast_to(undefined, shape), np.inf, 0)
        message["bound"] = encode(bound, F64 if dtype is F64 else F32)
    return message


def _rounded_up(bound: Array, dtype: DType) -> Array:
    """No bound is negative, so the next larger number has the next larger bits."""
    narrow = np.asarray(bound, dtype.storage)
    bits = narrow.view(f"i{dtype.size}") + (narrow < bound)
    return np.asarray(bits).view(dtype.storage)


def encode_bound(bound: Array, dtype: DType) -> Message:
    """For an output of that dtype."""
    bound_type = F64 if dtype is F64 else F32
    return encode(_rounded_up(bound, bound_type), bound_type)


def encode_inexact(
    want: Array, bound: Array, dtype: DType, undefined: Array, any_non_finite: bool
) -> Message:
    """With `any_non_finite`, infinities and NaN in `want` may stand for one another."""
    want_type = F32 if dtype.is_half else F64
    size = np.abs(want)
    in_range = np.count_nonzero(size <= dtype.largest) == want.size
    clipped = want if in_range else np.clip(want, -want_type.largest, want_type.largest)
    stored = np.asarray(clipped, want_type.storage)
    total = bound if stored.dtype == want.dtype else bound + np.abs(stored - clipped)
    total = replaced(total, np.isnan(bound), np.inf)
    if not in_range:
        finite = np.isfinite(want)
        overflows = (size - bound) / dtype.largest > 1 + dtype.eps
        stored = np.where(finite & ~overflows, stored, want * np.inf)
        total = np.where(finite, np.where(overflows, 0, total), np.nan if any_non_finite else 0)
    total = replaced(total, undefined, np.inf)
    return {"want": encode(stored, want_type), "bound": encode_bound(total, dtype)}
