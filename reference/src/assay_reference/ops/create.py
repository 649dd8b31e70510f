"""New tensors: constants, ranges, grids and copies of host memory."""

import math
from collections.abc import Sequence

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import DTypeCode
from assay_reference.declare import ACCUMULATED, EXACT, Output, moves, op
from assay_reference.maths import DType, Shape, Tensor, require

from_memory = moves.like(
    dtypes="any", gradients="", traits=trait.SCALAR, generator="from_memory", transfers="upload"
)
progression = op.like(ACCUMULATED, traits=trait.EXTREME | trait.SCALAR | trait.LONG)


def checked_shape(sizes: Sequence[int]) -> Shape:
    require(all(size >= 0 for size in sizes), f"expected no negative size but received {sizes}")
    return tuple(sizes)


def _require_held(value: float, dtype: DType) -> None:
    if dtype.is_float:
        held = not math.isfinite(value) or abs(value) <= dtype.largest
    else:
        held = float(value).is_integer() and bool(dtype.in_integer_range(value))
    require(held, f"expected a value that {dtype} can hold but received {value}")


def element(value: float, dtype: DType) -> Tensor:
    """A double argument as it is stored in a tensor: rounded once or truncated, and in range."""
    if not dtype.is_float and dtype is not m.BOOL:
        value = float(np.trunc(value))
    _require_held(value, dtype)
    return m.constant(dtype.round(np.array(float(value))), dtype)


@moves(dtypes="logical", traits=trait.EXTREME | trait.SCALAR, generator="full")
def full(shape: list[int], value: float, dtype: DTypeCode) -> Tensor:
    """torch.full; value passes through a double, so i64 is exact only to 2^53."""
    return element(value, m.dtype_from_code(dtype)).broadcast_to(checked_shape(shape))


@moves(dtypes="any", generator="shaped")
def zeros(shape: list[int], dtype: DTypeCode) -> Tensor:
    """torch.zeros; empty shape gives a 0-d tensor."""
    return full(shape, 0, dtype)


@moves(dtypes="any", generator="shaped")
def ones(shape: list[int], dtype: DTypeCode) -> Tensor:
    """torch.ones; empty shape gives a 0-d tensor."""
    return full(shape, 1, dtype)


@moves(dtypes="logical", gradients="", traits=trait.EXTREME | trait.SCALAR, generator="full_like")
def full_like(t: Tensor, value: float) -> Tensor:
    """torch.full_like; keeps dtype, device and memory format."""
    return element(value, t.dtype).broadcast_to(t.shape)


@moves(dtypes="any", gradients="")
def zeros_like(t: Tensor) -> Tensor:
    """torch.zeros_like; keeps dtype, device and memory format."""
    return full_like(t, 0)


@moves(dtypes="any", gradients="")
def ones_like(t: Tensor) -> Tensor:
    """torch.ones_like; keeps dtype, device and memory format."""
    return full_like(t, 1)


@from_memory(parameters="bytes[*] data, i64[] shape, dtype dtype, device device")
def from_blob(data: Tensor, shape: list[int], dtype: DTypeCode) -> Tensor:
    """copy of row-major host memory; trusts the caller for numel*itemsize bytes (from_bytes
    checks)."""
    target, available = m.dtype_from_code(dtype), data.dtype.to_bytes(data.value)
    count = math.prod(checked_shape(shape)) * target.size
    require(len(available) >= count, f"expected {count} bytes but received {len(available)}")
    return m.constant(target.from_bytes(available[:count]).reshape(shape), target)


@from_memory(parameters="bytes[nbytes] data, i64 nbytes, i64[] shape, dtype dtype, device device")
def from_bytes(data: Tensor, shape: list[int], dtype: DTypeCode) -> Tensor:
    """from_blob, refusing a byte count that does not match the shape."""
    result = from_blob(data, shape, dtype)
    count, available = result.size * result.dtype.size, data.size * data.dtype.size
    require(available == count, f"expected {count} bytes but received {available}")
    return result


