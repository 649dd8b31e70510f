"""The error of taking many equal terms in a row, which all round the same way.

It grows with their number and not with its root, so it outgrows the noise of `sum`. A rate is the
spread that one term adds, in eps of the accumulator. A bound is 16 times the spread.
"""

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.dtypes import Array, Shape
from assay_reference.maths.gradients import with_gradient
from assay_reference.maths.movement import add_at, take
from assay_reference.maths.spread import widen
from assay_reference.noise import current_noise
from assay_reference.tensor import Operand, Tensor

# Each step loses up to eps / 2. The bound grows by twice that, as a spread is only an estimate.
WORST_RATE = 1 / 16
# Image kernels add along taps, channels and pixels. n terms lose at most n eps / 4 of their sum.
IMAGE_RATE = 1 / 64
# A bound of n eps / 5.
INDEXED_RATE = 1 / 80
# Each small term may lose eps / 2 of a large value that the sum starts from.
START_RATE = 1 / 32

# Up to here the noise of `sum`, which grows with the root of the number of terms, is the larger.
MOST_TERMS_WITHOUT_DRIFT = 2**12
MOST_TERMS_ON_A_START = 2**10
MOST_INDEXED_TERMS = 2**17

IMAGE_ALLOWANCE = "thousands of equal terms added in a row all round the same way"
INDEXED_ALLOWANCE = (
    "an indexed sum adds its terms one by one, so the rounding errors of n equal terms do not "
    "cancel: they reach n eps / 8, which is allowed for from 2^12 terms and stops growing at 2^17; "
    "of a first term that dwarfs the others they reach n eps / 2, allowed for from 2^10 terms"
)


def relative_drift(terms: ArrayLike, rate: float) -> Array:
    return np.asarray(np.asarray(terms) * rate * current_noise().accumulator_eps)


def with_drift(t: Tensor, terms: ArrayLike, rate: float) -> Tensor:
    return widen(t, np.abs(t.value) * relative_drift(terms, rate))


def drifting(total: Tensor, terms: ArrayLike) -> Tensor:
    """An image kernel's sum of this many terms."""
    if np.max(terms, initial=0) <= MOST_TERMS_WITHOUT_DRIFT:
        return total
    return with_drift(total, terms, IMAGE_RATE)


def drifting_gradient(t: Tensor, terms: ArrayLike) -> Tensor:
    """t, whose gradient is an image kernel's sum of this many terms."""
    return with_gradient(t, (t, lambda g, _: drifting(g, terms)))


def _uses(index: Array, t: Tensor) -> Array:
    """How often the index names each element of t."""
    return np.bincount(index[index >= 0], minlength=t.size).reshape(t.shape)


def take_drifting(t: Tensor, index: Array, fill: Operand = 0) -> Tensor:
    """`take`, where one pixel may be taken thousands of times."""
    if t.tracked and index.size > MOST_TERMS_WITHOUT_DRIFT:
        t = drifting_gradient(t, _uses(index, t))
    return take(t, index, fill)


def add_at_drifting(t: Tensor, index: Array, shape: Shape, start: ArrayLike = 0) -> Tensor:
    """`add_at`, with the spread of INDEXED_ALLOWANCE. `start` is each sum's first term.

    The errors go by the partial sums, and that term is a part of all of them.
    """
    sums = add_at(t, index, shape)
    counts = np.minimum(_uses(index, sums), MOST_INDEXED_TERMS)
    if not sums.dtype.is_float or counts.max(initial=0) < MOST_TERMS_ON_A_START:
        return sums
    first = np.abs(np.nan_to_num(start, posinf=0, neginf=0))
    of_total = relative_drift(counts * (counts >= MOST_TERMS_WITHOUT_DRIFT), INDEXED_RATE)
    of_start = relative_drift(counts * (counts >= MOST_TERMS_ON_A_START), START_RATE)
    total = np.abs(np.nan_to_num(sums.value, posinf=0, neginf=0))
    return widen(sums, total * of_total + first * of_start)
