"""Copies and casts."""

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.parameters import DTypeCode
from assay_reference.catalogue.traits import CASTS, ELEMENTWISE, MAY_ALIAS, SCALAR
from assay_reference.declare import Output, moves
from assay_reference.maths import Array, DType, Tensor, require

copies = moves.like(dtypes="any", traits=SCALAR)


def cast_is_undefined(t: Tensor, dtype: DType) -> Array:
    """Marks the floats, NaN among them, whose whole part an integer dtype cannot hold, and what
    overflows a dtype without infinities: a cast may give NaN for that, or saturate."""
    if not dtype.has_infinity:
        return np.asarray(np.isnan(dtype.round(t.value)) & ~np.isnan(t.value))
    if dtype.is_float or dtype is m.BOOL or not t.dtype.is_float:
        return np.zeros(t.shape, bool)
    return np.asarray(~dtype.in_integer_range(np.trunc(t.value)))


@copies()
def deep_clone(t: Tensor) -> Tensor:
    """Tensor.clone: own storage, stays in the autograd graph."""
    return t


@copies(traits=ELEMENTWISE | MAY_ALIAS | CASTS, generator="to_dtype")
def to_dtype(t: Tensor, dtype: DTypeCode) -> Output:
    """Tensor.to(dtype); float to int truncates; same dtype returns the input itself."""
    target = m.dtype_from_code(dtype)
    return Output(t.to(target), undefined=cast_is_undefined(t, target))


@copies(traits=MAY_ALIAS)
def contiguous(t: Tensor) -> Tensor:
    """Tensor.contiguous(); returns the input itself if already so."""
    return t


@copies(traits=MAY_ALIAS, shapes="images channels height width")
def to_channels_last(t: Tensor) -> Tensor:
    """to(memory_format=channels_last); rank 4 only; same logical values."""
    require(t.ndim == 4, f"expected a tensor of rank 4 but received {t.shape}")
    return t
