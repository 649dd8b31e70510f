"""Adjusts the noise where a sound kernel's error is not that of the formula."""

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.maths.dims import Dims, normalize_dims
from assay_reference.noise import current_noise
from assay_reference.tensor import Tensor, unchanged


def widen(t: Tensor, spread: ArrayLike) -> Tensor:
    """Adds absolute noise, for a step in which a sound kernel loses more than the formula does."""
    return Tensor(current_noise().add(t.runs, np.asarray(spread)), t.dtype, [(t, unchanged)])


def may_underflow(t: Tensor) -> Tensor:
    """Adds the error of storing an intermediate that is subnormal in its dtype."""
    # Halved in the working type, because half of f64's step is no double.
    return widen(t, np.minimum(2 * np.abs(t.value), t.dtype.subnormal_step) / 2)


def share_spread(t: Tensor, dims: Dims) -> Tensor:
    """Raises each element's spread to at least the RMS spread of its row along `dims`."""
    if len(t.runs) == 1 or t.size == 0:
        return t
    variance = np.square(t.runs[1:] - t.value).mean(0)
    row_variance = variance.mean(normalize_dims(dims, t.ndim), keepdims=True)
    return widen(t, np.sqrt(np.maximum(row_variance - variance, 0)))


def as_given(t: Tensor) -> Tensor:
    """An input without its noise, where that noise alone would leave large values unjudged."""
    return t.moved(t.runs[:1], unchanged)
