"""Back-propagation, and the ways in which an op shapes its gradients."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.maths.dims import Dims, normalize_dims
from assay_reference.maths.movement import where
from assay_reference.maths.sums import sum_to_shape
from assay_reference.noise import current_noise
from assay_reference.tensor import Gradient, Tensor, unchanged, zeros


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


def widen(t: Tensor, spread: ArrayLike) -> Tensor:
    """Adds absolute noise, for a step in which a sound kernel loses more than the formula does."""
    return Tensor(current_noise().add(t.runs, np.asarray(spread)), t.dtype, [(t, unchanged)])


def may_underflow(t: Tensor) -> Tensor:
    """Adds the error of storing an intermediate that is subnormal in its dtype."""
    return widen(t, np.minimum(np.abs(t.value), t.dtype.subnormal_step / 2))


def share_spread(t: Tensor, dims: Dims) -> Tensor:
    """Raises each element's spread to at least the RMS spread of its row along `dims`."""
    if len(t.runs) == 1 or t.size == 0:
        return t
    variance = np.square(t.runs[1:] - t.value).mean(0)
    row_variance = variance.mean(normalize_dims(dims, t.ndim), keepdims=True)
    return widen(t, np.sqrt(np.maximum(row_variance - variance, 0)))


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
        and not np.logical_and(earlier.value, gradient.value).any()
    ):
        totals[tensor] = where(earlier.value != 0, earlier, gradient)
    else:
        totals[tensor] = earlier + gradient


def backward(seeds: Sequence[tuple[Tensor, Tensor]], inputs: Sequence[Tensor]) -> list[Tensor]:
    """The gradients of the inputs, from (output, upstream gradient) pairs. Uses up the tape."""
    totals: dict[Tensor, Tensor] = {}
    for output, upstream in seeds:
        _accumulate(totals, output, upstream)
    order = _consumers_first(totals)
    for tensor in order:
        tensor.tracked = False
    for tensor in order:
        tape, tensor.tape = tensor.tape, ()
        if tape:
            gradient = totals.pop(tensor)
            for source, rule in tape:
                _accumulate(totals, source, sum_to_shape(rule(gradient, tensor), source.shape))
    return [totals[t].typed(t.dtype) if t in totals else zeros(t.shape, t.dtype) for t in inputs]
