"""Copies and casts."""

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.parameters import DTypeCode
from assay_reference.catalogue.traits import ELEMENTWISE, MAY_ALIAS, SCALAR
from assay_reference.declare import Output, moves
from assay_reference.maths import Array, DType, Tensor, require


def cast_is_undefined(t: Tensor, dtype: DType) -> Array:
    """Marks the floats, NaN among them, whose whole part an integer dtype cannot hold."""
    if dtype.is_float or not t.dtype.is_float:
        return np.zeros(t.shape, bool)
    return np.asarray(~dtype.in_integer_range(np.trunc(t.value)))


@moves(traits=SCALAR)
def deep_clone(t: Tensor) -> Tensor:
    """Tensor.clone: own storage, stays in the autograd graph."""
    return t


@moves(traits=ELEMENTWISE | SCALAR | MAY_ALIAS, generator="to_dtype")
def to_dtype(t: Tensor, dtype: DTypeCode) -> Output:
    """Tensor.to(dtype); float to int truncates; same dtype returns the input itself."""
    target = m.dtype_from_code(dtype)
    return Output(t.to(target), undefined=cast_is_undefined(t, target))


@moves(traits=SCALAR | MAY_ALIAS)
def contiguous(t: Tensor) -> Tensor:
    """Tensor.contiguous(); returns the input itself if already so."""
    return t


@moves(traits=SCALAR | MAY_ALIAS, shapes="images channels height width")
def to_channels_last(t: Tensor) -> Tensor:
    """to(memory_format=channels_last); rank 4 only; same logical values."""
    require(t.ndim == 4, f"expected a tensor of rank 4 but received {t.shape}")
    return t
