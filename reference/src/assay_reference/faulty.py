"""Formulas that libraries are known to take for an op's own. A finding's `as_if` names one.

They bound what a recorded fault can give, so that another fault in the same op still fails.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from assay_reference import maths as m
from assay_reference.accumulator import overflows, unless_overflowing
from assay_reference.declare import Output, Result
from assay_reference.maths import Tensor
from assay_reference.noise import accumulator_type
from assay_reference.ops import linalg, loss


def ctc_of_logits(**arguments: Any) -> Output:
    """The gradient is that for the logits under a log_softmax: it has exp(log_probs) added."""
    output, log_probs = loss.ctc_loss(**arguments), arguments["log_probs"]
    in_time = np.arange(log_probs.shape[0])[:, None] < arguments["input_lengths"].value
    extra = m.sum(m.exp(m.where(in_time[..., None], log_probs, -np.inf)), (0, 2))
    if arguments["reduction"] == loss.MEAN:
        extra = extra / m.constant(np.maximum(arguments["target_lengths"].value, 1), extra.dtype)
    extra = loss.reduced(extra, arguments["reduction"]).tensor
    sources = [(source, m.unchanged) for source in (output.tensor, extra)]
    return replace(output, tensor=m.with_gradient(output.tensor, *sources))


def cdist_by_product(x: Tensor, y: Tensor, p: float) -> Output:
    """The square of a Euclidean distance is |x|^2 + |y|^2 - 2 x y."""
    if p != 2:
        return linalg.cdist(x, y, p)
    squares = m.sum(x * x, -1)[..., :, None] + m.sum(y * y, -1)[..., None, :]
    distance = linalg.cdist(x.detach(), y.detach(), p).tensor
    error = accumulator_type(x.dtype).eps * np.sqrt(x.shape[-1]) * squares.value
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


def cosine_through_floor(a: Tensor, b: Tensor, dim: int, eps: float) -> Tensor:
    """A norm passes its gradient on even where eps has replaced it."""

    def units(t: Tensor) -> Tensor:
        t = t.typed(m.result_type(a, b)).broadcast_to(m.broadcast_shapes(a.shape, b.shape))
        norm = m.p_norm(t, 2, dim, keepdim=True)
        return t / m.with_gradient(m.where(norm < eps, m.scalar(eps), norm), (norm, m.unchanged))

    return m.sum(units(a) * units(b), dim)


def bce_by_log_sigmoid(pred: Tensor, target: Tensor, reduction: int) -> Output:
    """The loss is (1 - target) pred - log_sigmoid(pred), whose terms cancel at a low logit."""
    pred = pred.typed(target.dtype)
    return loss.reduced((1 - target) * pred + m.softplus(-pred), reduction)


def sigmoid_from_result(t: Tensor) -> Tensor:
    """The slope is y (1 - y) of the rounded result y."""
    return m.with_gradient(m.sigmoid(t), (t, lambda g, y: g * y * (1 - y)))


def tanh_from_result(t: Tensor) -> Tensor:
    """The slope is 1 - y^2 of the rounded result y."""
    return m.with_gradient(m.tanh(t), (t, lambda g, y: g * (1 - y * y)))


FORMULAS: dict[str, Callable[..., Result]] = {
    function.__name__: function
    for function in (
        ctc_of_logits,
        cdist_by_product,
        cosine_through_floor,
        bce_by_log_sigmoid,
        sigmoid_from_result,
        tanh_from_result,
    )
}
