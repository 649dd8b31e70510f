"""The gradient outputs of a call, and where they are defined."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from assay_reference.case import Arguments, Message, float_tensors, read_tensor
from assay_reference.declare import DERIVED, EXACT, GradientDomain, Output
from assay_reference.dtypes import F64, Array, Shape
from assay_reference.errors import require
from assay_reference.maths import require_shape, share_spread
from assay_reference.maths.gradients import backward
from assay_reference.noise import accumulator_type
from assay_reference.tensor import Tensor


def track(arguments: Arguments, names: Sequence[str]) -> dict[str, Tensor]:
    """Starts the tape at the named arguments that are present, floating and not frozen."""
    given = float_tensors({name: arguments.get(name) for name in names})
    inputs = {name: tensor for name, tensor in given.items() if not tensor.is_frozen}
    for tensor in inputs.values():
        tensor.tracked = True
    return inputs


def _upstream(request: Message, results: Sequence[Tensor]) -> list[Tensor]:
    pattern = request.get("upstream_pattern")
    if pattern is None:
        given = [read_tensor(message) for message in request["case"].get("upstream") or []]
        require(len(given) <= len(results), "expected no more upstream gradients than outputs")
        for gradient, result in zip(given, results, strict=False):
            require(result.dtype.is_float, "expected upstream gradients for floating outputs only")
            require_shape("upstream", gradient, result.shape)
        return given
    gradients = []
    for result in results[: pattern["count"]]:
        if not result.dtype.is_float:
            break
        period = result.dtype.to_bytes(np.array(pattern["values"], float))
        length = result.size * result.dtype.size
        data = (period * (length // len(period) + 1))[:length]
        gradients.append(
            read_tensor({"dtype": result.dtype.name, "shape": result.shape, "data": data})
        )
    return gradients


def _not_finite(tensor: Tensor) -> Array:
    """Includes results that overflow their dtype."""
    return np.asarray(~(np.abs(tensor.value) <= tensor.dtype.largest))


def _overflows_accumulator(tensor: Tensor) -> bool:
    size = np.abs(tensor.value)
    return bool(((size > accumulator_type(tensor.dtype).largest) & (size < np.inf)).any())


def _depends_on_route(gradient: Tensor) -> Array:
    """Autograd's cast to a half type may go through f32, and round twice."""
    dtype, value = gradient.dtype, gradient.value
    return np.asarray(dtype.round(value) != dtype.round(accumulator_type(dtype).round(value)))


def _any_to_shape(mask: Array, shape: Shape) -> Array:
    mask = np.broadcast_to(mask, np.broadcast_shapes(mask.shape, shape))
    padded = (1,) * (mask.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return np.asarray(mask.any(axes)).reshape(shape)


def _outside_domain(domain: GradientDomain, given: list[Tensor], results: list[Tensor]) -> Array:
    """A mask that broadcasts against the inputs."""
    if domain == "everywhere":
        return np.array(False)
    if domain == "masked":
        return np.array(not all((tensor.value < np.inf).all() for tensor in given))
    if domain == "lanewise":
        return np.array(any(_overflows_accumulator(result) for result in results))
    if domain == "elementwise":
        # A total says nothing of the terms that went into it.
        unreduced = [result for result in results if result.ndim >= max(t.ndim for t in given)]
        return np.asarray(reduce(np.logical_or, map(_not_finite, given + unreduced)))
    return np.array(any(_not_finite(tensor).any() for tensor in given + results))


def _second_derivatives(
    inputs: dict[str, Tensor],
    upstream: list[Tensor],
    gradients: list[Output],
    results: list[Tensor],
) -> dict[str, Output]:
    """The gradients of the sum of each gradient times its input's tangent."""
    pairs = zip(gradients, inputs.values(), strict=True)
    seeds = [(gradient.tensor, t.tangent) for gradient, t in pairs if t.tangent is not None]
    leaves = inputs | {f"upstream[{index}]": tensor for index, tensor in enumerate(upstream)}
    is_open = any(np.any(gradient.undefined) for gradient in gradients)
    is_open |= any(np.isnan(result.value).any() for result in results)
    outputs = {}
    for name, second in zip(leaves, backward(seeds, list(leaves.values())), strict=True):
        # Libraries expand these formulas in many ways, whose terms cancel in different elements.
        shared = share_spread(second, None)
        undefined = is_open | ~np.isfinite(second.value)
        outputs[f"second.{name}"] = Output(shared, DERIVED, undefined, one_sided=True)
    return outputs


def gradient_outputs(
    request: Message,
    domain: GradientDomain,
    arguments: Arguments,
    inputs: dict[str, Tensor],
    results: list[Tensor],
) -> dict[str, Output]:
    upstream = _upstream(request, results)
    if not upstream:
        return {}
    results = results[: len(upstream)]
    again = any(tensor.tangent is not None for tensor in inputs.values())
    for tensor in upstream:
        tensor.tracked = again
    seeds = list(zip(results, upstream, strict=True))
    gradients = backward(seeds, list(inputs.values()), again=again)
    outside = _outside_domain(domain, [*float_tensors(arguments).values(), *upstream], results)
    outputs = {}
    for name, gradient in zip(inputs, gradients, strict=True):
        only_finite = domain in ("masked", "lanewise")
        undefined = ~np.isfinite(gradient.value) if only_finite else np.isnan(gradient.value)
        if outside.any():
            undefined = undefined | _any_to_shape(outside, gradient.shape)
        accuracy = EXACT if gradient.only_moved else DERIVED
        if gradient.only_moved and any(tensor.dtype is F64 for tensor in upstream):
            undefined = undefined | _depends_on_route(gradient)
        outputs[f"grad.{name}"] = Output(gradient, accuracy, undefined)
    if again:
        outputs |= _second_derivatives(inputs, upstream, [*outputs.values()], results)
    return outputs
