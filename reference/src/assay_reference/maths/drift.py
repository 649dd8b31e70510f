"""The error of adding many equal terms in a row, which all round the same way.

It grows with their number and not with its root, so it outgrows the noise of `sum`. Image kernels
do add in a row, along taps, channels and pixels.
"""

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.dtypes import Array
from assay_reference.maths.gradients import widen, with_gradient
from assay_reference.maths.movement import take
from assay_reference.noise import accumulator_type
from assay_reference.tensor import Operand, Tensor

ALLOWANCE = "thousands of equal terms added in a row all round the same way"
# n terms lose at most n eps / 4 of their sum, and a bound is 16 times the spread.
TERMS_PER_ROUNDING = 64
# Up to here the root of the number of terms is the larger.
MOST_TERMS_WITHOUT_DRIFT = TERMS_PER_ROUNDING**2


def drifting(total: Tensor, terms: ArrayLike) -> Tensor:
    count = np.asarray(terms)
    if count.max(initial=0) <= MOST_TERMS_WITHOUT_DRIFT:
        return total
    share = count / TERMS_PER_ROUNDING * accumulator_type(total.dtype).eps
    return widen(total, np.abs(total.value) * share)


def drifting_gradient(t: Tensor, terms: ArrayLike) -> Tensor:
    """t, whose gradient is a sum of this many terms."""
    return with_gradient(t, (t, lambda g, _: drifting(g, terms)))


def take_drifting(t: Tensor, index: Array, fill: Operand = 0) -> Tensor:
    """`take`, where one element may be taken thousands of times."""
    if t.tracked and index.size > MOST_TERMS_WITHOUT_DRIFT:
        t = drifting_gradient(t, np.bincount(index[index >= 0], minlength=t.size).reshape(t.shape))
    return take(t, index, fill)
