"""Reductions and normalisations that several families share. None overflows on the way."""

import numpy as np

from assay_reference.dtypes import float_type
from assay_reference.errors import require
from assay_reference.maths.dims import Dims, normalize_dims, reduced_shape
from assay_reference.maths.functions import abs, exp, log, pow, sign, sqrt, square
from assay_reference.maths.gradients import undefined_gradient, with_gradient
from assay_reference.maths.movement import where
from assay_reference.maths.spread import share_spread, widen
from assay_reference.maths.sums import count, sum
from assay_reference.noise import current_noise, step_type
from assay_reference.tensor import Operand, Tensor, constant, unchanged


def _finish(kept: Tensor, dims: Dims, keepdim: bool) -> Tensor:
    """Drops the reduced dims unless they are wanted."""
    return kept.reshape(*reduced_shape(kept.shape, normalize_dims(dims, kept.ndim), keepdim))


def _peak(t: Tensor, dims: Dims, otherwise: float) -> Tensor:
    """Each run's own largest value where that is finite: a shift or scale that cancels out."""
    axes = tuple(axis + 1 for axis in normalize_dims(dims, t.ndim))
    peak = t.runs.max(axes, keepdims=True, initial=-np.inf)
    return Tensor(np.where(np.isfinite(peak), peak, otherwise), t.dtype)


def mean(t: Tensor, dims: Dims = None, keepdim: bool = False) -> Tensor:
    return sum(t, dims, keepdim) / count(t, dims)


def _centre(t: Tensor, dims: Dims) -> Tensor:
    """The mean with dims kept, corrected once so that a long constant tensor centres to zero."""
    rough = mean(t, dims, keepdim=True)
    residual = (t.value - rough.value).sum(normalize_dims(dims, t.ndim), keepdims=True)
    correction = np.where(np.isfinite(residual), residual / max(count(t, dims), 1), 0)
    return rough.moved(rough.runs + correction, unchanged)


def variance(t: Tensor, dims: Dims = None, keepdim: bool = False, *, correction: int) -> Tensor:
    """The sum of squared deviations over n - correction."""
    centred = t - _centre(t, dims)
    freedom = max(count(t, dims) - correction, 0)
    kept = sum(square(centred), dims, keepdim=True) / freedom
    return _finish(with_gradient(kept, (t, lambda g, _: g * centred * 2 / freedom)), dims, keepdim)


def standardize(t: Tensor, dims: Dims, eps: Operand) -> tuple[Tensor, Tensor, Tensor]:
    """(t - mean) rstd, then the mean and rstd = 1 / sqrt(biased variance + eps) with dims kept."""
    centre = _centre(t, dims)
    rstd = 1 / sqrt(variance(t, dims, keepdim=True, correction=0) + eps)

    def gradient(g: Tensor, y: Tensor) -> Tensor:
        projected = g - mean(g, dims, keepdim=True) - y * mean(g * y, dims, keepdim=True)
        result = rstd * projected
        # Noise on a huge constant lane makes a variance, and shrinks rstd. A kernel may see none.
        if (is_shrunk := rstd.runs.min(0) < rstd.value / 2).any():
            rounding = current_noise().accumulator_eps * np.abs(g.value) * rstd.value
            result = widen(result, np.where(is_shrunk & np.isfinite(rounding), rounding, 0))
        if steps := step_type():
            # The chain rule scales the gradient before it sums it for the mean.
            total = (g.value * rstd.value).sum(normalize_dims(dims, t.ndim), keepdims=True)
            result = widen(result, np.where(np.abs(total) > steps.largest, np.nan, 0))
        return share_spread(result, dims)

    return with_gradient((t - centre) * rstd, (t, gradient)), centre, rstd


def logsumexp(t: Tensor, dims: Dims = None, keepdim: bool = False) -> Tensor:
    t = t.typed(float_type(t.dtype))
    shift = _peak(t, dims, otherwise=0)
    kept = log(sum(exp(t - shift), dims, keepdim=True)) + shift
    return _finish(with_gradient(kept, (t, lambda g, _: g * softmax(t, dims))), dims, keepdim)


def softmax(t: Tensor, dims: Dims) -> Tensor:
    weights = exp(t - _peak(t, dims, otherwise=np.nan))
    result = weights / sum(weights, dims, keepdim=True)
    return with_gradient(result, (t, lambda g, y: y * (g - sum(g * y, dims, keepdim=True))))


def log_softmax(t: Tensor, dims: Dims) -> Tensor:
    shifted = t - _peak(t, dims, otherwise=np.nan)
    result = shifted - log(sum(exp(shifted), dims, keepdim=True))
    return with_gradient(result, (t, lambda g, y: g - exp(y) * sum(g, dims, keepdim=True)))


def extreme(t: Tensor, dims: Dims = None, keepdim: bool = False, *, largest: bool) -> Tensor:
    """The largest or smallest element. NaN propagates, and ties share the gradient evenly."""
    require(count(t, dims) > 0, "expected at least one element to reduce")
    axes = normalize_dims(dims, t.ndim)
    pick = np.max if largest else np.min
    runs = pick(t.runs, tuple(axis + 1 for axis in axes), keepdims=True)

    def gradient(g: Tensor, y: Tensor) -> Tensor:
        winners = t.value == y.value
        ties = np.sum(winners, axes, keepdims=True)
        return where(winners, g if np.all(ties == 1) else g / constant(ties, t.dtype), 0)

    return _finish(t.moved(runs, gradient), dims, keepdim)


def p_norm(t: Tensor, p: float, dims: Dims = None, keepdim: bool = False) -> Tensor:
    """The vector norm of any order. Its gradient at the zero vector is 0 for p >= 1."""
    if p == 0:
        return sum(constant(t.value != 0, t.dtype), dims, keepdim)
    if p == 1:
        return sum(abs(t), dims, keepdim)
    if p == np.inf and count(t, dims) == 0:
        return sum(t, dims, keepdim)
    if np.isinf(p):
        return extreme(abs(t), dims, keepdim, largest=p > 0)
    if p < 1:
        t = undefined_gradient(t, t.value == 0)
    magnitude = abs(t)
    dominant = _peak(magnitude, dims, 1) if p > 0 else -_peak(-magnitude, dims, -1)
    scale = where(dominant.value == 0, 1, dominant)
    root = 1 / constant(p, t.dtype).value.item()
    kept = scale * pow(sum(pow(magnitude / scale, p), dims, keepdim=True), root)

    def gradient(g: Tensor, y: Tensor) -> Tensor:
        return where(y.value == 0, 0, g * sign(t) * pow(magnitude / y, p - 1))

    return _finish(with_gradient(kept, (t, gradient)), dims, keepdim)
