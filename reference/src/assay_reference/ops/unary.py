"""Elementwise functions of one tensor."""

from collections.abc import Callable
from math import pi

import numpy as np

from assay_reference import maths as m
from assay_reference.arithmetic import chain, ieee_power
from assay_reference.catalogue.traits import CURVE, OFFSET, SCALAR
from assay_reference.catalogue.values import NON_ZERO, POSITIVE, REALS, Values
from assay_reference.declare import EXACT, Output, op, ulp
from assay_reference.maths import Array, Tensor
from assay_reference.noise import accumulator_type

NEAR_HALVES = {"t": REALS.kinks(-2.5, -1.5, -1, -0.5, 0.5, 1, 1.5, 2.5)}
POSITIVES = {"t": POSITIVE.kinks(1, -1)}
ANGLES = {"t": REALS.kinks(-pi / 2, pi / 2, pi, 2 * pi)}

# One operation of IEEE 754, which a vector library may round a little less well.
BASIC = ulp(1)
# What the mathematics libraries of CPUs and GPUs promise, and their weaker promise for a few.
LIBRARY = ulp(4)
WEAK_LIBRARY = ulp(6)

LARGEST_EXACT_INTEGER = 2**53
POWER_ALLOWANCE = (
    "a fractional exponent may be held in f32, and x^-2 taken as 1 / x^2 may flush "
    "a subnormal result to zero"
)

curve = op.like(gradient_domain="elementwise", traits=CURVE | SCALAR)
staircase = curve.like(EXACT, signed_zeros=True, traits=OFFSET, values=NEAR_HALVES)
periodic = curve.like(traits=OFFSET, values=ANGLES)
arc = op.like(LIBRARY, gradient_domain="elementwise", traits=CURVE, generator="inverse_sine")


@curve(EXACT, dtypes="numeric", gradient_domain="everywhere", signed_zeros=True)
def neg(t: Tensor) -> Tensor:
    """torch.neg; keeps dtype."""
    return -t


@curve(EXACT, name="abs", dtypes="numeric", signed_zeros=True)
def absolute(t: Tensor) -> Tensor:
    """torch.abs; keeps dtype."""
    return m.abs(t)


def _staircase(function: Callable[[Array], Array], t: Tensor) -> Tensor:
    """Rounds to whole numbers. By convention the gradient is 0 at the steps too."""
    return m.constant(function(t.value), t.dtype) if t.dtype.is_float else t


@staircase()
def floor(t: Tensor) -> Tensor:
    """torch.floor; keeps dtype."""
    return _staircase(np.floor, t)


@staircase()
def ceil(t: Tensor) -> Tensor:
    """torch.ceil; keeps dtype."""
    return _staircase(np.ceil, t)


@staircase()
def trunc(t: Tensor) -> Tensor:
    """torch.trunc; keeps dtype."""
    return _staircase(np.trunc, t)


@staircase(name="round")
def round_to_even(t: Tensor) -> Tensor:
    """torch.round, ties to even, no decimals."""
    return _staircase(np.rint, t)


@curve(EXACT, dtypes="logical")
def sign(t: Tensor) -> Tensor:
    """torch.sign; NaN gives 0."""
    return m.constant(np.where(np.isnan(t.value), 0, np.sign(t.value)), t.dtype)


@curve(EXACT, dtypes="float", traits=OFFSET, values=NEAR_HALVES)
def frac(t: Tensor) -> Tensor:
    """torch.frac: x - trunc(x), keeps the sign."""
    m.same_float_dtype(t)
    return t - trunc(t)


@curve(LIBRARY)
def exp(t: Tensor) -> Tensor:
    """torch.exp; integer input gives f32."""
    return m.exp(m.as_given(t))


@curve(LIBRARY, signed_zeros=True)
def expm1(t: Tensor) -> Tensor:
    """torch.expm1; integer input gives f32."""
    return m.expm1(t)


