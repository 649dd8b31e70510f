"""Elementwise arithmetic that several families share."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from assay_reference import maths as m
from assay_reference.accumulator import overflows
from assay_reference.catalogue.traits import ARITHMETIC, ELEMENTWISE, SCALAR
from assay_reference.declare import Output, op
from assay_reference.maths import Array, DType, Tensor, float_type, require
from assay_reference.noise import accumulator_type, step_type
from assay_reference.promotion import CONVERSION_ALLOWANCE, promoted

SCALAR_ALLOWANCE = "unless the tensor is f64, a scalar in the normal range of f32 may be held in it"

_ieee = op.like(gradient_domain="elementwise", signed_zeros=True)
of_tensors = _ieee.like(allowance=CONVERSION_ALLOWANCE, traits=ARITHMETIC)
of_scalar = _ieee.like(allowance=SCALAR_ALLOWANCE, traits=ELEMENTWISE | SCALAR)


def exact_values(t: Tensor) -> Array:
    """In a type that holds every i64 and every f64."""
    return t.value.astype(np.longdouble)


def conversion_error(t: Tensor, dtype: DType) -> Array:
    """How far each element moves when it is converted to the dtype."""
    exact = exact_values(t)
    return np.where(np.isfinite(exact), np.abs(dtype.round(t.value) - exact), 0)


def leaves_range(t: Tensor, dtype: DType) -> Array:
    """Where converting to the dtype costs more than a rounding: it overflows or underflows."""
    if t.dtype is dtype:
        return np.array(False)
    return np.asarray(conversion_error(t, dtype) > dtype.eps * dtype.is_float * np.abs(t.value))


def in_promoted_dtype(
    function: Callable[..., Tensor], *operands: Tensor, dtype: DType | None = None
) -> Output:
    """As `promoted`, with no gradient judged where an operand is out of that dtype's range."""
    dtype = dtype or m.result_type(*operands)
    output = promoted(function, *operands, dtype=dtype)
    if not output.tensor.tracked:
        return output
    lost = reduce(np.logical_or, (leaves_range(operand, dtype) for operand in operands))
    return replace(output, tensor=m.undefined_gradient(output.tensor, lost))


def held_scalar(scalar: float, dtype: DType) -> float:
    """The scalar as a sound kernel may hold it. See SCALAR_ALLOWANCE."""
    if steps := step_type():
        return float(steps.round(m.F32.round(np.array(float(scalar)))))
    if dtype is m.F64 or not m.F32.smallest_normal <= abs(scalar) <= m.F32.largest:
        return float(scalar)
    return float(np.float32(scalar))


def with_scalar(function: Callable[[Tensor, float], Tensor], t: Tensor, scalar: float) -> Output:
    """Applies the function to t as floats, with the floor of SCALAR_ALLOWANCE."""
    x = t.typed(float_type(t.dtype))
    result = function(x, float(scalar))
    held = held_scalar(scalar, t.dtype)
    if held == scalar or np.isnan(scalar):
        return Output(result)
    shift = np.abs(function(x.detach(), held).value - result.value)
    return Output(result, floor=np.where(np.isfinite(shift), shift, 0))


def chain(g: Tensor, *slopes: Tensor) -> Tensor:
    """The product of a gradient and some slopes, which a kernel may take in any order.

    It is not judged where a partial product can leave the range of the accumulator.
    """
    limits = accumulator_type(slopes[0].dtype)
    sizes = [np.abs(factor.value) for factor in (g, *slopes)]
    highest = reduce(np.multiply, (np.maximum(size, 1) for size in sizes))
    lowest = reduce(np.multiply, (np.minimum(size, 1) for size in sizes))
    # The bounds leave room for a few subnormal steps, but not for steps that were scaled up.
    underflows = (lowest > 0) & (lowest < limits.smallest_normal) & (highest > 1024)
    product = reduce(Tensor.__mul__, slopes, g)
    open_ended = overflows(slopes[0], highest) | underflows
    return m.where(open_ended, np.nan, product) if open_ended.any() else product


def divide(a: Tensor, b: Tensor) -> Tensor:
    return m.elementwise(
        np.divide, (a, lambda g, _: g / b), (b, lambda g, y: -chain(g, y, 1 / b)), to_float=True
    )


def ieee_power(base: Array, exponent: Array | float) -> Array:
    """NumPy takes the power 1/2 as a root, which differs at -0 and -inf."""
    loses_sign = ((base == 0) | np.isinf(base)) & (exponent != np.trunc(exponent))
    return np.asarray(np.power(np.where(loses_sign, np.abs(base), base), exponent))


def interpolate(a: Tensor, b: Tensor, weight: Tensor) -> Output:
    step = b - a
    result = m.with_gradient(
        a + weight * step,
        (a, lambda g, _: g * (1 - weight)),
        (b, lambda g, _: g * weight),
        (weight, lambda g, _: chain(g, step)),
    )
    # An infinite end without a share may be left out, or give infinity times zero.
    unweighted = np.isinf(a.value) & (weight.value == 1) | np.isinf(b.value) & (weight.value == 0)
    return Output(result, undefined=unweighted)


def require_source(name: str, source: Tensor, destination: Tensor) -> None:
    """Checks an operand of `destination op= source`."""
    require(
        m.broadcast_shapes(source.shape, destination.shape) == destination.shape,
        f"expected {name} to broadcast to {destination.shape} but received {source.shape}",
    )
    require(
        destination.dtype.is_float or not source.dtype.is_float,
        f"expected {name} to be integer like its destination but received {source.dtype}",
    )


def stored_as(output: Output, dtype: DType) -> Output:
    """The output of an in-place op, whose result is cast to its destination's dtype."""
    return replace(output, tensor=output.tensor.typed(dtype))


def factor_for(dtype: DType, name: str, value: float) -> Tensor:
    """A double that scales a tensor of this dtype. For integers it must be one itself."""
    if dtype.is_float:
        return m.scalar(value)
    require(
        float(value).is_integer() and dtype.in_integer_range(value),
        f"expected {name} to be a whole number that {dtype} can hold but received {value}",
    )
    return m.constant(int(value), dtype)
