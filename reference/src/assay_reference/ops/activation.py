"""Activation functions. Halves are computed in f32, so allowances are in the working dtype."""

import numpy as np

from assay_reference import maths as m
from assay_reference.bounds import SPREAD_FACTOR
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import Dim, Flag
from assay_reference.catalogue.values import NON_ZERO, REALS
from assay_reference.declare import ACCUMULATED, DERIVED, EXACT, Output, op, ulp
from assay_reference.maths import Array, Tensor
from assay_reference.noise import accumulator_type
from assay_reference.ops.unary import clamp

# A few roundings around one library function.
COMPOSITE = ulp(6)
EXP_UNDERFLOWS = "an exponential below the smallest normal number may be flushed to zero"
TAIL_CANCELS = (
    "kernels hold 1 + erf and 1 + tanh to an absolute error of a few eps, which is all that is "
    "left in the negative tail"
)
STORED_GATE = "the activation may be subnormal before it is scaled up"
TAIL_EPSILONS = 4
# Beyond this the gate is 0 or 1 in every dtype, and the error stops growing with the input.
TAIL_LENGTH = 10
CLASS_SCORES = trait.SUMS | trait.HUGE | trait.EXPONENTIAL | trait.SATURATES

curve = op.like(gradient_domain="elementwise", traits=trait.CURVE)
float_curve = curve.like(dtypes="float")
exponential = float_curve.like(COMPOSITE, allowance=EXP_UNDERFLOWS)
gated = op.like(
    DERIVED,
    gradient_domain="elementwise",
    dtypes="float",
    shapes="*shape",
    traits=trait.ELEMENTWISE | trait.SATURATES,
)
over_classes = op.like(
    ACCUMULATED, gradient_domain="masked", dtypes="float", shapes="*shape", along="dim"
)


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


@curve(EXACT, dtypes="numeric", traits=trait.SCALAR)
def relu(t: Tensor) -> Tensor:
    """F.relu.

    The gradient at 0 is 0, the subgradient of least norm.
    """
    return m.where(t <= 0, 0, t)


@curve(COMPOSITE, allowance=EXP_UNDERFLOWS, traits=trait.SCALAR)
def sigmoid(t: Tensor) -> Output:
    """torch.sigmoid."""
    result = m.sigmoid(t)
    return Output(result, floor=_flushable(result))


@curve(ulp(4), signed_zeros=True, traits=trait.SCALAR)
def tanh_op(t: Tensor) -> Tensor:
    """torch.tanh."""
    return m.tanh(t)


def _cancelling_gate(t: Tensor, gate: Tensor, gate_slope: Tensor) -> Output:
    """For a gate that kernels take as (1 + f) / 2, with f from -1 to 1."""
    eps = accumulator_type(t.dtype).eps
    error = TAIL_EPSILONS * eps * TAIL_LENGTH / np.maximum(np.abs(t.value), TAIL_LENGTH)
    return _gated(t, m.widen(gate, eps), gate_slope, error)


@float_curve(COMPOSITE, allowance=TAIL_CANCELS)
def gelu(t: Tensor) -> Output:
    """F.gelu, exact erf form."""
    probability = m.erfc(t * -m.precise("0.707106781186547524400844362105")) / 2
    density = m.exp(t * t / -2) / np.sqrt(2 * m.pi())
    return _cancelling_gate(t, probability, density)


@float_curve(COMPOSITE, allowance=TAIL_CANCELS)
def gelu_tanh(t: Tensor) -> Output:
    """F.gelu(approximate="tanh")."""
    scale, cubic = np.sqrt(2 / m.pi()), m.precise("0.044715")
    inner = (t + t * t * t * cubic) * scale
    # (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel.
    gate = m.sigmoid(2 * inner)
    bend = 2 * gate * m.sigmoid(-2 * inner)
    bend = m.widen(bend, np.minimum(bend.value, accumulator_type(t.dtype).eps / 2))
    return _cancelling_gate(t, gate, bend * (1 + t * t * (3 * cubic)) * scale)


@exponential()
def silu(t: Tensor) -> Output:
    """F.silu: x*sigmoid(x)."""
    gate = _may_flush(m.sigmoid(t))
    return _gated(t, gate, gate * (1 - gate), _flushable(gate))


@exponential()
def mish(t: Tensor) -> Output:
    """F.mish: x*tanh(softplus(x))."""
    gate = m.tanh(m.softplus(t))
    return _gated(t, gate, _may_flush(m.sigmoid(t)) * (1 - gate * gate), _flushable(gate))


def _gating(activated: Output, gate: Tensor, up: Tensor) -> Output:
    """A kernel may store the activation, and its gradient, before it multiplies."""
    m.same_float_dtype(gate, up)
    m.require_shape("up", up, gate.shape)

    def stored_gradient(g: Tensor, _: Tensor) -> Tensor:
        return m.where(np.abs(g.value) > gate.dtype.largest, np.nan, m.may_underflow(g))

    stored = m.may_underflow(m.with_gradient(activated.tensor, (activated.tensor, stored_gradient)))
    floor = np.asarray(activated.floor)
    # An activation that may have become zero gives NaN beside an infinity.
    is_lost = np.isinf(up.value) & (np.abs(stored.value) <= floor + gate.dtype.subnormal_step)
    undefined = is_lost | np.asarray(activated.undefined)
    return Output(m.widen(stored, floor / SPREAD_FACTOR) * up, undefined=undefined)


