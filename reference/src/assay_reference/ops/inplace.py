"""Arithmetic, filling and copying into an existing tensor."""

import operator
from collections.abc import Callable

from assay_reference import arithmetic
from assay_reference import maths as m
from assay_reference.catalogue.parameters import Flag, Updated
from assay_reference.catalogue.traits import (
    ARITHMETIC,
    ELEMENTWISE,
    MULTIPLIES,
    POINTWISE,
    SCALAR,
    twin_of,
)
from assay_reference.catalogue.values import NON_ZERO
from assay_reference.declare import ACCUMULATED, EXACT, Output, Result, moves, op, ulp
from assay_reference.maths import Tensor
from assay_reference.ops import binary, linalg
from assay_reference.ops.create import element
from assay_reference.ops.tensor import cast_is_undefined

by_tensor = arithmetic.of_tensors.like(dtypes="numeric", generator="update")
by_scalar = arithmetic.of_scalar.like(dtypes="float")
fills = op.like(EXACT, dtypes="logical", signed_zeros=True, gradients="")
into = op.like(dtypes="float", gradients="")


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
    source = source.broadcast_to(like.shape)
    undefined = cast_is_undefined(source, like.dtype)
    if not (like.dtype.is_float or source.dtype.is_float or like.dtype is m.BOOL):
        undefined = ~like.dtype.in_integer_range(source.value)
    return Output(source.to(like.dtype), undefined=undefined)


@fills(traits=ELEMENTWISE | SCALAR | twin_of("full_like"), generator="fill")
def fill_(t: Updated, value: float) -> Result:
    """Tensor.fill_; value is cast to the dtype of t."""
    return {"t": element(value, t.dtype).broadcast_to(t.shape)}


@moves(
    dtypes="any", traits=ARITHMETIC | twin_of("to_dtype", t="src", dtype="dst"), generator="copy"
)
def copy_(dst: Updated, src: Tensor, non_blocking: Flag) -> Result:
    """Tensor.copy_: broadcasts, casts and crosses devices."""
    return {"dst": _cast(src, dst)}


def _written_to(out: Tensor, result: Output, *operands: Tensor) -> Result:
    m.same_float_dtype(out, *operands)
    m.require_shape("out", out, result.tensor.shape)
    return {"out": result}


@into(ulp(1), signed_zeros=True, traits=ELEMENTWISE, generator="pointwise_into")
def add_out(out: Updated, a: Tensor, b: Tensor) -> Result:
    """torch.add(a, b, out=out); out has the result's shape, and all have one dtype."""
    return _written_to(out, binary.add(a, b), a, b)


@into(ulp(4), signed_zeros=True, traits=ELEMENTWISE, generator="pointwise_into")
def atan2_out(out: Updated, a: Tensor, b: Tensor) -> Result:
    """torch.atan2(a, b, out=out); out has the result's shape, and all have one dtype."""
    return _written_to(out, binary.atan2(a, b), a, b)


@into(ACCUMULATED, loose_infinities=True, traits=MULTIPLIES, generator="product_into")
def mm_out(out: Updated, a: Tensor, b: Tensor) -> Result:
    """torch.mm(a, b, out=out), of two matrices; out has the result's shape."""
    m.require(a.ndim == 2 and b.ndim == 2, "expected a and b of two dims")
    return _written_to(out, Output(linalg.matmul(a, b)), a, b)
