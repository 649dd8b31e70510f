"""Back-propagation, and the ways in which an op shapes its gradients."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.maths.movement import where
from assay_reference.maths.sums import sum_to_shape
from assay_reference.tensor import Gradient, Tensor, zeros


def with_gradient(result: Tensor, *sources: tuple[Tensor, Gradient]) -> Tensor:
    """Replaces the gradient of a composite by one formula for each of its inputs."""
    return Tensor(result.runs, result.dtype, sources, only_moved=result.only_moved)


def undefined_gradient(t: Tensor, mask: ArrayLike) -> Tensor:
    """t, but any gradient that flows back through the masked elements is not judged."""
    mask = np.asarray(mask, bool)
    if not (t.tracked and mask.any()):
        return t
    expanded = t.broadcast_to(np.broadcast_shapes(t.shape, mask.shape))
    return with_gradient(expanded, (expanded, lambda g, _: where(mask, np.nan, g)))


def _consumers_first(outputs: Iterable[Tensor]) -> list[Tensor]:
    order, seen = [], set()
    pending = [(output, False) for output in outputs]
    while pending:
        tensor, finished = pending.pop()
        if finished:
            order.append(tensor)
        elif tensor not in seen:
            seen.add(tensor)
            pending.append((tensor, True))
            pending += [(source, False) for source, _ in tensor.tape]
    return order[::-1]


def _accumulate(totals: dict[Tensor, Tensor], tensor: Tensor, gradient: Tensor) -> None:
    earlier = totals.get(tensor)
    if earlier is None:
        totals[tensor] = gradient
    elif (
        earlier.only_moved
        and gradient.only_moved
        and not (earlier.tracked or gradient.tracked)
        and not np.logical_and(earlier.value, gradient.value).any()
    ):
        totals[tensor] = where(earlier.value != 0, earlier, gradient)
    else:
        totals[tensor] = earlier + gradient


def backward(
    seeds: Sequence[tuple[Tensor, Tensor]], inputs: Sequence[Tensor], *, again: bool = False
) -> list[Tensor]:
    """The gradients of the inputs, from (output, upstream gradient) pairs.

    It uses up the tape, unless the gradients are to be differentiated `again`.
    """
    totals: dict[Tensor, Tensor] = {}
    for output, upstream in seeds:
        _accumulate(totals, output, upstream)
    order = _consumers_first(totals)
    for tensor in order:
        tensor.tracked &= again
    for tensor in order:
        tape, tensor.tape = tensor.tape, tensor.tape if again else ()
        if tape:
            gradient = totals.pop(tensor)
            for source, rule in tape:
                _accumulate(totals, source, sum_to_shape(rule(gradient, tensor), source.shape))
    return [totals[t].typed(t.dtype) if t in totals else zeros(t.shape, t.dtype) for t in inputs]
