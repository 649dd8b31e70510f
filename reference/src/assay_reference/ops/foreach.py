"""Ops on each entry of a list."""

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from assay_reference import arithmetic
from assay_reference import maths as m
from assay_reference.catalogue.parameters import Counted, Updated
from assay_reference.catalogue.traits import EXTREME, HUGE, LIMITS, LONG, OFFSET, SCALAR, twin_of
from assay_reference.declare import ACCUMULATED, EXACT, Output, Result, op, ulp
from assay_reference.maths import Tensor, require
from assay_reference.noise import accumulator_type
from assay_reference.promotion import CONVERSION_ALLOWANCE, promoted

each = op.like(gradients="", traits=EXTREME)
each_float = each.like(dtypes="float")
each_by_scalar = each_float.like(
    ulp(1), allowance=arithmetic.SCALAR_ALLOWANCE, signed_zeros=True, traits=SCALAR | LIMITS
)


def _floats(tensors: list[Tensor]) -> list[Tensor]:
    for t in tensors:
        m.same_float_dtype(t)
    return tensors


def _pairs(a: list[Tensor], b: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
    require(len(a) == len(b), f"expected lists of one length but received {len(a)} and {len(b)}")
    pairs = list(zip(a, b, strict=True))
    for index, (destination, source) in enumerate(pairs):
        arithmetic.require_source(f"b[{index}]", source, destination)
    return pairs


def _each_with_scalar(
    function: Callable[[Tensor, float], Tensor], tensors: list[Tensor], scalar: float
) -> Result:
    return {"tensors": [arithmetic.with_scalar(function, t, scalar) for t in _floats(tensors)]}


@each_by_scalar(traits=twin_of("add_scalar"), generator="each_entry")
def foreach_add_scalar_(tensors: list[Updated], scalar: float) -> Result:
    """each += scalar; float tensors only; an empty list does nothing."""
    return _each_with_scalar(operator.add, tensors, scalar)


@each_by_scalar(traits=twin_of("mul_scalar"), generator="each_entry")
def foreach_mul_scalar_(tensors: list[Updated], scalar: float) -> Result:
    """each *= scalar; float tensors only; an empty list does nothing."""
    return _each_with_scalar(operator.mul, tensors, scalar)


@op(EXACT, signed_zeros=True, gradients="", traits=twin_of("zeros_like"), generator="each_entry")
def foreach_zero_(tensors: list[Updated]) -> Result:
    """zero each; an empty list does nothing."""
    return {"tensors": [m.zeros(t.shape, t.dtype) for t in tensors]}


@each_float(ulp(1), signed_zeros=True, traits=LIMITS | twin_of("sqrt"), generator="roots")
def foreach_sqrt_(tensors: list[Updated]) -> Result:
    """square root of each; an empty list does nothing."""
    return {"tensors": [m.sqrt(t) for t in _floats(tensors)]}


def _add_scaled(a: Tensor, b: Tensor, alpha: float) -> Output:
    dtype = m.result_type(a, b)
    factor = arithmetic.factor_for(dtype, "alpha", alpha)
    output = arithmetic.stored_as(promoted(lambda x, y: x + factor * y, a, b), a.dtype)
    if not dtype.is_float:
        return output
    # As in any sum, a term that overflows may or may not meet the one that cancels it.
    limits = accumulator_type(dtype)
    term = np.abs(alpha * b.value)
    opposed = np.sign(a.value) * np.sign(alpha * b.value) < 0
    undefined = opposed & np.isfinite(term) & (term > limits.largest * (1 - 2 * limits.eps))
    if output.undefined is not None:
        undefined = undefined | np.asarray(output.undefined)
    return replace(output, undefined=undefined)


@each(
    ACCUMULATED,
    allowance=CONVERSION_ALLOWANCE,
    traits=SCALAR | LIMITS | twin_of("addcmul", t2=1, value="alpha"),
    generator="add_list",
)
def foreach_add_list_(a: Counted[Updated], b: Counted[Tensor], alpha: float) -> Result:
    """a[i] += alpha*b[i]; an empty list does nothing."""
    return {"a": [_add_scaled(x, y, alpha) for x, y in _pairs(a, b)]}


@each_float(
    ACCUMULATED,
    loose_infinities=True,
    traits=SCALAR | OFFSET | LIMITS | twin_of("lerp"),
    generator="lerp_lists",
)
def foreach_lerp_scalar_(a: Counted[Updated], b: Counted[Tensor], weight: float) -> Result:
    """a[i] += weight*(b[i]-a[i]); an empty list does nothing."""
    pairs = _pairs(a, b)
    for x, y in pairs:
        m.same_float_dtype(x, y)
    return {"a": [arithmetic.interpolate(x, y, m.scalar(weight)) for x, y in pairs]}


@each_float(
    ACCUMULATED,
    traits=LONG | HUGE | twin_of("norm_p_dim", flat=True, dim=0, keepdim=0),
    generator="norms",
    parameters="tensor[count] tensors, i32 count, f64 ord, out tensor[count] results",
    results="()",
)
def foreach_norm(tensors: list[Tensor], ord: float) -> Result:
    """0-d ord-norm of each flattened tensor, as new handles in an array of the caller; an empty
    list does nothing."""
    require(not np.isnan(ord), "expected ord to be a number but received NaN")
    has_identity = 0 <= ord < np.inf
    require(
        has_identity or all(t.size for t in tensors),
        f"expected no empty tensor in a norm of order {ord}",
    )
    return {"results": [m.p_norm(t, ord) for t in _floats(tensors)]}