@curve(LIBRARY, values=POSITIVES)
def log(t: Tensor) -> Tensor:
    """torch.log; integer input gives f32."""
    return m.log(t)


@curve(LIBRARY, signed_zeros=True, values={"t": Values(low=-1)})
def log1p(t: Tensor) -> Tensor:
    """torch.log1p; integer input gives f32."""
    return m.log1p(t)


@curve(LIBRARY, values=POSITIVES)
def log2(t: Tensor) -> Tensor:
    """torch.log2; integer input gives f32."""
    return m.unary(np.log2, t, lambda g, _: g / t / m.precise("0.693147180559945309417232121458"))


@curve(LIBRARY, values=POSITIVES)
def log10(t: Tensor) -> Tensor:
    """torch.log10; integer input gives f32."""
    return m.unary(np.log10, t, lambda g, _: g / t / m.precise("2.30258509299404568401799145468"))


def _rounded_once(result: Tensor, t: Tensor) -> Output:
    """Converting an integer to f32 is a second rounding."""
    return Output(result, accuracy=BASIC if t.dtype.is_float else ulp(2))


@curve(BASIC, signed_zeros=True, values=POSITIVES)
def sqrt(t: Tensor) -> Output:
    """torch.sqrt; integer input gives f32."""
    return _rounded_once(m.sqrt(t), t)


@curve(BASIC, signed_zeros=True, values={"t": NON_ZERO})
def reciprocal(t: Tensor) -> Output:
    """torch.reciprocal; integer input gives f32."""
    return _rounded_once(1 / t, t)


@curve(LIBRARY, values=POSITIVES)
def rsqrt(t: Tensor) -> Tensor:
    """torch.rsqrt: 1 / sqrt(t); integer input gives f32."""
    return m.unary(lambda x: 1 / np.sqrt(x), t, lambda g, y: chain(g, y, y, y) / -2)


def _periodic(result: Tensor, t: Tensor) -> Output:
    """An integer that no float dtype holds has lost its phase."""
    if t.dtype.is_float:
        return Output(result)
    return Output(result, undefined=(t > LARGEST_EXACT_INTEGER) | (t < -LARGEST_EXACT_INTEGER))


@periodic(LIBRARY, signed_zeros=True)
def sin(t: Tensor) -> Output:
    """torch.sin; integer input gives f32."""
    return _periodic(m.sin(m.as_given(t)), t)


@periodic(LIBRARY)
def cos(t: Tensor) -> Output:
    """torch.cos; integer input gives f32."""
    return _periodic(m.cos(m.as_given(t)), t)


@periodic(WEAK_LIBRARY, signed_zeros=True)
def tan(t: Tensor) -> Output:
    """torch.tan; integer input gives f32."""
    return _periodic(m.unary(np.tan, m.as_given(t), lambda g, y: g * (1 + y * y)), t)


@arc(signed_zeros=True)
def asin(t: Tensor) -> Tensor:
    """torch.asin; integer input gives f32."""
    return m.unary(np.arcsin, t, lambda g, _: g / m.sqrt(1 - t * t))


@arc()
def acos(t: Tensor) -> Tensor:
    """torch.acos; integer input gives f32."""
    return m.unary(np.arccos, t, lambda g, _: -g / m.sqrt(1 - t * t))


@curve(LIBRARY, signed_zeros=True)
def atan(t: Tensor) -> Tensor:
    """torch.atan; integer input gives f32."""
    return m.unary(np.arctan, t, lambda g, _: g / (1 + t * t))


@curve(LIBRARY, signed_zeros=True)
def sinh(t: Tensor) -> Tensor:
    """torch.sinh; integer input gives f32."""
    return m.unary(np.sinh, m.as_given(t), lambda g, _: chain(g, cosh(t)))


@curve(LIBRARY)
def cosh(t: Tensor) -> Tensor:
    """torch.cosh; integer input gives f32."""
    return m.unary(np.cosh, m.as_given(t), lambda g, _: chain(g, sinh(t)))