@gated(allowance=f"{EXP_UNDERFLOWS}; {STORED_GATE}")
def swiglu(gate: Tensor, up: Tensor) -> Output:
    """SwiGLU: silu(gate) * up, for two tensors of one shape."""
    return _gating(silu(gate), gate, up)


@gated(allowance=f"{TAIL_CANCELS}; {STORED_GATE}")
def geglu(gate: Tensor, up: Tensor, approximate: Flag) -> Output:
    """GeGLU: gelu(gate) * up, for two tensors of one shape; approximate=1 takes the tanh form."""
    return _gating(gelu_tanh(gate) if approximate else gelu(gate), gate, up)


@float_curve(EXACT, traits=trait.SCALAR, generator="hardtanh")
def hardtanh(t: Tensor, min: float, max: float) -> Tensor:
    """F.hardtanh: t within the limits; min > max is an error."""
    m.same_float_dtype(t)
    m.require(min <= max, f"expected a min of at most {max} but received {min}")
    return clamp(t, min, max)


def _ramp(t: Tensor) -> Tensor:
    return m.where(t <= -3, 0, m.where(t >= 3, 1, (t + 3) / 6))


@float_curve(ulp(3), traits=trait.ONCE, values={"t": REALS.kinks(-3, 3)})
def hardsigmoid(t: Tensor) -> Tensor:
    """F.hardsigmoid: relu6(x+3)/6."""
    return _ramp(_kinked(t, -3, 3))


@float_curve(ulp(4), values={"t": REALS.kinks(-3, 3)})
def hardswish(t: Tensor) -> Output:
    """F.hardswish: x*relu6(x+3)/6."""
    t = _kinked(t, -3, 3)
    return _gated(t, _ramp(t), m.constant(np.abs(t.value) < 3, t.dtype) / 6)


def _exponential_below_zero(t: Tensor, alpha: m.Operand) -> Tensor:
    below = m.with_gradient(
        m.expm1(t) * alpha, (t, lambda g, _: m.where(t > 0, 0, g * (_may_flush(m.exp(t)) * alpha)))
    )
    return m.where(t > 0, t, below)


@exponential(traits=trait.SCALAR, values={"alpha": REALS.usually(1, 0.5, 2)})
def elu(t: Tensor, alpha: float) -> Output:
    """F.elu; scale and input scale are 1."""
    t = _kinked(t) if alpha == 1 else _kinked(t, 0)
    result = _exponential_below_zero(t, m.scalar(alpha))
    return Output(result, undefined=(t.value == 0) & ~np.isfinite(alpha))


@exponential()
def selu(t: Tensor) -> Tensor:
    """F.selu, standard alpha and scale."""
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


@float_curve(ulp(2), traits=trait.SCALAR, values={"negative_slope": REALS.usually(0.01, 0.2)})
def leaky_relu(t: Tensor, negative_slope: float) -> Output:
    """F.leaky_relu."""
    return _sloped_below_zero(t, m.scalar(negative_slope))


@op(
    ulp(1),
    dtypes="float",
    traits=trait.EXTREME | trait.LONG_BACKWARD | trait.LIMITS | trait.SATURATES,
    generator="prelu",
)
def prelu(t: Tensor, weight: Tensor) -> Output:
    """F.prelu; one slope, or one per entry of dim 1."""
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


@exponential(
    ACCUMULATED,
    traits=trait.SCALAR,
    values={
        "t": REALS.kinks(1, 20),
        "beta": NON_ZERO.usually(1, 2, 0.5),
        "threshold": REALS.usually(20, 1, 1000),
    },
)
def softplus(t: Tensor, beta: float, threshold: float) -> Output:
    """F.softplus; identity where beta*x > threshold."""
    m.same_float_dtype(t)
    sharpness = m.scalar(beta)
    scaled = t * sharpness
    either_side = _either_side(scaled, beta, threshold)
    t = m.undefined_gradient(t, either_side | (scaled.value == threshold))
    smooth = m.with_gradient(
        _may_flush(m.softplus(scaled)) / sharpness, (t, lambda g, _: g * m.sigmoid(scaled))
    )
    # With an infinite beta the curve is inf / inf, whose limit is t.
    indeterminate = np.isinf(beta) & np.isposinf(scaled.value) & ~(scaled.value > threshold)
    return Output(m.where(scaled > threshold, t, smooth), undefined=either_side | indeterminate)


@over_classes(traits=CLASS_SCORES | trait.SUMS_TO_ONE)
def softmax(t: Tensor, dim: Dim) -> Tensor:
    """F.softmax along dim; keeps dtype."""
    m.same_float_dtype(t)
    return m.softmax(m.as_given(t), dim)


@over_classes(traits=CLASS_SCORES)
def log_softmax(t: Tensor, dim: Dim) -> Tensor:
    """F.log_softmax along dim; keeps dtype."""
    m.same_float_dtype(t)
    return m.log_softmax(m.as_given(t), dim)
