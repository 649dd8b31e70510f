"""The Tensor that ops compute with, and its elementwise primitive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from math import prod
from types import EllipsisType
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from assay_reference.dtypes import F32, I64, Array, DType, Shape, float_type, promote_types
from assay_reference.errors import Rejected
from assay_reference.noise import current_noise

Operand: TypeAlias = "Tensor | float"
# Maps (the result's gradient, the result) to an operand's gradient, before any broadcast is undone.
Gradient: TypeAlias = "Callable[[Tensor, Tensor], Tensor]"
BasicIndex: TypeAlias = int | slice | EllipsisType | None


class Tensor:
    """Immutable values with a nominal dtype. `runs[0]` is the clean run, the rest are noisy."""

    # NumPy must not treat a Tensor as an object to put into an array.
    __array_ufunc__ = None

    # Whether a gradient is wanted for it or for something that it was computed from.
    tracked = False
    tape: Sequence[tuple[Tensor, Gradient]] = ()
    # A scalar argument, or computed from nothing else: it ranks last in type promotion.
    is_scalar = False
    # For arguments: the existing .grad, and the layout if the case gives one.
    grad: Tensor | None = None
    strides: Shape | None = None
    offset = 0
    # An argument whose gradient the case does not want, and one that gives its gradient a weight.
    is_frozen = False
    tangent: Tensor | None = None

    def __init__(
        self,
        runs: Array,
        dtype: DType,
        sources: Iterable[tuple[Tensor, Gradient | None]] = (),
        *,
        only_moved: bool = False,
    ) -> None:
        self.runs = runs
        self.dtype = dtype
        self.shape: Shape = runs.shape[1:]
        # No arithmetic went into it, so a kernel must reproduce it exactly.
        self.only_moved = only_moved
        tape = [(source, rule) for source, rule in sources if source.tracked and rule]
        if tape and dtype.is_float:
            self.tape = tape
            self.tracked = True

    def __repr__(self) -> str:
        return f"Tensor({self.value}, {self.dtype})"

    @property
    def value(self) -> Array:
        """The clean run: what selections compare and indices are read from."""
        return self.runs[0, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def aligned(self, ndim: int) -> Array:
        """The runs with leading dims of size 1 added, ready to broadcast at this rank."""
        missing = ndim - len(self.shape)
        if missing == 0:
            return self.runs
        return self.runs.reshape((len(self.runs),) + (1,) * missing + self.shape)

    def moved(self, runs: Array, gradient: Gradient | None) -> Tensor:
        """The result of moving this tensor's elements."""
        return Tensor(runs, self.dtype, [(self, gradient)], only_moved=self.only_moved)

    def detach(self) -> Tensor:
        return self.moved(self.runs, None)

    def typed(self, dtype: DType) -> Tensor:
        """The same numbers under another dtype: floats are not rounded. See also `to`."""
        if dtype is self.dtype and not self.is_scalar:
            return self
        if not dtype.is_float:
            return Tensor(dtype.round(self.runs[:1]), dtype, only_moved=self.only_moved)
        if not self.dtype.is_float:
            noise = current_noise()
            runs = self.runs.astype(noise.working_type)
            if self.is_scalar:
                return Tensor(runs, dtype, only_moved=self.only_moved)
            return Tensor(noise.disturb(runs), dtype)
        return Tensor(self.runs, dtype, [(self, unchanged)], only_moved=self.only_moved)

    def to(self, dtype: DType) -> Tensor:
        """Converts as a cast does: rounds to nearest, or truncates to an integer."""
        result = self.typed(dtype)
        if result is self or not dtype.is_float:
            return result
        runs = result.runs.copy()
        runs[0] = dtype.round(self.runs[:1])[0]
        runs[1:] += runs[0] - result.runs[0]
        return result.moved(runs, unchanged)

    def reshape(self, *shape: int) -> Tensor:
        try:
            resolved = self.value.reshape(shape).shape if -1 in shape else shape
            runs = self.runs.reshape(len(self.runs), *resolved)
        except ValueError:
            runs = None
        if runs is None or runs.shape[1:] != resolved:
            raise Rejected(f"expected a shape of {self.size} elements but received {shape}")
        return self.moved(runs, lambda g, _: g.reshape(*self.shape))

    def permute(self, *dims: int) -> Tensor:
        order = [dim % self.ndim for dim in dims]
        runs = self.runs.transpose(0, *(dim + 1 for dim in order))
        return self.moved(runs, lambda g, _: g.permute(*np.argsort(order).tolist()))

    def transpose(self, first: int = -2, second: int = -1) -> Tensor:
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.permute(*order)

    def broadcast_to(self, shape: Shape) -> Tensor:
        if shape == self.shape:
            return self
        if broadcast_shapes(self.shape, shape) != shape:
            raise Rejected(f"expected a shape that expands to {shape} but received {self.shape}")
        runs = np.broadcast_to(self.aligned(len(shape)), (len(self.runs), *shape))
        return self.moved(runs, unchanged)

    def __getitem__(self, key: BasicIndex | tuple[BasicIndex, ...]) -> Tensor:
        """NumPy's basic indexing. For index arrays use `take` or `rearrange`."""
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, np.ndarray | list) for part in parts):
            raise TypeError("index arrays need take() or rearrange()")
        index = (slice(None), *parts)

        def gradient(g: Tensor, _: Tensor) -> Tensor:
            runs = np.zeros((len(g.runs), *self.shape), g.runs.dtype)
            runs[index] = g.runs
            return g.moved(runs, lambda second, _: second[key])

        return self.moved(self.runs[index], gradient)

    def __neg__(self) -> Tensor:
        result = elementwise(np.negative, (self, lambda g, _: -g), rounds=False)
        result.only_moved = self.only_moved
        return result

    def __add__(self, other: Operand) -> Tensor:
        return elementwise(np.add, (self, unchanged), (other, unchanged))

    def __sub__(self, other: Operand) -> Tensor:
        return elementwise(np.subtract, (self, unchanged), (other, lambda g, _: -g))

    def __mul__(self, other: Operand) -> Tensor:
        return elementwise(
            np.multiply, (self, lambda g, _: g * other), (other, lambda g, _: g * self)
        )

    def __truediv__(self, other: Operand) -> Tensor:
        return elementwise(
            np.divide,
            (self, lambda g, _: g / other),
            (other, lambda g, y: -g * (y / other)),
            to_float=True,
        )

    def __radd__(self, other: float) -> Tensor:
        return self + other

    def __rsub__(self, other: float) -> Tensor:
        return as_tensor(other) - self

    def __rmul__(self, other: float) -> Tensor:
        return self * other

    def __rtruediv__(self, other: float) -> Tensor:
        return as_tensor(other) / self

    def __lt__(self, other: Operand) -> Array:
        return np.asarray(self.value < as_tensor(other).value)

    def __le__(self, other: Operand) -> Array:
        return np.asarray(self.value <= as_tensor(other).value)

    def __gt__(self, other: Operand) -> Array:
        return np.asarray(self.value > as_tensor(other).value)

    def __ge__(self, other: Operand) -> Array:
        return np.asarray(self.value >= as_tensor(other).value)


