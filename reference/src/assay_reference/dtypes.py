"""The six element types: their limits, rounding and bytes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay_reference.errors import Rejected

Array = NDArray[Any]
Shape = tuple[int, ...]

# Of a float64.
EXPONENT_BITS = 0x7FF << 52


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    name: str
    code: int
    # The NumPy type with the same bytes.
    storage: str
    fraction_bits: int = 0
    max_exponent: int = 0

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def is_float(self) -> bool:
        return self.fraction_bits > 0

    @cached_property
    def is_half(self) -> bool:
        return self.is_float and self.size == 2

    @cached_property
    def size(self) -> int:
        return np.dtype(self.storage).itemsize

    @cached_property
    def eps(self) -> float:
        return 2.0**-self.fraction_bits

    @cached_property
    def largest(self) -> float:
        return (2 - self.eps) * 2.0**self.max_exponent

    @cached_property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.max_exponent)

    @cached_property
    def subnormal_step(self) -> float:
        return self.smallest_normal * self.eps

    def in_integer_range(self, values: Array | float) -> Array:
        """Where whole numbers fit this integer type. NaN does not."""
        limit = 2 ** (8 * self.size - 1)
        return np.asarray((values >= -limit) & (values < limit))

    def ulp(self, values: Array) -> Array:
        """The distance between neighbouring numbers of this type, around each finite value."""
        magnitude = np.maximum(np.abs(values), self.smallest_normal)
        if magnitude.dtype == np.float64 and np.isfinite(magnitude).all():
            # With its fraction cleared, a number is the power of two at or below it.
            power = (magnitude.view(np.int64) & EXPONENT_BITS).view(np.float64)
            return np.asarray(power * self.eps)
        _, exponent = np.frexp(magnitude)
        return np.asarray(np.ldexp(magnitude.dtype.type(self.eps), exponent - 1))

    def round(self, values: Array) -> Array:
        """Converts with a single rounding: to nearest even for floats, towards zero for integers.

        Integers come back as int64, and floats in a type at least as wide as float64.
        """
        if not self.is_float:
            return values.astype(np.int64).astype(self.storage).astype(np.int64)
        if values.dtype.kind != "f":
            values = values.astype(np.longdouble)
        wide = np.promote_types(values.dtype, np.float64)
        if not self.is_half:
            return values.astype(self.storage).astype(wide)
        # NumPy has no bf16, and reaches f16 from longdouble by rounding twice.
        step = self.ulp(values.astype(wide, copy=False))
        rounded = np.asarray(np.rint(values / step) * step)
        overflows = np.abs(rounded) > self.largest
        if not overflows.any():
            return rounded
        return np.where(overflows, np.copysign(np.inf, rounded), rounded)

    def to_bytes(self, values: Array) -> bytes:
        if self.is_half:
            values = self.round(values)
        if self is BF16:
            return (values.astype(np.float32).view(np.uint32) >> 16).astype(self.storage).tobytes()
        return values.astype(self.storage, copy=False).tobytes()

    def from_bytes(self, data: bytes) -> Array:
        stored = np.frombuffer(data, self.storage)
        if self is BF16:
            return (stored.astype(np.uint32) << 16).view(np.float32)
        return stored


I32 = DType("i32", 3, "i4")
I64 = DType("i64", 4, "i8")
F16 = DType("f16", 5, "f2", fraction_bits=10, max_exponent=15)
F32 = DType("f32", 6, "f4", fraction_bits=23, max_exponent=127)
F64 = DType("f64", 7, "f8", fraction_bits=52, max_exponent=1023)
BF16 = DType("bf16", 15, "u2", fraction_bits=7, max_exponent=127)
DTYPES = {dtype.name: dtype for dtype in (F16, BF16, F32, F64, I32, I64)}


def dtype_from_code(code: int) -> DType:
    for dtype in DTYPES.values():
        if dtype.code == code:
            return dtype
    raise Rejected(f"expected a dtype code but received {code}")


def promote_types(a: DType, b: DType) -> DType:
    """The smallest type of the higher category that is no smaller than either of that category."""
    if a is b:
        return a
    if a.is_float != b.is_float:
        return a if a.is_float else b
    if a.size == b.size:
        return F32  # Neither half type holds the other.
    return a if a.size > b.size else b


def float_type(dtype: DType) -> DType:
    """The result type of mathematics that leaves the integers."""
    return dtype if dtype.is_float else F32
