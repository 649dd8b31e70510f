"""Activation functions. Halves are computed in f32, so allowances are in the working dtype."""

import numpy as np

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, EXACT, Output, op, ulp
from assay_reference.maths import Array, Tensor
from assay_reference.noise import accumulator_type

# A few roundings around one library function.
COMPOSITE = ulp(6)
EXP_UNDERFLOWS = "an exponential below the smallest normal number may be flushed to zero"
TAIL_CANCELS = (
    "kernels hold 1 + erf and 1 + tanh to an absolute error of a few eps, which is all that is "
    "left in the negative tail"
)
TAIL_EPSILONS = 4
# Beyond this the gate is 0 or 1 in every dtype, and the error stops growing with the input.
TAIL_LENGTH = 10


def _flushable(t: Tensor) -> Array:
    """The error of taking the elements that are subnormal in the working dtype for zero."""
    size = np.abs(t.value)
    return np.where(size < accumulator_type(t.dtype).smallest_normal, size, 0)


def _may_flush(t: Tensor) -> Tensor:
    return m.widen(t, _flushable(t))


def _kinked(t: Tensor, *kinks: float) -> Tensor:
    """A floating input, whose gradient is not judged where the op has two slopes."""
    m.same_float_dtype(t)
    return m.undefined_gradient(t, np.isin(t.value, kinks))


def _gated(t: Tensor, gate: Tensor, gate_slope: Tensor, gate_error: Array | None = None) -> Output:
    """t times a gate that rises from 0 to 1. At -inf that is infinity times zero."""
    m.same_float_dtype(t)
    result = m.with_gradient(t * gate, (t, lambda g, _: g * (gate + t * gate_slope)))
    floor = None if gate_error is None else np.abs(t.value) * gate_error
    return Output(result, floor=floor, undefined=t.value == -np.inf)


@op(EXACT, gradient="elementwise")
def relu(t: Tensor) -> Tensor:
    """The gradient at 0 is 0, the subgradient of least norm."""
    return m.where(t <= 0, 0, t)


@op(COMPOSITE, gradient="elementwise", allowance=EXP_UNDERFLOWS)
def sigmoid(t: Tensor) -> Output:
    result = m.sigmoid(t)
    return Output(result, floor=_flushable(result))


@op(ulp(4), gradient="elementwise", signed_zeros=True)
def tanh_op(t: Tensor) -> Tensor:
    return m.tanh(t)


def _cancelling_gate(t: Tensor, gate: Tensor, gate_slope: Tensor) -> Output:
    """For a gate that kernels take as (1 + f) / 2, with f from -1 to 1."""
    eps = accumulator_type(t.dtype).eps
    error = TAIL_EPSILONS * eps * TAIL_LENGTH / np.maximum(np.abs(t.value), TAIL_LENGTH)
    return _gated(t, m.widen(gate, eps), gate_slope, error)


@op(COMPOSITE, gradient="elementwise", allowance=TAIL_CANCELS)
def gelu(t: Tensor) -> Output:
    probability = m.erfc(t * -m.precise("0.707106781186547524400844362105")) / 2
    density = m.exp(t * t / -2) / np.sqrt(2 * m.pi())
    return _cancelling_gate(t, probability, density)


@op(COMPOSITE, gradient="elementwise", allowance=TAIL_CANCELS)
def gelu_tanh(t: Tensor) -> Output:
    scale, cubic = np.sqrt(2 / m.pi()), m.precise("0.044715")
    inner = (t + t * t * t * cubic) * scale
    # (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel.
    gate = m.sigmoid(2 * inner)
    bend = 2 * gate * m.sigmoid(-2 * inner)
    bend = m.widen(bend, np.minimum(bend.value, accumulator_type(t.dtype).eps / 2))
    return _cancelling_gate(t, gate, bend * (1 + t * t * (3 * cubic)) * scale)


@op(COMPOSITE, gradient="elementwise", allowance=EXP_UNDERFLOWS)
def silu(t: Tensor) -> Output:
    gate = _may_flush(m.sigmoid(t))
    return _gated(t, gate, gate * (1 - gate), _flushable(gate))


@op(COMPOSITE, gradient="elementwise", allowance=EXP_UNDERFLOWS)
def mish(t: Tensor) -> Output:
    gate = m.tanh(m.softplus(t))
    return _gated(t, gate, _may_flush(m.sigmoid(t)) * (1 - gate * gate), _flushable(gate))


def _ramp(t: Tensor) -> Tensor:
    return m.where(t <= -3, 0, m.where(t >= 3, 1, (t + 3) / 6))