def _progression(start: float, step: Tensor, count: int, dtype: DType) -> Tensor:
    return m.scalar(start) + step * m.constant(np.arange(count), dtype)


def _truncated_linspace(start: int, end: int, steps: int) -> list[int]:
    gaps = max(steps - 1, 1)
    numerators = (start * gaps + (end - start) * i for i in range(steps))
    return [n // gaps if n >= 0 else -(-n // gaps) for n in numerators]


@progression(generator="linspace")
def linspace(start: float, end: float, steps: int, dtype: DTypeCode) -> Output:
    """torch.linspace, end included."""
    target = m.dtype_from_code(dtype)
    checked_shape([steps])
    _require_held(start, target)
    _require_held(end, target)
    if not target.is_float:
        points = _truncated_linspace(int(start), int(end), steps)
        return Output(m.constant(np.array(points, np.int64), target))
    step = (m.scalar(end) - m.scalar(start)) / max(steps - 1, 1)
    is_end = np.arange(steps) == max(steps - 1, 1)
    result = m.where(is_end, m.scalar(end), _progression(start, step, steps, target))
    return Output(result, undefined=not (math.isfinite(start) and math.isfinite(end)))


def _integer_range(start: float, end: float, step: float, dtype: DType) -> Tensor:
    _require_held(start, dtype)
    _require_held(step, m.I64)
    points = range(int(start), math.ceil(end) if step > 0 else math.floor(end), int(step))
    if points:
        _require_held(points[-1], dtype)
    return m.constant(np.array(points, np.int64), dtype)


@progression(generator="arange")
def arange(start: float, end: float, step: float, dtype: DTypeCode) -> Tensor:
    """torch.arange, end excluded; bounds are doubles even for integer dtypes."""
    target = m.dtype_from_code(dtype)
    require(np.isfinite([start, end, step]).all(), "expected a finite start, end and step")
    reaches_end = step != 0 and (end >= start if step > 0 else end <= start)
    require(reaches_end, f"expected a step from {start} towards {end} but received {step}")
    if not target.is_float:
        return _integer_range(start, end, step, target)
    # By convention the quotient is a double, so that 0 to 0.9 by 0.3 has three elements.
    span = end - start
    quotient = span / step if math.isfinite(span) else (end / 2 - start / 2) / step * 2
    return _progression(start, m.scalar(step), math.ceil(quotient), target)


@moves(dtypes="logical", generator="eye")
def eye(n: int, dtype: DTypeCode) -> Tensor:
    """torch.eye, square only."""
    checked_shape([n])
    return m.constant(np.eye(n), m.dtype_from_code(dtype))


@op(EXACT, dtypes="i64", gradients="", generator="one_hot", transfers="download")
def one_hot(t: Tensor, num_classes: int) -> Tensor:
    """F.one_hot of i64 labels, but the result is f32; -1 infers max+1 classes."""
    require(t.dtype is m.I64, f"expected i64 labels but received {t.dtype}")
    classes = int(t.value.max(initial=-1)) + 1 if num_classes == -1 else num_classes
    require(classes > 0, f"expected at least one class but received {classes}")
    require(((t >= 0) & (t < classes)).all(), f"expected labels from 0 to {classes - 1}")
    return m.constant(t.value[..., None] == np.arange(classes), m.F32)


@moves(
    traits=trait.SCALAR | trait.LONG_BACKWARD | trait.SEVERAL_OUTPUTS | trait.VIEW,
    generator="meshgrid",
    results="tensor[]",
)
def meshgrid(tensors: list[Tensor]) -> list[Tensor]:
    """torch.meshgrid(indexing="ij"); results are stride-0 views."""
    m.same_dtype(*tensors)
    require(all(t.ndim <= 1 for t in tensors), "expected tensors of rank 0 or 1")
    shape = tuple(t.size for t in tensors)
    return [
        t.reshape(t.size, *(1,) * (len(shape) - axis - 1)).broadcast_to(shape)
        for axis, t in enumerate(tensors)
    ]
