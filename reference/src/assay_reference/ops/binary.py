"""Elementwise arithmetic on two or three operands."""

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from assay_reference import arithmetic
from assay_reference import maths as m
from assay_reference.catalogue.parameters import Flag
from assay_reference.catalogue.traits import ARITHMETIC, ELEMENTWISE, LONG_BACKWARD, OFFSET, SCALAR
from assay_reference.catalogue.values import NON_ZERO, POSITIVE, REALS
from assay_reference.declare import ACCUMULATED, EXACT, Output, op, ulp
from assay_reference.maths import Array, DType, Tensor, float_type, require
from assay_reference.noise import accumulator_type
from assay_reference.promotion import CONVERSION_ALLOWANCE

ADDEND_ALLOWANCE = f"{arithmetic.SCALAR_ALLOWANCE}; an i64 may be held in f64"
PRODUCT_ALLOWANCE = (
    f"{CONVERSION_ALLOWANCE}; any two of the three factors may meet first, and underflow"
)

Remainder = Callable[[Array, Array], Array]

selection = op.like(EXACT, dtypes="logical", gradient_domain="elementwise", traits=ARITHMETIC)
remainder = arithmetic.of_tensors.like(
    ulp(1), dtypes="numeric", generator="remainder", values={"b": NON_ZERO}
)
scalar_remainder = arithmetic.of_scalar.like(
    ulp(1), generator="remainder", values={"scalar": NON_ZERO}
)
fused = op.like(ACCUMULATED, gradient_domain="elementwise", loose_infinities=True)
interpolation = fused.like(
    dtypes="float", traits=ELEMENTWISE | SCALAR | LONG_BACKWARD | OFFSET, generator="interpolation"
)
added_product = fused.like(allowance=PRODUCT_ALLOWANCE, traits=ARITHMETIC)


def _with_floor(output: Output, floor: Array) -> Output:
    return replace(output, floor=floor if output.floor is None else floor + output.floor)


@arithmetic.of_tensors(ulp(1), dtypes="logical", gradient_domain="everywhere")
def add(a: Tensor, b: Tensor) -> Output:
    """a + b; broadcasting and type promotion as PyTorch; no alpha."""
    return arithmetic.in_promoted_dtype(operator.add, a, b)


@arithmetic.of_tensors(ulp(1), dtypes="numeric", gradient_domain="everywhere")
def sub(a: Tensor, b: Tensor) -> Output:
    """a - b; broadcasts; no alpha."""
    return arithmetic.in_promoted_dtype(operator.sub, a, b)


@arithmetic.of_tensors(ulp(1), dtypes="logical")
def mul(a: Tensor, b: Tensor) -> Output:
    """a * b; broadcasts."""
    return arithmetic.in_promoted_dtype(operator.mul, a, b)


# A GPU multiplies by the reciprocal of a divisor that is on the host, which rounds twice.
@arithmetic.of_tensors(ulp(2), dtypes="logical")
def div(a: Tensor, b: Tensor) -> Output:
    """true division; integers give f32."""
    return arithmetic.in_promoted_dtype(
        arithmetic.divide, a, b, dtype=float_type(m.result_type(a, b))
    )


@op(
    ulp(1),
    allowance="a quotient within a rounding of a whole number may be taken for it",
    dtypes="numeric",
    gradients="",
    traits=ELEMENTWISE | SCALAR,
    values={"b": NON_ZERO},
)
def div_rounded(a: Tensor, b: Tensor, floor: Flag) -> Output:
    """torch.div with rounding_mode "floor", or else "trunc"; both of one dtype, which it keeps."""
    dtype = m.same_dtype(a, b)
    x, y = (t.broadcast_to(m.broadcast_shapes(a.shape, b.shape)).value for t in (a, b))
    if not dtype.is_float:
        require(y.all(), "expected b to hold no zero in an integer division")
        rounded = x // y + (0 if floor else (x % y != 0) & ((x < 0) != (y < 0)))
        # The lowest integer has no negative.
        is_open = (y == -1) & (x < 0) & (dtype.round(-x) < 0)
        return Output(m.constant(rounded, dtype), undefined=is_open)
    quotient, held = x / y, accumulator_type(dtype)
    slack = 2 * held.eps * np.abs(quotient) + held.smallest_normal
    is_near = (np.abs(quotient - np.rint(quotient)) <= slack) & (np.fmod(x, y) != 0)
    # Python's floor division, which kernels follow, has rules of its own for infinities.
    is_open = (np.isinf(x) | np.isinf(y)) & bool(floor)
    rounded = np.floor(quotient) if floor else np.trunc(quotient)
    return Output(m.constant(rounded, dtype), floor=is_near, undefined=is_open)


