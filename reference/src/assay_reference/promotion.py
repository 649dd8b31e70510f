"""Elementwise ops on operands that the promoted dtype may not hold."""

from collections.abc import Callable

import numpy as np

from assay_reference.declare import Output
from assay_reference.dtypes import DType, promote_types
from assay_reference.tensor import Tensor, result_type

CONVERSION_ALLOWANCE = (
    "an operand that the promoted dtype cannot hold may be rounded to it first, or used as it is"
)


def _may_round(operand: Tensor, dtype: DType) -> bool:
    return not operand.dtype.is_float or promote_types(operand.dtype, dtype) is not dtype


def promoted(
    function: Callable[..., Tensor], *operands: Tensor, dtype: DType | None = None
) -> Output:
    """Applies the function in the promoted dtype, with the floor of CONVERSION_ALLOWANCE."""
    dtype = dtype or result_type(*operands)
    result = function(*(operand.typed(dtype) for operand in operands))
    if not dtype.is_float or not any(_may_round(operand, dtype) for operand in operands):
        return Output(result)
    exact = result.value
    converted = function(*(operand.detach().to(dtype) for operand in operands)).value
    agree = (converted == exact) | (np.isnan(converted) & np.isnan(exact))
    difference = np.where(agree, 0, np.abs(converted - exact))
    return Output(result, floor=difference, undefined=~np.isfinite(difference))