@curve(LIBRARY, signed_zeros=True)
def asinh(t: Tensor) -> Tensor:
    """torch.asinh; integer input gives f32."""
    return m.unary(np.arcsinh, t, lambda g, _: g / m.sqrt(t * t + 1))


@curve(LIBRARY, values={"t": Values(low=1)})
def acosh(t: Tensor) -> Tensor:
    """torch.acosh; integer input gives f32."""
    return m.unary(np.arccosh, t, lambda g, _: g / m.sqrt(t * t - 1))


@arc(signed_zeros=True)
def atanh(t: Tensor) -> Tensor:
    """torch.atanh; integer input gives f32."""
    return m.unary(np.arctanh, t, lambda g, _: g / (1 - t * t))


@curve(LIBRARY, signed_zeros=True)
def erf(t: Tensor) -> Tensor:
    """torch.erf; integer input gives f32."""
    return m.erf(t)


@curve(WEAK_LIBRARY)
def erfc(t: Tensor) -> Tensor:
    """torch.erfc; integer input gives f32."""
    return m.erfc(t)


def _power_gradient(g: Tensor, t: Tensor, exponent: float) -> Tensor:
    """g p t^(p - 1), with the sign apart: p - 1 may round to a number of the wrong parity."""
    if exponent == 0:
        return m.zeros(g.shape, g.dtype)
    p = m.constant(exponent, t.dtype) if exponent.is_integer() else m.scalar(exponent)
    lowered = p.value.item() - 1 if exponent.is_integer() else p - 1
    slope = p * m.pow(m.abs(t), lowered)
    return g * (slope * m.sign(t) if exponent % 2 == 0 else slope)


@curve(WEAK_LIBRARY, allowance=POWER_ALLOWANCE, signed_zeros=True, generator="pow_scalar")
def pow_scalar(t: Tensor, exponent: float) -> Output:
    """t ** exponent; the scalar is a double, so integer tensors come back f32."""
    exponent = float(exponent)
    t = m.as_given(t.typed(m.float_type(t.dtype)))
    result = m.unary(
        lambda x: ieee_power(x, exponent), t, lambda g, _: _power_gradient(g, t, exponent)
    )
    size = np.abs(result.value)
    working = accumulator_type(t.dtype)
    if not np.isfinite(exponent):
        return Output(m.undefined_gradient(result, np.ones(t.shape, bool)))
    if exponent.is_integer():
        flushed = (exponent == -2) & (size < working.smallest_normal)
        return Output(result, floor=np.where(flushed, size, 0))
    rounding = abs(working.round(np.array(exponent)) - exponent)
    drift = size * np.expm1(rounding * np.abs(np.log(np.abs(t.value))))
    return Output(result, floor=np.where(np.isfinite(drift), drift, 0))


def _limited(t: Tensor, limit: float, is_beyond: Callable[[Array, float], Array]) -> Tensor:
    """Compares with the limit as it is given, and stores it as the dtype rounds it."""
    t = m.undefined_gradient(m.as_float(t), t.value == limit)
    stored = m.constant(t.dtype.round(np.array(float(limit))), t.dtype)
    return m.where(is_beyond(t.value, limit) | np.isnan(limit), stored, t)


@curve(EXACT)
def clamp_min(t: Tensor, min: float) -> Tensor:
    """torch.clamp(min=); the scalar is a double, so integer tensors come back f32."""
    return _limited(t, min, np.less)


@curve(EXACT)
def clamp_max(t: Tensor, max: float) -> Tensor:
    """torch.clamp(max=); the scalar is a double, so integer tensors come back f32."""
    return _limited(t, max, np.greater)


@curve(EXACT, generator="clamp")
def clamp(t: Tensor, min: float, max: float) -> Tensor:
    """torch.clamp; min > max gives max; the limits are doubles, so integers come back f32."""
    return clamp_max(clamp_min(t, min), max)
