"""Answers by what a subject documents, where that differs from the catalogue's choice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from assay_reference import bounds
from assay_reference import maths as m
from assay_reference.case import Message
from assay_reference.declare import Output, Result, named_outputs
from assay_reference.dtypes import DTYPES, Array, DType, promote_types
from assay_reference.noise import accumulator_type
from assay_reference.tensor import Tensor

Function = Callable[..., Result]
# Where the first tensor equals a number or the argument of that name, and the slope there.
Slopes = Sequence[tuple[float | str, float]]


def as_output(result: Result) -> Output:
    if not isinstance(result, Tensor | Output):
        raise TypeError("this convention is for ops with one result")
    return Output(result) if isinstance(result, Tensor) else result


def _with_slope(result: Tensor, t: Tensor, point: Any, slope: float) -> Tensor:
    sources = [(t, lambda g, _: g * slope)]
    if isinstance(point, Tensor):
        sources.append((point, lambda g, _: g * (1 - slope)))
    at_point = t.value == (point.value if isinstance(point, Tensor) else point)
    return m.where(at_point, m.with_gradient(result.detach(), *sources), result)


def _with_slopes(function: Function, slopes: Slopes) -> Function:
    """For an elementwise op. A gradient that the op leaves open stays so."""

    def declared(**arguments: Any) -> Result:
        result = function(**arguments)
        output = as_output(result)
        if not output.tensor.tracked:
            return result
        tensor, first = output.tensor, arguments["t" if "t" in arguments else "a"]
        for point, slope in slopes:
            place = arguments[point] if isinstance(point, str) else point
            tensor = _with_slope(tensor, first, place, slope)
        return replace(output, tensor=tensor)

    return declared


def _with_shared_ties(function: Function) -> Function:
    """For an op that picks an element of `t`, along `dim` if it has one."""

    def declared(**arguments: Any) -> Result:
        output, t = as_output(function(**arguments)), arguments["t"]
        result, axes = output.tensor, m.normalize_dims(arguments.get("dim"), t.ndim)
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(t.shape))
        winners = t.value == result.value.reshape(kept)
        ties = np.sum(winners, axes, keepdims=True)

        def gradient(g: Tensor, _: Tensor) -> Tensor:
            return m.where(winners & (ties > 1), g.reshape(*kept) / m.constant(ties, t.dtype), 0)

        if not (t.tracked and np.any(ties > 1)):
            return output
        shared = m.with_gradient(result.detach(), (t, gradient))
        return replace(output, tensor=m.where(ties.reshape(result.shape) > 1, shared, result))

    return declared


def _rounds_two_ways(values: Array, dtype: DType) -> bool:
    """A conversion to a half type may go through f32."""
    twice = dtype.round(accumulator_type(dtype).round(values))
    return dtype.is_half and not np.array_equal(dtype.round(values), twice, equal_nan=True)


def _with_promotion(
    function: Function, names: Sequence[str], widens: Mapping[str, str], *, keeps_dtype: bool
) -> Function:
    def declared(**arguments: Any) -> Result:
        given = {name: arguments[name] for name in names if arguments[name] is not None}
        dtype = reduce(promote_types, (t.dtype for t in given.values() if isinstance(t, Tensor)))
        dtype = DTYPES[widens.get(dtype.name, dtype.name)]
        converted, is_open = dict(arguments), False
        for name, value in given.items():
            if isinstance(value, Tensor):
                converted[name] = value.to(dtype)
                is_open |= not value.dtype.is_float and _rounds_two_ways(value.value, dtype)
            elif dtype.is_float:
                converted[name] = float(dtype.round(np.array(value)))
                is_open |= _rounds_two_ways(np.array(value), dtype)
        result = function(**converted)
        if keeps_dtype:
            output, usual = as_output(result), as_output(function(**arguments))
            result = replace(output, tensor=output.tensor.typed(usual.tensor.dtype))
        if not is_open:
            return result
        outputs = named_outputs(result).items()
        return {name: replace(output, undefined=np.array(True)) for name, output in outputs}

    return declared


def followed(function: Function, op: str, conventions: Sequence[Message]) -> Function:
    """The op as the subject means it. Its arguments are converted before all else."""
    for convention in conventions:
        if slopes := convention.get("slopes", {}).get(op):
            function = _with_slopes(function, slopes)
        if op in convention.get("shares_ties", ()):
            function = _with_shared_ties(function)
    for convention, key in product(conventions, ("promotes", "compares")):
        if names := convention.get(key, {}).get(op):
            widens = convention.get("widens", {})
            function = _with_promotion(function, names, widens, keeps_dtype=key == "compares")
    return function


def _least_kept(dtype: DType) -> float:
    """f16 is computed in f32, where its subnormals are normal."""
    return accumulator_type(dtype).smallest_normal if dtype.is_float else 0


def flushed(value: Any) -> Any:
    """A case, or a part of one, with zeros for its subnormal elements."""
    if isinstance(value, list):
        return [flushed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not isinstance(value.get("data"), bytes):
        return {key: flushed(item) for key, item in value.items()}
    dtype = DTYPES[value["dtype"]]
    values = dtype.from_bytes(value["data"])
    if not (is_subnormal := (values != 0) & (np.abs(values) < _least_kept(dtype))).any():
        return value
    return value | {"data": dtype.to_bytes(np.where(is_subnormal, values * 0, values))}


def _read(output: Message, key: str) -> Array:
    if key not in output:
        return np.zeros(1)
    return DTYPES[output[key]["dtype"]].from_bytes(output[key]["data"]).astype(np.longdouble)


def _reach_of_zero(want: Array, bound: Array, dtype: DType) -> Array:
    """The distance to zero, where a right value may be subnormal."""
    return np.where(np.abs(want) - bound < _least_kept(dtype), np.abs(want), 0)


def allow_flushing(output: Message, twin: Message | None) -> Message:
    """Widens the bounds to take in zero for a subnormal, and the output for flushed inputs."""
    dtype = DTYPES[output["dtype"]]
    if "rule" in output or (twin is not None and twin["shape"] != output["shape"]):
        return output
    want, bound = _read(output, "want"), _read(output, "bound")
    reach = _reach_of_zero(want, bound, dtype)
    changes: Message = {}
    if twin is not None:
        other, other_bound = _read(twin, "want"), _read(twin, "bound")
        margin = np.maximum(other_bound, _reach_of_zero(other, other_bound, dtype))
        distance = np.nan_to_num(np.abs(other - want) + margin, nan=np.inf, posinf=np.inf)
        is_same = (other == want) | (np.isnan(other) & np.isnan(want))
        reach = np.maximum(reach, np.where(is_same & ~np.isinf(other_bound), 0, distance))
        # A kernel may compare a subnormal input as zero, and then pass it on as it is.
        least = _least_kept(dtype)
        reach = np.fmax(reach, np.where(np.abs(other) < least, np.abs(want) + least, 0))
        if ((other == 0) & (want == 0) & (np.signbit(other) != np.signbit(want))).any():
            changes["signed_zeros"] = False
    is_wider = (reach > 0) & ~(reach <= bound)
    if is_wider.any():
        changes["bound"] = bounds.encode_bound(np.where(is_wider, reach, bound), dtype)
    if "spread" in output:
        # A flushed value says nothing about bias or precision.
        is_flushed = is_wider | ((want != 0) & (np.abs(want) < _least_kept(dtype)))
        spread = np.where(is_flushed, np.inf, _read(output, "spread"))
        changes["spread"] = bounds.encode_spread(spread, dtype, spread.shape)
    return output | changes
