"""Copies and casts."""

import numpy as np

from assay_reference import maths as m
from assay_reference.declare import Output, moves
from assay_reference.dtypes import Array, DType
from assay_reference.errors import require
from assay_reference.maths import Tensor


def cast_is_undefined(t: Tensor, dtype: DType) -> Array:
    """Marks the floats, NaN among them, whose whole part an integer dtype cannot hold."""
    if dtype.is_float or not t.dtype.is_float:
        return np.zeros(t.shape, bool)
    return np.asarray(~dtype.in_integer_range(np.trunc(t.value)))


@moves
def deep_clone(t: Tensor) -> Tensor:
    return t


@moves
def to_dtype(t: Tensor, dtype: int) -> Output:
    target = m.dtype_from_code(dtype)
    return Output(t.to(target), undefined=cast_is_undefined(t, target))


@moves
def contiguous(t: Tensor) -> Tensor:
    return t


@moves
def to_channels_last(t: Tensor) -> Tensor:
    require(t.ndim == 4, f"expected a tensor of rank 4 but received {t.shape}")
    return t
