"""What the range of a kernel's accumulator does to intermediates that it may form in any order."""

import numpy as np
from numpy.typing import ArrayLike

from assay_reference import maths as m
from assay_reference.maths import Array, Tensor
from assay_reference.noise import accumulator_type


def unjudged(t: Tensor, mask: ArrayLike) -> Tensor:
    """t, but the masked finite elements, and all that is computed from them, get no bound."""
    return m.widen(t, np.where(mask, np.nan, 0)) if np.any(mask) else t


def overflows(t: Tensor, reach: Array) -> Array:
    """Where an intermediate of t as large as `reach` may not fit the accumulator."""
    accumulator = accumulator_type(t.dtype)
    return np.asarray(reach > accumulator.largest * (1 - 8 * accumulator.eps))


def unless_overflowing(t: Tensor, reach: Array) -> Tensor:
    return unjudged(t, overflows(t, reach))


def beyond_f64(values: Array) -> Array:
    """Where an intermediate fits no dtype that a kernel could hold it in."""
    return np.asarray(np.isfinite(values) & (np.abs(values) > m.F64.largest))


def underflow_error(t: Tensor) -> float:
    """The absolute error of an intermediate of t that is subnormal in the accumulator."""
    return accumulator_type(t.dtype).subnormal_step


def may_underflow(t: Tensor) -> Tensor:
    """As `maths.may_underflow`, for a kernel that holds halves in f32."""
    return m.widen(t, np.minimum(np.abs(t.value), underflow_error(t)))


def gradient_may_underflow(t: Tensor) -> Tensor:
    """t, whose gradient a kernel stores, and a later step may scale up again."""

    def stored(g: Tensor, _: Tensor) -> Tensor:
        is_subnormal = (g.value != 0) & (
            np.abs(g.value) < accumulator_type(g.dtype).smallest_normal
        )
        return may_underflow(g) if is_subnormal.any() else g

    return m.with_gradient(t, (t, stored)) if t.tracked else t


def gradient_in_one_sum(t: Tensor, terms: int) -> Tensor:
    """t, whose gradient a kernel may add up in one run of `terms`, not in several."""
    if not t.tracked:
        return t
    relative = accumulator_type(t.dtype).eps * np.sqrt(terms)
    return m.with_gradient(t, (t, lambda g, _: m.widen(g, relative * np.abs(g.value))))
