"""Arithmetic, filling and copying into an existing tensor."""

import operator
from collections.abc import Callable

import numpy as np

from assay_reference import maths as m
from assay_reference.arithmetic import (
    SCALAR_ALLOWANCE,
    divide,
    exact_values,
    in_promoted_dtype,
    require_source,
    stored_as,
    with_scalar,
)
from assay_reference.declare import EXACT, Output, Result, op, ulp
from assay_reference.maths import Tensor
from assay_reference.ops.create import element
from assay_reference.promotion import CONVERSION_ALLOWANCE


def _update(function: Callable[[Tensor, Tensor], Tensor], t: Tensor, other: Tensor) -> Result:
    require_source("other", other, t)
    return {"t": stored_as(in_promoted_dtype(function, t, other), t.dtype)}


def _update_by_scalar(
    function: Callable[[Tensor, float], Tensor], t: Tensor, scalar: float
) -> Result:
    m.same_float_dtype(t)
    return {"t": with_scalar(function, t, scalar)}


@op(ulp(1), gradient="everywhere", allowance=CONVERSION_ALLOWANCE, signed_zeros=True)
def add_(t: Tensor, other: Tensor) -> Result:
    return _update(operator.add, t, other)


@op(ulp(1), gradient="everywhere", allowance=CONVERSION_ALLOWANCE, signed_zeros=True)
def sub_(t: Tensor, other: Tensor) -> Result:
    return _update(operator.sub, t, other)


@op(ulp(1), gradient="elementwise", allowance=CONVERSION_ALLOWANCE, signed_zeros=True)
def mul_(t: Tensor, other: Tensor) -> Result:
    return _update(operator.mul, t, other)


@op(ulp(2), gradient="elementwise", allowance=CONVERSION_ALLOWANCE, signed_zeros=True)
def div_(t: Tensor, other: Tensor) -> Result:
    m.same_float_dtype(t)
    return _update(divide, t, other)


@op(ulp(1), gradient="everywhere", allowance=SCALAR_ALLOWANCE, signed_zeros=True)
def add_scalar_(t: Tensor, scalar: float) -> Result:
    return _update_by_scalar(operator.add, t, scalar)


@op(ulp(1), gradient="elementwise", allowance=SCALAR_ALLOWANCE, signed_zeros=True)
def mul_scalar_(t: Tensor, scalar: float) -> Result:
    return _update_by_scalar(operator.mul, t, scalar)


@op(ulp(2), gradient="elementwise", allowance=SCALAR_ALLOWANCE, signed_zeros=True)
def div_scalar_(t: Tensor, scalar: float) -> Result:
    return _update_by_scalar(operator.truediv, t, scalar)


@op(EXACT, signed_zeros=True)
def zero_(t: Tensor) -> Result:
    return {"t": m.zeros(t.shape, t.dtype)}


def _cast(source: Tensor, like: Tensor) -> Output:
    dtype = like.dtype
    source = source.broadcast_to(like.shape)
    result = source.to(dtype)
    if not dtype.is_float:
        return Output(result, undefined=~dtype.in_integer_range(np.trunc(exact_values(source))))
    return Output(result)


@op(EXACT, signed_zeros=True)
def fill_(t: Tensor, value: float) -> Result:
    return {"t": element(value, t.dtype).broadcast_to(t.shape)}


@op(EXACT, gradient="everywhere", signed_zeros=True)
def copy_(dst: Tensor, src: Tensor, non_blocking: int) -> Result:
    return {"dst": _cast(src, dst)}