@op(ulp(3), gradient="elementwise")
def hardsigmoid(t: Tensor) -> Tensor:
    return _ramp(_kinked(t, -3, 3))


@op(ulp(4), gradient="elementwise")
def hardswish(t: Tensor) -> Output:
    t = _kinked(t, -3, 3)
    return _gated(t, _ramp(t), m.constant(np.abs(t.value) < 3, t.dtype) / 6)


def _exponential_below_zero(t: Tensor, alpha: m.Operand) -> Tensor:
    below = m.with_gradient(
        m.expm1(t) * alpha, (t, lambda g, _: m.where(t > 0, 0, g * (_may_flush(m.exp(t)) * alpha)))
    )
    return m.where(t > 0, t, below)


@op(COMPOSITE, gradient="elementwise", allowance=EXP_UNDERFLOWS)
def elu(t: Tensor, alpha: float) -> Output:
    t = _kinked(t) if alpha == 1 else _kinked(t, 0)
    result = _exponential_below_zero(t, m.scalar(alpha))
    return Output(result, undefined=(t.value == 0) & ~np.isfinite(alpha))


@op(COMPOSITE, gradient="elementwise", allowance=EXP_UNDERFLOWS)
def selu(t: Tensor) -> Tensor:
    alpha = m.precise("1.6732632423543772848170429916717")
    scale = m.precise("1.0507009873554804934193349852946")
    return _exponential_below_zero(_kinked(t, 0), alpha) * scale


def _sloped_below_zero(t: Tensor, slope: Tensor) -> Output:
    """Zero times a number that is not finite is left open."""
    t = _kinked(t, 0)
    sloped = m.with_gradient(
        t * slope,
        (t, lambda g, _: m.where(t > 0, 0, g * slope)),
        (slope, lambda g, _: m.where(t > 0, 0, g * t)),
    )
    at_zero = (t.value == 0) & ~np.isfinite(slope.value)
    at_infinity = (t.value == -np.inf) & (slope.value == 0)
    return Output(m.where(t > 0, t, sloped), undefined=at_zero | at_infinity)


@op(ulp(2), gradient="elementwise")
def leaky_relu(t: Tensor, negative_slope: float) -> Output:
    return _sloped_below_zero(t, m.scalar(negative_slope))


@op(ulp(1))
def prelu(t: Tensor, weight: Tensor) -> Output:
    m.same_float_dtype(t, weight)
    m.require(weight.ndim <= 1, f"expected a weight of at most one dim but received {weight.shape}")
    if weight.size == 1:
        return _sloped_below_zero(t, weight.reshape())
    m.require_shape("weight", weight, (t.shape[1] if t.ndim > 1 else 1,))
    return _sloped_below_zero(t, weight.reshape(weight.size, *(1,) * (t.ndim - 2)))


def _either_side(scaled: Tensor, beta: float, threshold: float) -> Array:
    """Where rounding beta, the threshold or the product decides which branch is taken."""
    working = accumulator_type(scaled.dtype)
    operands = np.broadcast_arrays(scaled.value, beta, threshold)
    exact = np.all([working.round(np.asarray(x)) == x for x in operands], axis=0)
    near = np.abs(scaled.value - threshold) <= 4 * working.ulp(scaled.value)
    overflows_to_it = np.isinf(threshold) & (working.round(scaled.value) == threshold)
    return np.asarray(~exact & (near | overflows_to_it))


@op(ACCUMULATED, gradient="elementwise", allowance=EXP_UNDERFLOWS)
def softplus(t: Tensor, beta: float, threshold: float) -> Output:
    m.same_float_dtype(t)
    sharpness = m.scalar(beta)
    scaled = t * sharpness
    either_side = _either_side(scaled, beta, threshold)
    t = m.undefined_gradient(t, either_side | (scaled.value == threshold))
    curve = m.with_gradient(
        _may_flush(m.softplus(scaled)) / sharpness, (t, lambda g, _: g * m.sigmoid(scaled))
    )
    # With an infinite beta the curve is inf / inf, whose limit is t.
    indeterminate = np.isinf(beta) & np.isposinf(scaled.value) & ~(scaled.value > threshold)
    return Output(m.where(scaled > threshold, t, curve), undefined=either_side | indeterminate)


@op(ACCUMULATED, gradient="masked")
def softmax(t: Tensor, dim: int) -> Tensor:
    m.same_float_dtype(t)
    return m.softmax(m.as_given(t), dim)


@op(ACCUMULATED, gradient="masked")
def log_softmax(t: Tensor, dim: int) -> Tensor:
    m.same_float_dtype(t)
    return m.log_softmax(m.as_given(t), dim)
