"""The element types: their limits, rounding and bytes."""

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
    # Without infinities, the exponent that they would take holds numbers too, all but one NaN.
    has_infinity: bool = True

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def is_float(self) -> bool:
        return self.fraction_bits > 0

    @cached_property
    def is_half(self) -> bool:
        return self.is_float and self.size == 2

    @cached_property
    def is_fp8(self) -> bool:
        return self.is_float and self.size == 1

    @cached_property
    def category(self) -> int:
        """In type promotion, floats outrank integers, and those bool."""
        return 2 if self.is_float else int(self is not BOOL)

    @cached_property
    def size(self) -> int:
        return np.dtype(self.storage).itemsize

    @cached_property
    def eps(self) -> float:
        return 2.0**-self.fraction_bits

    @cached_property
    def largest(self) -> float:
        if not self.has_infinity:
            return (2 - 2 * self.eps) * 2.0 ** (self.max_exponent + 1)
        return (2 - self.eps) * 2.0**self.max_exponent

    @cached_property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.max_exponent)

    @cached_property
    def subnormal_step(self) -> float:
        return self.smallest_normal * self.eps

    def in_integer_range(self, values: Array | float) -> Array:
        """Where whole numbers fit this integer type. NaN does not."""
        if self is BOOL:
            return np.asarray((values >= 0) & (values < 2))
        limits = np.iinfo(self.storage)
        return np.asarray((values >= limits.min) & (values < limits.max + 1))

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
        if self is BOOL:
            return np.asarray(values != 0, np.int64)
        if not self.is_float:
            return values.astype(np.int64).astype(self.storage).astype(np.int64)
        if values.dtype.kind != "f":
            values = values.astype(np.longdouble)
        wide = np.promote_types(values.dtype, np.float64)
        if self.size > 2:
            return values.astype(self.storage).astype(wide)
        # NumPy has no bf16 and no FP8, and reaches f16 from longdouble by rounding twice.
        step = self.ulp(values.astype(wide, copy=False))
        rounded = np.asarray(np.rint(values / step) * step)
        overflows = np.abs(rounded) > self.largest
        if not overflows.any():
            return rounded
        beyond = np.inf if self.has_infinity else np.nan
        return np.where(overflows, np.copysign(beyond, rounded), rounded)

    @cached_property
    def _fp8_values(self) -> Array:
        """By their bits."""
        exponent, fraction = np.divmod(np.arange(128), 2**self.fraction_bits)
        significand = np.minimum(exponent, 1) + fraction * self.eps
        sizes = significand * 2.0 ** (np.maximum(exponent, 1) - self.max_exponent)
        beyond = np.where((fraction == 0) & self.has_infinity, np.inf, np.nan)
        sizes = np.where(sizes > self.largest, beyond, sizes)
        return np.concatenate([sizes, -sizes]).astype(np.float32)

    def to_bytes(self, values: Array) -> bytes:
        if self.is_half or self.is_fp8:
            values = self.round(values)
        if self.is_fp8:
            bits = np.searchsorted(self._fp8_values[:128], np.abs(values))
            return np.asarray(bits + 128 * np.signbit(values), self.storage).tobytes()
        if self is BF16:
            return (values.astype(np.float32).view(np.uint32) >> 16).astype(self.storage).tobytes()
        return values.astype(self.storage, copy=False).tobytes()

    def from_bytes(self, data: bytes) -> Array:
        stored = np.frombuffer(data, self.storage)
        if self.is_fp8:
            return np.asarray(self._fp8_values[stored])
        if self is BF16:
            return (stored.astype(np.uint32) << 16).view(np.float32)
        return stored


I32 = DType("i32", 3, "i4")
I64 = DType("i64", 4, "i8")
F16 = DType("f16", 5, "f2", fraction_bits=10, max_exponent=15)
F32 = DType("f32", 6, "f4", fraction_bits=23, max_exponent=127)
F64 = DType("f64", 7, "f8", fraction_bits=52, max_exponent=1023)
BF16 = DType("bf16", 15, "u2", fraction_bits=7, max_exponent=127)
U8 = DType("u8", 0, "u1")
I8 = DType("i8", 1, "i1")
BOOL = DType("bool", 11, "?")
F8E5M2 = DType("f8e5m2", 23, "u1", fraction_bits=2, max_exponent=15)
F8E4M3 = DType("f8e4m3", 24, "u1", fraction_bits=3, max_exponent=7, has_infinity=False)
DTYPES = {
    dtype.name: dtype for dtype in (F16, BF16, F32, F64, I32, I64, U8, I8, BOOL, F8E4M3, F8E5M2)
}


def dtype_from_code(code: int) -> DType:
    for dtype in DTYPES.values():
        if dtype.code == code:
            return dtype
    raise Rejected(f"expected a dtype code but received {code}")


def promote_types(a: DType, b: DType) -> DType:
    """The smallest type of the higher category that is no smaller than either of that category."""
    if a is b:
        return a
    if a.is_fp8 or b.is_fp8 or {a, b} == {U8, I8}:
        raise Rejected(f"expected dtypes that have a common one but received {a} and {b}")
    if a.category != b.category:
        return a if a.category > b.category else b
    if a.size == b.size:
        return F32  # Neither half type holds the other.
    return a if a.size > b.size else b


def float_type(dtype: DType) -> DType:
    """The result type of mathematics that leaves the integers."""
    return dtype if dtype.is_float else F32
