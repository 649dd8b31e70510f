"""Arithmetic, filling and copying into an existing tensor."""

import operator
from collections.abc import Callable

import numpy as np

from assay_reference import arithmetic
from assay_reference import maths as m
from assay_reference.catalogue.parameters import Flag, Updated
from assay_reference.catalogue.traits import ARITHMETIC, ELEMENTWISE, POINTWISE, SCALAR, twin_of
from assay_reference.catalogue.values import NON_ZERO
from assay_reference.declare import EXACT, Output, Result, moves, op, ulp
from assay_reference.maths import Tensor
from assay_reference.ops.create import element

by_tensor = arithmetic.of_tensors.like(generator="update")
by_scalar = arithmetic.of_scalar.like(dtypes="float")
fills = op.like(EXACT, signed_zeros=True, gradients="")


def _update(function: Callable[[Tensor, Tensor], Tensor], t: Tensor, other: Tensor) -> Result:
    arithmetic.require_source("other", other, t)
    return {"t": arithmetic.stored_as(arithmetic.in_promoted_dtype(function, t, other), t.dtype)}


def _update_by_scalar(
    function: Callable[[Tensor, float], Tensor], t: Tensor, scalar: float
) -> Result:
    m.same_float_dtype(t)
    return {"t": arithmetic.with_scalar(function, t, scalar)}


@by_tensor(ulp(1), gradient_domain="everywhere", traits=twin_of("add"))
def add_(t: Updated, other: Tensor) -> Result:
    """t += other, broadcast to t; the result type must cast to that of t."""
    return _update(operator.add, t, other)


@by_tensor(ulp(1), gradient_domain="everywhere", traits=twin_of("sub"))
def sub_(t: Updated, other: Tensor) -> Result:
    """t -= other, broadcast to t; the result type must cast to that of t."""
    return _update(operator.sub, t, other)


@by_tensor(ulp(1), traits=twin_of("mul"))
def mul_(t: Updated, other: Tensor) -> Result:
    """t *= other, broadcast to t; the result type must cast to that of t."""
    return _update(operator.mul, t, other)


@by_tensor(ulp(2), dtypes="float", traits=twin_of("div"))
def div_(t: Updated, other: Tensor) -> Result:
    """t /= other, broadcast to t; true division, float t only."""
    m.same_float_dtype(t)
    return _update(arithmetic.divide, t, other)


@by_scalar(ulp(1), gradient_domain="everywhere", traits=twin_of("add_scalar"))
def add_scalar_(t: Updated, scalar: float) -> Result:
    """t += scalar; an error for integer t, as the scalar is a double."""
    return _update_by_scalar(operator.add, t, scalar)


@by_scalar(ulp(1), traits=twin_of("mul_scalar"))
def mul_scalar_(t: Updated, scalar: float) -> Result:
    """t *= scalar; an error for integer t, as the scalar is a double."""
    return _update_by_scalar(operator.mul, t, scalar)


@by_scalar(ulp(2), traits=twin_of("div_scalar"), values={"scalar": NON_ZERO})
def div_scalar_(t: Updated, scalar: float) -> Result:
    """t /= scalar; an error for integer t, as the scalar is a double."""
    return _update_by_scalar(operator.truediv, t, scalar)


@fills(traits=POINTWISE | twin_of("zeros_like"))
def zero_(t: Updated) -> Result:
    """Tensor.zero_."""
    return {"t": m.zeros(t.shape, t.dtype)}


def _cast(source: Tensor, like: Tensor) -> Output:
    dtype = like.dtype
    source = source.broadcast_to(like.shape)
    result = source.to(dtype)
    if not dtype.is_float:
        return Output(
            result, undefined=~dtype.in_integer_range(np.trunc(arithmetic.exact_values(source)))
        )
    return Output(result)


@fills(traits=ELEMENTWISE | SCALAR | twin_of("full_like"), generator="fill")
def fill_(t: Updated, value: float) -> Result:
    """Tensor.fill_; value is cast to the dtype of t."""
    return {"t": element(value, t.dtype).broadcast_to(t.shape)}


@moves(traits=ARITHMETIC | twin_of("to_dtype", t="src", dtype="dst"), generator="copy")
def copy_(dst: Updated, src: Tensor, non_blocking: Flag) -> Result:
    """Tensor.copy_: broadcasts, casts and crosses devices."""
    return {"dst": _cast(src, dst)}