def _raised(a: Tensor, b: Tensor) -> Tensor:
    a, b = m.as_given(a), m.as_given(b)

    def of_base(g: Tensor, _: Tensor) -> Tensor:
        # With the sign apart, because b - 1 may round to a number of the wrong parity.
        sign = m.constant(np.where(b.value % 2 == 0, np.sign(a.value), 1), a.dtype)
        slope = arithmetic.chain(g, b * sign, m.pow(m.abs(a), b - 1))
        # At b = 0 the slope is 0, but it has a slope of its own.
        return m.where((b.value == 0) & ((a.value == 0) | (not g.tracked)), 0, slope)

    def of_exponent(g: Tensor, y: Tensor) -> Tensor:
        slope = arithmetic.chain(g, y, m.log(a))
        return m.where(a.value == 0, m.constant(np.where(b > 0, 0, np.nan), a.dtype), slope)

    return m.elementwise(arithmetic.ieee_power, (a, of_base), (b, of_exponent))


@arithmetic.of_tensors(ulp(6), generator="power")
def pow_tensor(a: Tensor, b: Tensor) -> Output:
    """a ** b; broadcasts; integers wrap, and a negative power of one is truncated."""
    dtype = m.result_type(a, b)
    if dtype.is_float:
        return arithmetic.in_promoted_dtype(_raised, a, b)
    m.broadcast_shapes(a.shape, b.shape)
    base, exponent = a.typed(dtype).value, b.typed(dtype).value
    powers = np.power(base, np.where(exponent < 0, exponent % 2, exponent))
    result = m.constant(np.where((exponent < 0) & (np.abs(base) != 1), 0, powers), dtype)
    lost = arithmetic.leaves_range(a, dtype) | arithmetic.leaves_range(b, dtype)
    return Output(result, undefined=lost | ((base == 0) & (exponent < 0)))


@arithmetic.of_scalar(
    ulp(6), dtypes="float", values={"base": POSITIVE.usually(2, 10, 1e4).strict()}
)
def pow_base(t: Tensor, base: float) -> Output:
    """base ** t."""
    m.same_float_dtype(t)
    return arithmetic.with_scalar(
        lambda x, number: _raised(m.constant(number, x.dtype), x), t, base
    )


def _angle(y: Tensor, x: Tensor) -> Tensor:
    def slope(along: Tensor) -> Tensor:
        return along / (m.square(y) + m.square(x))

    return m.elementwise(
        np.arctan2,
        (y, lambda g, _: arithmetic.chain(g, slope(x))),
        (x, lambda g, _: -arithmetic.chain(g, slope(y))),
    )


@arithmetic.of_tensors(ulp(4))
def atan2(a: Tensor, b: Tensor) -> Output:
    """torch.atan2, a is y and b is x."""
    return arithmetic.in_promoted_dtype(_angle, a, b, dtype=float_type(m.result_type(a, b)))


