"""Dtypes, devices and blocks of tensors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import product
from typing import Any
from weakref import finalize

import numpy as np
import torch
from torch import Tensor

Index = tuple[slice, ...]

NAMES = {
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.int8: "i8",
    torch.bool: "bool",
    torch.float8_e4m3fn: "f8e4m3",
    torch.float8_e5m2: "f8e5m2",
}
HALVES = (torch.bfloat16, torch.float16)
CPU = torch.device("cpu")
FEWEST_IN_HUGE_PAGES = 2**20

_spare: ContextVar[list[np.ndarray] | None] = ContextVar("spare", default=None)


def name_of(dtype: torch.dtype) -> str:
    return NAMES.get(dtype) or str(dtype).removeprefix("torch.")


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


@cache
def eps_of(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).eps


def real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def comparable(values: Tensor) -> Tensor:
    """Real, and in a dtype that every op takes."""
    if values.is_floating_point() or values.is_complex():
        return real(values.float() if values.itemsize == 1 else values)
    return values.long()


@contextmanager
def reusing_memory() -> Iterator[None]:
    """A large array that is freed then serves the next, whose pages need not be cleared again."""
    spare: list[np.ndarray] = []
    token = _spare.set(spare)
    try:
        yield
    finally:
        spare.clear()
        _spare.reset(token)


def _keep(spare: list[np.ndarray], memory: np.ndarray) -> None:
    spare[:] = [memory]


def _large_array(count: int) -> np.ndarray:
    spare = _spare.get()
    if spare is None:
        return np.empty(count)
    memory = spare.pop() if spare and len(spare[0]) == count else np.empty(count)
    lent = memory[:]
    finalize(lent, _keep, spare, memory)
    return lent


def empty_like(like: Tensor, dtype: torch.dtype, device: torch.device) -> Tensor:
    """NumPy asks for huge pages, which take less than half the time to fill."""
    empty = torch.empty_like(like, dtype=dtype, device=device)
    if dtype != torch.float64 or device != CPU or like.numel() < FEWEST_IN_HUGE_PAGES:
        return empty
    return torch.from_numpy(_large_array(like.numel())).as_strided(empty.shape, empty.stride())


def widened(tensor: Tensor, *, copy: bool = False) -> Tensor:
    dtype = torch.complex128 if tensor.is_complex() else torch.float64
    if tensor.numel() >= FEWEST_IN_HUGE_PAGES and (copy or tensor.dtype != dtype):
        return empty_like(tensor, dtype, tensor.device).copy_(tensor)
    return tensor.to(dtype, copy=copy)


@cache
def work_device(device: torch.device) -> torch.device:
    """Where the reference runs for tensors on `device`."""
    try:
        torch.ones(1, dtype=torch.float64, device=device).add(1).cpu()
    except (RuntimeError, TypeError):
        return CPU
    return device


def most_in_block(device: torch.device) -> int:
    """An accelerator wants fewer launches."""
    return 2**18 if device.type == "cpu" else 2**20


def block_size(device: torch.device) -> int:
    """Each thread's share of a few f64 blocks fits its core's cache."""
    most = most_in_block(device)
    return min(2**16 * torch.get_num_threads(), most) if device.type == "cpu" else most


def blocks(shape: Sequence[int], most: int) -> Iterator[Index]:
    """Cuts a shape into row-major pieces of at most `most` elements."""
    dim, inner = len(shape), 1
    while dim > 0 and inner * shape[dim - 1] <= most:
        dim -= 1
        inner *= shape[dim]
    if dim == 0:
        yield ()
        return
    step = most // inner
    for outer in product(*map(range, shape[: dim - 1])):
        for start in range(0, shape[dim - 1], step):
            yield (*(slice(at, at + 1) for at in outer), slice(start, start + step))


def blocks_of(tensor: Tensor) -> Iterator[Index]:
    return blocks(tensor.shape, block_size(tensor.device))


def part(tensor: Tensor, index: Index, rank: int) -> Tensor:
    """What broadcasts to the block `index` of a result of this rank."""
    own = index[rank - tensor.ndim :]
    return tensor[
        tuple(
            cut if size > 1 else slice(None) for cut, size in zip(own, tensor.shape, strict=False)
        )
    ]


def map_tensors(change: Callable[[Tensor], Any], value: Any) -> Any:
    """Over an op's arguments or results. A pytree would cost more than most ops."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, list):
        return [map_tensors(change, item) for item in value]
    if type(value) is dict:
        return {key: map_tensors(change, item) for key, item in value.items()}
    if isinstance(value, tuple) and not isinstance(value, torch.Size):
        return tuple(map_tensors(change, item) for item in value)
    return value


def tensors_in(*values: Any) -> list[Tensor]:
    found: list[Tensor] = []
    map_tensors(found.append, values)
    return found


def has_subclass(types: Sequence[type[Tensor]]) -> bool:
    """Whether a dispatch mode is given a tensor that dispatches by itself. A Parameter does not."""
    return any(kind.__torch_dispatch__ is not Tensor.__torch_dispatch__ for kind in types)


def is_plain(tensor: Tensor) -> bool:
    is_special = tensor.is_nested or tensor.is_quantized or tensor.is_meta
    return tensor.layout == torch.strided and not is_special


def is_finite(tensor: Tensor) -> bool:
    """Without a temporary of the tensor's size."""
    if not is_inexact(tensor.dtype) or tensor.numel() == 0:
        return True
    values = tensor.float() if tensor.itemsize == 1 else real(tensor)
    return all(bool(end.isfinite()) for end in torch.aminmax(values))