def unchanged(gradient: Tensor, _result: Tensor) -> Tensor:
    return gradient


def constant(values: ArrayLike, dtype: DType) -> Tensor:
    """A tensor of these values, with no noise and no gradient. Floats are not rounded."""
    runs = np.asarray(values)[None]
    if dtype.is_float:
        return Tensor(runs.astype(current_noise().working_type), dtype)
    return Tensor(dtype.round(runs), dtype)


def zeros(shape: Shape, dtype: DType) -> Tensor:
    result = constant(np.zeros(shape), dtype)
    result.only_moved = True
    return result


def as_tensor(operand: Operand) -> Tensor:
    """A number written in a formula is exact."""
    if isinstance(operand, Tensor):
        return operand
    if isinstance(operand, np.ndarray):
        raise TypeError("an array needs constant() to become an operand")
    if isinstance(operand, int | np.integer):
        result = Tensor(np.array([operand], np.int64), I64)
    else:
        result = Tensor(np.array([operand], current_noise().working_type), F32)
    result.is_scalar = True
    result.only_moved = bool(operand == 0 or operand != operand)
    return result


def scalar(value: float) -> Tensor:
    """Lifts a double argument, which a kernel may hold in f32, into a noisy input."""
    noise = current_noise()
    result = Tensor(
        noise.disturb(np.array([value], noise.working_type), noise.accumulator_eps), F32
    )
    result.is_scalar = True
    return result


def result_type(*operands: Operand) -> DType:
    """Type promotion: 0-d tensors, then scalars, count only if they are of a higher category."""
    return _promoted_type([as_tensor(operand) for operand in operands])


def _promoted_type(tensors: Sequence[Tensor]) -> DType:
    dtypes = {t.dtype for t in tensors}
    if len(dtypes) == 1:
        return dtypes.pop()
    # A whole number in a formula suits any dtype.
    standing = [
        (
            0 if t.is_scalar and not t.dtype.is_float else t.dtype.category,
            not t.is_scalar,
            t.ndim > 0,
        )
        for t in tensors
    ]
    highest = max(standing)
    deciding = [t.dtype for t, rank in zip(tensors, standing, strict=True) if rank == highest]
    return reduce(promote_types, deciding)


@lru_cache(maxsize=256)
def broadcast_shapes(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Rejected(f"expected shapes that broadcast but received {shapes}") from None


def operand_runs(tensors: Sequence[Tensor], dtype: DType) -> list[Array]:
    """The runs of operands, ready to broadcast together in a computation of this dtype."""
    ndim = len(broadcast_shapes(*[t.shape for t in tensors]))
    arrays = []
    for tensor in tensors:
        if tensor.dtype.is_float == dtype.is_float:
            arrays.append(tensor.aligned(ndim))
        elif tensor.is_scalar:
            arrays.append(tensor.aligned(ndim).astype(current_noise().working_type))
        else:
            arrays.append(tensor.typed(dtype).aligned(ndim))
    return arrays


def elementwise(
    function: Callable[..., Array],
    *operands: tuple[Operand, Gradient | None],
    to_float: bool = False,
    rounds: bool = True,
) -> Tensor:
    """Applies a NumPy function to broadcast operands, each paired with its gradient rule.

    With `to_float`, integers give f32. Pass `rounds=False` for a function that is always exact.
    """
    sources = [(as_tensor(operand), gradient) for operand, gradient in operands]
    tensors = [tensor for tensor, _ in sources]
    dtype = _promoted_type(tensors)
    if to_float:
        dtype = float_type(dtype)
    is_scalar = tensors[0].is_scalar and all(tensor.is_scalar for tensor in tensors)
    arrays = operand_runs(tensors, dtype)
    runs = function(*arrays)
    if not dtype.is_float and dtype is not I64:
        runs = dtype.round(runs)
    elif dtype.is_float and rounds:
        noise = current_noise()
        fresh = runs.base is None and all(runs is not array for array in arrays)
        runs = noise.disturb(runs, noise.accumulator_eps if is_scalar else noise.eps, fresh=fresh)
    result = Tensor(runs, dtype, sources)
    result.is_scalar = is_scalar
    return result