def _selected(select: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Output:
    dtype = m.result_type(a, b)
    m.broadcast_shapes(a.shape, b.shape)
    result = select(a.typed(dtype), b.typed(dtype))
    if a.dtype is b.dtype:
        return Output(result)
    if not dtype.is_float:
        return Output(
            result, undefined=arithmetic.leaves_range(a, dtype) | arithmetic.leaves_range(b, dtype)
        )
    # Converting can make a tie, and so split the gradient.
    tied = (dtype.round(a.value) == dtype.round(b.value)) & (
        arithmetic.exact_values(a) != arithmetic.exact_values(b)
    )
    chosen = select(a.detach().to(dtype), b.detach().to(dtype)).value
    result = m.undefined_gradient(result, tied)
    # A cast to a half type may go through f32, and round twice.
    rounded_twice = dtype.round(accumulator_type(dtype).round(result.value))
    return Output(result, undefined=(chosen != rounded_twice) & ~np.isnan(chosen))


@selection()
def maximum(a: Tensor, b: Tensor) -> Output:
    """torch.maximum; NaN propagates."""
    return _selected(m.maximum, a, b)


@selection()
def minimum(a: Tensor, b: Tensor) -> Output:
    """torch.minimum; NaN propagates."""
    return _selected(m.minimum, a, b)


@op(
    EXACT,
    dtypes="numeric",
    gradient_domain="elementwise",
    traits=ELEMENTWISE | SCALAR | LONG_BACKWARD,
    generator="tensor_limits",
)
def clamp_tensor(t: Tensor, min: Tensor | None, max: Tensor | None) -> Tensor:
    """torch.clamp with limits of the dtype of t, at least one; broadcasts; min > max gives max."""
    m.same_dtype(t, min, max)
    require(min or max, "expected min or max")
    for limit, select in ((min, m.maximum), (max, m.minimum)):
        if limit is not None:
            m.broadcast_shapes(t.shape, limit.shape)
            t = m.undefined_gradient(select(t, limit), t.value == limit.value)
    return t


def _float_remainder(function: Remainder, a: Tensor, b: Tensor, errors: list[Array]) -> Output:
    """`errors` says how far a and b may each move before the kernel divides them."""
    x, y = np.broadcast_arrays(a.value, b.value)
    quotient = np.where(np.isinf(y), 0, np.rint((x - function(x, y)) / y))
    rest = np.abs(np.fmod(x, y))
    to_jump = np.where(x == 0, np.inf, np.minimum(rest, np.abs(y) - rest))
    drift = errors[0] + np.where(errors[1] == 0, 0, errors[1] * np.maximum(np.abs(quotient), 1))
    # A quotient that is computed by dividing may round to the next whole number.
    eps = accumulator_type(a.dtype).eps
    miscounted = (to_jump <= drift + 4 * eps * np.abs(x)) & (np.abs(quotient) * eps < 1)
    slope = m.constant(np.where(miscounted, np.nan, -quotient), a.dtype)
    result = m.elementwise(
        function, (a, m.unchanged), (b, lambda g, _: arithmetic.chain(g, slope)), rounds=False
    )
    # Twice the drift, since the next multiple of b moves further than the last one.
    may_jump = (drift > 0) & (to_jump <= 2 * drift)
    return Output(result, floor=drift, undefined=may_jump)


def _tensor_remainder(function: Remainder, a: Tensor, b: Tensor) -> Output:
    dtype = m.result_type(a, b)
    m.broadcast_shapes(a.shape, b.shape)
    lost = arithmetic.leaves_range(a, dtype) | arithmetic.leaves_range(b, dtype)
    if not dtype.is_float:
        require(a.size == 0 or b.value.all(), "expected b to hold no zero in an integer division")
        return Output(m.constant(function(a.value, b.value), dtype), undefined=lost)
    errors = [arithmetic.conversion_error(a, dtype), arithmetic.conversion_error(b, dtype)]
    output = _float_remainder(function, a.typed(dtype), b.typed(dtype), errors)
    undefined = np.logical_or(np.asarray(output.undefined), lost)
    return replace(output, tensor=m.undefined_gradient(output.tensor, lost), undefined=undefined)


def _scalar_remainder(function: Remainder, t: Tensor, scalar: float) -> Output:
    dtype = float_type(t.dtype)
    held = arithmetic.held_scalar(scalar, dtype)
    errors = [
        arithmetic.conversion_error(t, m.F64),
        np.array(abs(held - scalar) if np.isfinite(held) else 0),
    ]
    return _float_remainder(function, t.typed(dtype), m.constant(scalar, dtype), errors)


@remainder()
def fmod_tensor(a: Tensor, b: Tensor) -> Output:
    """torch.fmod; sign follows a."""
    return _tensor_remainder(np.fmod, a, b)


@remainder(signed_zeros=False)
def remainder_tensor(a: Tensor, b: Tensor) -> Output:
    """torch.remainder; sign follows b."""
    return _tensor_remainder(np.remainder, a, b)


@scalar_remainder()
def fmod_scalar(t: Tensor, scalar: float) -> Output:
    """torch.fmod, sign follows t; the scalar is a double, so integer tensors come back f32."""
    return _scalar_remainder(np.fmod, t, scalar)


@scalar_remainder(signed_zeros=False)
def remainder_scalar(t: Tensor, scalar: float) -> Output:
    """torch.remainder, sign follows scalar; the scalar is a double, so integer tensors come back
    f32."""
    return _scalar_remainder(np.remainder, t, scalar)


@arithmetic.of_scalar(ulp(1), gradient_domain="everywhere", allowance=ADDEND_ALLOWANCE)
def add_scalar(t: Tensor, scalar: float) -> Output:
    """t + scalar; the scalar is a double, so integer tensors come back f32."""
    return _with_floor(
        arithmetic.with_scalar(operator.add, t, scalar), arithmetic.conversion_error(t, m.F64)
    )


# Converting an integer tensor is a second rounding.
@arithmetic.of_scalar(ulp(2))
def mul_scalar(t: Tensor, scalar: float) -> Output:
    """t * scalar; the scalar is a double, so integer tensors come back f32."""
    return arithmetic.with_scalar(operator.mul, t, scalar)


@arithmetic.of_scalar(ulp(2), values={"scalar": NON_ZERO})
def div_scalar(t: Tensor, scalar: float) -> Output:
    """t / scalar, true division; the scalar is a double, so integer tensors come back f32."""
    return arithmetic.with_scalar(operator.truediv, t, scalar)


@interpolation()
def lerp(a: Tensor, b: Tensor, weight: float) -> Output:
    """torch.lerp: a + weight*(b-a)."""
    m.same_float_dtype(a, b)
    return arithmetic.interpolate(a, b, m.scalar(weight))


@interpolation()
def lerp_tensor(a: Tensor, b: Tensor, weight: Tensor) -> Output:
    """torch.lerp with a broadcast weight tensor."""
    m.same_float_dtype(a, b)
    if weight.ndim > 0:
        m.same_float_dtype(a, weight)
    m.same_float_dtype(weight)
    dtype = m.result_type(a, b, weight)
    return arithmetic.interpolate(a.typed(dtype), b.typed(dtype), weight.typed(dtype))


def _underflow_floor(dtype: DType, *factors: Tensor) -> Array:
    """What is lost if the product of two factors is subnormal before the third scales it up."""
    limits = accumulator_type(dtype)
    sizes = [np.abs(arithmetic.exact_values(factor)) for factor in factors]
    floor = np.array(0)
    for index, last in enumerate(sizes):
        pair = sizes[index - 1] * sizes[index - 2]
        lost = np.where(pair < limits.smallest_normal, np.minimum(pair, limits.subnormal_step), 0)
        floor = np.maximum(floor, np.where(lost > 0, lost * last, 0))
    return floor


@added_product(generator="addcmul")
def addcmul(t: Tensor, t1: Tensor, t2: Tensor, value: float) -> Output:
    """torch.addcmul: t + value*t1*t2."""
    dtype = m.result_type(t, t1, t2)
    factor = arithmetic.factor_for(dtype, "value", value)

    def formula(t: Tensor, t1: Tensor, t2: Tensor) -> Tensor:
        return t + m.with_gradient(
            t1 * t2 * factor,
            (t1, lambda g, _: arithmetic.chain(g, t2, factor)),
            (t2, lambda g, _: arithmetic.chain(g, t1, factor)),
        )

    output = arithmetic.in_promoted_dtype(formula, t, t1, t2)
    if not dtype.is_float:
        return output
    return _with_floor(output, _underflow_floor(dtype, t1, t2, factor))


@added_product(
    dtypes="float", values={"t2": NON_ZERO, "value": REALS.usually(1, 0.5, -0.125).strict()}
)
def addcdiv(t: Tensor, t1: Tensor, t2: Tensor, value: float) -> Output:
    """torch.addcdiv: t + value*t1/t2."""
    m.same_float_dtype(t)
    factor = m.scalar(value)

    def formula(t: Tensor, t1: Tensor, t2: Tensor) -> Tensor:
        ratio = t1 / t2
        return t + m.with_gradient(
            ratio * factor,
            (t1, lambda g, _: arithmetic.chain(g, 1 / t2, factor)),
            (t2, lambda g, _: -arithmetic.chain(g, ratio, 1 / t2, factor)),
        )

    output = arithmetic.in_promoted_dtype(formula, t, t1, t2)
    return _with_floor(output, _underflow_floor(output.tensor.dtype, t1, 1 / t2.detach(), factor))
