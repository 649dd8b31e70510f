"""Elementwise mathematics that several families share, with gradients in their usual form."""

from collections.abc import Callable

import numpy as np

from assay_reference.dtypes import Array, float_type
from assay_reference.maths import special
from assay_reference.maths.movement import where
from assay_reference.noise import current_noise
from assay_reference.tensor import Gradient, Operand, Tensor, as_tensor, constant, elementwise


def precise(digits: str) -> float:
    """A mathematical constant at the working precision, which a Python float falls short of."""
    return current_noise().working_type(digits)  # type: ignore[return-value]


def pi() -> float:
    return precise("3.14159265358979323846264338327950288")


def as_float(t: Tensor) -> Tensor:
    """Converts integers to f32, as type promotion does before floating mathematics."""
    return t.to(float_type(t.dtype))


def unary(function: Callable[[Array], Array], t: Tensor, gradient: Gradient) -> Tensor:
    """A floating function of one operand."""
    return elementwise(function, (t, gradient), to_float=True)


def exp(t: Tensor) -> Tensor:
    return unary(np.exp, t, lambda g, y: g * y)


def expm1(t: Tensor) -> Tensor:
    return unary(np.expm1, t, lambda g, y: g * (y + 1))


def log(t: Tensor) -> Tensor:
    return unary(np.log, t, lambda g, _: g / t)


def log1p(t: Tensor) -> Tensor:
    return unary(np.log1p, t, lambda g, _: g / (1 + t))


def sqrt(t: Tensor) -> Tensor:
    return unary(np.sqrt, t, lambda g, y: g / (2 * y))


def sin(t: Tensor) -> Tensor:
    return unary(np.sin, t, lambda g, _: g * cos(t))


def cos(t: Tensor) -> Tensor:
    return unary(np.cos, t, lambda g, _: -g * sin(t))


def tanh(t: Tensor) -> Tensor:
    return unary(np.tanh, t, lambda g, y: g * (1 - y * y))


def _logistic(x: Array) -> Array:
    decay = np.exp(-np.abs(x))
    return np.asarray(np.where(x < 0, decay, 1) / (1 + decay))


def sigmoid(t: Tensor) -> Tensor:
    return unary(_logistic, t, lambda g, y: g * (1 - y) * y)


def softplus(t: Tensor) -> Tensor:
    """log(1 + exp(t))."""
    return unary(lambda x: np.logaddexp(0, x), t, lambda g, _: g * sigmoid(t))


def _erf_slope(t: Tensor) -> Tensor:
    return exp(-square(t)) * precise("1.12837916709551257389615890312154517")  # 2 / sqrt(pi)


def erf(t: Tensor) -> Tensor:
    return unary(special.erf, t, lambda g, _: g * _erf_slope(t))


def erfc(t: Tensor) -> Tensor:
    return unary(special.erfc, t, lambda g, _: -g * _erf_slope(t))


def square(t: Tensor) -> Tensor:
    return elementwise(np.square, (t, lambda g, _: g * t * 2))


def sign(t: Tensor) -> Tensor:
    """The sign of the clean run, with no gradient. NaN stays NaN."""
    return constant(np.sign(t.value), t.dtype)


def abs(t: Tensor) -> Tensor:
    """The gradient at 0 is 0, the subgradient of least norm."""
    return elementwise(np.abs, (t, lambda g, _: g * sign(t)), rounds=False)


def pow(base: Operand, exponent: Operand) -> Tensor:
    x, p = as_tensor(base), as_tensor(exponent)
    # A plain exponent gets no noise, so that it stays whole for a negative base.
    lowered = exponent - 1 if isinstance(exponent, Tensor) else p.value.item() - 1
    return elementwise(
        np.power,
        (x, lambda g, _: where(p.value == 0, 0, g * (p * pow(x, lowered)))),
        (p, lambda g, y: where((x.value == 0) & (p > 0), 0, g * (y * log(x)))),
        to_float=True,
    )


def _extremum(a: Tensor, b: Tensor, a_wins: Array) -> Tensor:
    chosen = where(a_wins | np.isnan(a.value), a, b)
    tied = a.value == b.value
    if not (chosen.tracked and tied.any()):
        return chosen
    shared = elementwise(np.maximum, (a, _half), (b, _half), rounds=False)
    return where(tied, shared, chosen)


def _half(g: Tensor, _: Tensor) -> Tensor:
    return g / 2


def maximum(a: Operand, b: Operand) -> Tensor:
    """NaN propagates. Tied operands share the gradient, the subgradient of least norm."""
    return _extremum(as_tensor(a), as_tensor(b), as_tensor(a) > b)


def minimum(a: Operand, b: Operand) -> Tensor:
    """NaN propagates. Tied operands share the gradient, as in `maximum`."""
    return _extremum(as_tensor(a), as_tensor(b), as_tensor(a) < b)
