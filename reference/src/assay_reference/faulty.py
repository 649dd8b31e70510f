"""Formulas that libraries are known to take for an op's own. A finding's `as_if` names one.

They bound what a recorded fault can give, so that another fault in the same op still fails. Each is
given the op's own function, and then its arguments.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from assay_reference import maths as m
from assay_reference.accumulator import overflows, underflow_error, unless_overflowing
from assay_reference.case import Arguments, named_values
from assay_reference.conventions import Function, as_output
from assay_reference.declare import DERIVED, Output, Result
from assay_reference.maths import Array, Tensor
from assay_reference.maths.dims import reduced_shape
from assay_reference.noise import accumulator_type, current_noise
from assay_reference.ops import loss
from assay_reference.ops.activation import relu
from assay_reference.ops.norm import SMALLEST_NORM


def ctc_of_logits(function: Function, **arguments: Any) -> Output:
    """The gradient is that for the logits under a log_softmax: it has exp(log_probs) added."""
    output, log_probs = as_output(function(**arguments)), arguments["log_probs"]
    in_time = np.arange(log_probs.shape[0])[:, None] < arguments["input_lengths"].value
    extra = m.sum(m.exp(m.where(in_time[..., None], log_probs, -np.inf)), (0, 2))
    if arguments["reduction"] == loss.MEAN:
        extra = extra / m.constant(np.maximum(arguments["target_lengths"].value, 1), extra.dtype)
    extra = loss.reduced(extra, arguments["reduction"]).tensor
    sources = [(source, m.unchanged) for source in (output.tensor, extra)]
    return replace(output, tensor=m.with_gradient(output.tensor, *sources))


def cdist_by_product(function: Function, x: Tensor, y: Tensor, p: float) -> Output:
    """The square of a Euclidean distance is |x|^2 + |y|^2 - 2 x y."""
    if p != 2:
        return as_output(function(x, y, p))
    squares = m.sum(x * x, -1)[..., :, None] + m.sum(y * y, -1)[..., None, :]
    distance = as_output(function(x.detach(), y.detach(), p)).tensor
    error = accumulator_type(x.dtype).eps * np.sqrt(x.shape[-1]) * squares.value
    error = error + x.shape[-1] * underflow_error(x) / 2
    distance = m.widen(distance, np.nan_to_num(error / (distance.value + np.sqrt(error))))
    distance = unless_overflowing(distance, 2 * squares.value)
    is_lost = (distance.value**2 < 16 * error) | overflows(distance, 2 * squares.value)

    def pull(g: Tensor, on: Tensor, towards: Tensor) -> Tensor:
        return on * m.sum(g, -1, keepdim=True) - m.matmul(g, towards)

    def share(g: Tensor) -> Tensor:
        return m.where(is_lost, np.nan, m.where(distance.value == 0, 0, g / distance))

    return Output(
        m.with_gradient(
            distance,
            (x, lambda g, _: pull(share(g), x, y)),
            (y, lambda g, _: pull(share(g).transpose(), y, x)),
        )
    )


def cosine_through_floor(_: Function, a: Tensor, b: Tensor, dim: int, eps: float) -> Tensor:
    """A norm passes its gradient on even where eps has replaced it."""

    def units(t: Tensor) -> Tensor:
        t = t.typed(m.result_type(a, b)).broadcast_to(m.broadcast_shapes(a.shape, b.shape))
        norm = m.p_norm(t, 2, dim, keepdim=True)
        return t / m.with_gradient(m.where(norm < eps, m.scalar(eps), norm), (norm, m.unchanged))

    return m.sum(units(a) * units(b), dim)


def bce_by_log_sigmoid(_: Function, pred: Tensor, target: Tensor, reduction: int) -> Output:
    """The loss is (1 - target) pred - log_sigmoid(pred), whose terms cancel at a low logit."""
    pred = pred.typed(target.dtype)
    return loss.reduced((1 - target) * pred + m.softplus(-pred), reduction)


def bce_without_log1p(_: Function, pred: Tensor, target: Tensor, reduction: int) -> Output:
    """The logarithm is taken of a rounded 1 - pred."""
    return loss.reduced(-target * m.log(pred) - (1 - target) * m.log(1 - pred), reduction)


def elu_by_exp(_: Function, t: Tensor, alpha: float) -> Output:
    """Below 0 it is alpha (exp(t) - 1), whose terms cancel near 0."""
    below = m.scalar(alpha) * (m.exp(m.where(t.value > 0, 0, t)) - 1)
    return Output(m.where(t.value > 0, t, below), accuracy=DERIVED)


def hardswish_by_relus(_: Function, t: Tensor) -> Output:
    """It clips by a difference of two relus, which cancels for a large t."""
    return Output(t * (relu(t + 3) - relu(t + 3 - 6)) / 6, accuracy=DERIVED)


def sigmoid_from_result(_: Function, t: Tensor) -> Tensor:
    """The slope is y (1 - y) of the rounded result y."""
    return m.with_gradient(m.sigmoid(t), (t, lambda g, y: g * y * (1 - y)))


def tanh_from_result(_: Function, t: Tensor) -> Tensor:
    """The slope is 1 - y^2 of the rounded result y."""
    return m.with_gradient(m.tanh(t), (t, lambda g, y: g * (1 - y * y)))


def logsumexp_from_result(function: Function, t: Tensor, dim: int, keepdim: int) -> Tensor:
    """The slope is exp(t - y) of the rounded result y."""
    kept = as_output(function(t.detach(), dim, 1)).tensor
    result = m.with_gradient(kept, (t, lambda g, y: g * m.exp(t - y)))
    return result.reshape(*reduced_shape(t.shape, m.normalize_dims(dim, t.ndim), bool(keepdim)))


def normalize_by_powers(function: Function, t: Tensor, p: float, dim: int) -> Result:
    """The powers are summed as they are, and not scaled into the range first."""
    if p == 0 or np.isinf(p) or t.size == 0:
        return function(t, p, dim)
    norm = m.pow(m.sum(m.pow(m.abs(t), p), dim, keepdim=True), 1 / m.scalar(p))
    floor = m.precise(SMALLEST_NORM)
    return t / m.where(norm < floor, floor, norm)


def linspace_from_start(function: Function, start: float, end: float, **others: int) -> Output:
    """The last point too is the start plus a multiple of the step."""
    output = as_output(function(start, end, **others))
    points = output.tensor
    if points.size < 2 or not points.dtype.is_float:
        return output
    counts = m.constant(np.arange(points.size), m.F64)
    step = (m.scalar(end) - m.scalar(start)) / (points.size - 1)
    return replace(output, tensor=(m.scalar(start) + counts * step).typed(points.dtype))


def sums_in_f32(function: Function, **arguments: Any) -> Result:
    """With `stepwise`: its sums, and those of its gradient, do accumulate in f32."""
    current_noise().sum_eps = m.F32.eps
    return function(**arguments)


def _with_values(t: Tensor, values: Array) -> Tensor:
    """In place of its own, with the same noise and gradient."""
    runs = t.runs * np.where(values == t.value, 1, values / t.value) if t.dtype.is_float else t.runs
    runs = np.concatenate([values[None].astype(runs.dtype), runs[1:]])
    return t.moved(runs, m.unchanged)


def _converted(arguments: Arguments, convert: Callable[[Array, Tensor | None], Array]) -> Arguments:
    """`convert` is given the values of each tensor with that tensor, and each double with None."""

    def each(value: Any) -> Any:
        if isinstance(value, list):
            return [each(item) for item in value]
        if isinstance(value, Tensor):
            return _with_values(value, convert(value.value, value))
        return float(convert(np.array(value), None)) if isinstance(value, float) else value

    return {name: each(value) for name, value in arguments.items()}


def through_f32(function: Function, **arguments: Any) -> Result:
    """What is converted to a half type is first rounded to f32."""
    return function(**_converted(arguments, lambda values, _: m.F32.round(values)))


def narrowed_scalars(function: Function, **arguments: Any) -> Result:
    """Doubles and 0-d tensors are first converted to the dtype that the op computes in."""
    tensors = [value for _, value in named_values(arguments) if isinstance(value, Tensor)]
    dtype = m.result_type(*tensors)

    def narrowed(values: Array, t: Tensor | None) -> Array:
        if values.ndim or (t is None and not dtype.is_float):
            return values
        return dtype.round(m.F32.round(values) if dtype.is_half else values)

    return function(**_converted(arguments, narrowed))


def nearest_by_ratio(function: Function, input: Tensor, **arguments: Any) -> Output:
    """A pixel's position is a rounded product, so near a whole number it may read either side."""
    reads, is_read = np.array(False), np.array(False)
    for size, count in zip(input.shape[2:], arguments["output_size"], strict=True):
        at = np.arange(count) * size / count
        is_open = (np.abs(at - np.rint(at)) <= 2 * m.F32.eps * at) & (at > 0)
        # A ratio that f32 holds gives a whole product exactly.
        if float(np.float32(size / count)) * count == size:
            is_open &= at != np.rint(at)
        pixels = np.rint(at[is_open])
        reads = reads[..., None] | is_open
        is_read = is_read[..., None] | np.isin(np.arange(size), [pixels, pixels - 1])
    output = as_output(function(input=m.undefined_gradient(input, is_read), **arguments))
    return replace(output, undefined=reads)


FORMULAS: dict[str, Function] = {
    formula.__name__: formula
    for formula in (
        bce_by_log_sigmoid,
        bce_without_log1p,
        cdist_by_product,
        cosine_through_floor,
        ctc_of_logits,
        elu_by_exp,
        hardswish_by_relus,
        linspace_from_start,
        logsumexp_from_result,
        narrowed_scalars,
        nearest_by_ratio,
        normalize_by_powers,
        sigmoid_from_result,
        sums_in_f32,
        tanh_from_result,
        through_f32,
    )
}


def computed_as(name: str, function: Function) -> Function:
    if name not in FORMULAS:
        raise LookupError(f"as_if: expected one of {', '.join(FORMULAS)} but received {name!r}")
    return partial(FORMULAS[name], function)
