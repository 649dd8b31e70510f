"""The catalogue's dims as JAX's axes, and the calls that JAX has no form for."""

from collections.abc import Sequence
from typing import Any

from jax import Array

Sizes = Sequence[int]


def only_if(has_form: bool, lack: str) -> None:
    if not has_form:
        raise NotImplementedError(lack)


def axis(t: Array, dim: int) -> int:
    only_if(t.ndim > 0, "a 0-d array has no axis")
    return dim % len(t.shape)


def axes(t: Array, dims: Sizes) -> tuple[int, ...]:
    return tuple(axis(t, dim) for dim in dims)


def at_axis(t: Array, dim: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis(t, dim), index)
