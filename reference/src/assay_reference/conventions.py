"""Answers by what a subject documents, where that differs from the catalogue's choice."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from assay_reference import maths as m
from assay_reference.case import Message
from assay_reference.declare import Result
from assay_reference.dtypes import DTYPES, F32, F64, Array, DType
from assay_reference.noise import accumulator_type
from assay_reference.tensor import Tensor

Function = Callable[..., Result]
# Where the first tensor equals a number or the argument of that name, and the slope there.
Slopes = Sequence[tuple[float | str, float]]


def _with_slope(result: Tensor, t: Tensor, point: Any, slope: float) -> Tensor:
    sources = [(t, lambda g, _: g * slope)]
    if isinstance(point, Tensor):
        sources.append((point, lambda g, _: g * (1 - slope)))
    at_point = t.value == (point.value if isinstance(point, Tensor) else point)
    return m.where(at_point, m.with_gradient(result.detach(), *sources), result)


def with_slopes(function: Function, slopes: Slopes) -> Function:
    """For an elementwise op. A gradient that the op leaves open stays so."""

    def declared(**arguments: Any) -> Result:
        result = function(**arguments)
        first = arguments["t" if "t" in arguments else "a"]
        for point, slope in slopes:
            if isinstance(result, Tensor) and result.tracked:
                place = arguments[point] if isinstance(point, str) else point
                result = _with_slope(result, first, place, slope)
        return result

    return declared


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


def allow_flushing(output: Message, other: Message | None) -> Message:
    """Widens an output's bounds to take in zero for a subnormal, and `other`, its flushed twin."""
    dtype = DTYPES[output["dtype"]]
    if "rule" in output or (other is not None and other["shape"] != output["shape"]):
        return output
    want, bound = _read(output, "want"), _read(output, "bound")
    extra = np.where(np.abs(want) - np.nan_to_num(bound) < _least_kept(dtype), np.abs(want), 0)
    if other is not None:
        twin = _read(other, "want")
        is_same = (twin == want) | (np.isnan(twin) & np.isnan(want))
        reach = np.nan_to_num(
            np.abs(twin - want) + _read(other, "bound"), nan=np.inf, posinf=np.inf
        )
        reach = reach + np.where(np.abs(twin) < _least_kept(dtype), np.abs(twin), 0)
        extra = np.maximum(extra, np.where(is_same, 0, reach))
    if not extra.any():
        return output
    stored = F64 if dtype is F64 else F32
    widened = np.where(extra > 0, (np.nan_to_num(bound, posinf=np.inf) + extra) * 1.001, bound)
    changes = {"bound": _encode(widened, stored), "signed_zeros": False}
    if "spread" in output:
        spread = np.where(extra > 0, np.inf, _read(output, "spread"))
        changes["spread"] = _encode(spread, DTYPES[output["spread"]["dtype"]])
    return output | changes


def _encode(values: Array, dtype: DType) -> Message:
    # Rounded up, so that a subnormal bound is not lost.
    stored = np.nextafter(values.astype(dtype.storage), np.inf, dtype=dtype.storage)
    data = np.where(values == 0, 0, stored).astype(dtype.storage).tobytes()
    return {"dtype": dtype.name, "data": data}
