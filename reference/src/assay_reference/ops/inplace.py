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
from assay_reference.catalogue.parameters import Flag, Updated
from assay_reference.catalogue.traits import ARITHMETIC, ELEMENTWISE, POINTWISE, SCALAR, twin_of
from assay_reference.catalogue.values import NON_ZERO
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


@op(
    ulp(1),
    gradient_domain="everywhere",
    allowance=CONVERSION_ALLOWANCE,
    signed_zeros=True,
    traits=ARITHMETIC | twin_of("add"),
    generator="update",
)
def add_(t: Updated, other: Tensor) -> Result:
    """t += other, broadcast to t; the result type must cast to that of t."""
    return _update(operator.add, t, other)


@op(
    ulp(1),
    gradient_domain="everywhere",
    allowance=CONVERSION_ALLOWANCE,
    signed_zeros=True,
    traits=ARITHMETIC | twin_of("sub"),
    generator="update",
)
def sub_(t: Updated, other: Tensor) -> Result:
    """t -= other, broadcast to t; the result type must cast to that of t."""
    return _update(operator.sub, t, other)


@op(
    ulp(1),
    gradient_domain="elementwise",
    allowance=CONVERSION_ALLOWANCE,
    signed_zeros=True,
    traits=ARITHMETIC | twin_of("mul"),
    generator="update",
)
def mul_(t: Updated, other: Tensor) -> Result:
    """t *= other, broadcast to t; the result type must cast to that of t."""
    return _update(operator.mul, t, other)


@op(
    ulp(2),
    gradient_domain="elementwise",
    allowance=CONVERSION_ALLOWANCE,
    signed_zeros=True,
    dtypes="float",
    traits=ARITHMETIC | twin_of("div"),
    generator="update",
)
def div_(t: Updated, other: Tensor) -> Result:
    """t /= other, broadcast to t; true division, float t only."""
    m.same_float_dtype(t)
    return _update(divide, t, other)


@op(
    ulp(1),
    gradient_domain="everywhere",
    allowance=SCALAR_ALLOWANCE,
    signed_zeros=True,
    dtypes="float",
    traits=ELEMENTWISE | SCALAR | twin_of("add_scalar"),
)
def add_scalar_(t: Updated, scalar: float) -> Result:
    """t += scalar; an error for integer t, as the scalar is a double."""
    return _update_by_scalar(operator.add, t, scalar)


@op(
    ulp(1),
    gradient_domain="elementwise",
    allowance=SCALAR_ALLOWANCE,
    signed_zeros=True,
    dtypes="float",
    traits=ELEMENTWISE | SCALAR | twin_of("mul_scalar"),
)
def mul_scalar_(t: Updated, scalar: float) -> Result:
    """t *= scalar; an error for integer t, as the scalar is a double."""
    return _update_by_scalar(operator.mul, t, scalar)


@op(
    ulp(2),
    gradient_domain="elementwise",
    allowance=SCALAR_ALLOWANCE,
    signed_zeros=True,
    dtypes="float",
    traits=ELEMENTWISE | SCALAR | twin_of("div_scalar"),
    values={"scalar": NON_ZERO},
)
def div_scalar_(t: Updated, scalar: float) -> Result:
    """t /= scalar; an error for integer t, as the scalar is a double."""
    return _update_by_scalar(operator.truediv, t, scalar)


@op(EXACT, signed_zeros=True, gradients="", traits=POINTWISE | twin_of("zeros_like"))
def zero_(t: Updated) -> Result:
    """Tensor.zero_."""
    return {"t": m.zeros(t.shape, t.dtype)}


def _cast(source: Tensor, like: Tensor) -> Output:
    dtype = like.dtype
    source = source.broadcast_to(like.shape)
    result = source.to(dtype)
    if not dtype.is_float:
        return Output(result, undefined=~dtype.in_integer_range(np.trunc(exact_values(source))))
    return Output(result)


@op(
    EXACT,
    signed_zeros=True,
    gradients="",
    traits=ELEMENTWISE | SCALAR | twin_of("full_like"),
    generator="fill",
)
def fill_(t: Updated, value: float) -> Result:
    """Tensor.fill_; value is cast to the dtype of t."""
    return {"t": element(value, t.dtype).broadcast_to(t.shape)}


@op(
    EXACT,
    gradient_domain="everywhere",
    signed_zeros=True,
    traits=ARITHMETIC | twin_of("to_dtype", t="src", dtype="dst"),
    generator="copy",
)
def copy_(dst: Updated, src: Tensor, non_blocking: Flag) -> Result:
    """Tensor.copy_: broadcasts, casts and crosses devices."""
    return {"dst": _cast(src, dst)}
