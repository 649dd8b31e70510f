"""Memory among guard values, for a kernel's arguments and for what it allocates."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, UntypedStorage
from torch.utils._python_dispatch import TorchDispatchMode

from assay.formula.call import name_of_op
from assay.formula.tensors import is_inexact, name_of, real

# A NaN in every floating dtype, so that a stray read shows in the result.
POISON = 0xFF
# An ordinary number in every dtype. A NaN would survive being read, scaled and written back.
MARK = 0x3D
FRONT = 4096
LEAST_REAR = 2**16
MOST_REAR = 2**20
ALIGNMENT = 512
MOST_ALLOCATIONS = 256
EMPTIES = ("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided")
ZEROS = ("zeros", "zeros_like", "new_zeros")
INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def bits(tensor: Tensor) -> Tensor:
    parts = real(tensor.detach()).resolve_neg()
    return parts.view(INTEGERS[parts.itemsize])


def same_bits(one: Tensor, other: Tensor) -> bool:
    return one.dtype == other.dtype and torch.equal(bits(one), bits(other))


def once_each(tensor: Tensor, like: Tensor | None = None) -> Tensor:
    """Without the repeats that a stride of 0 in `like`, or in itself, makes."""
    strides = (tensor if like is None else like).stride()
    return tensor[tuple(slice(0, 1 if stride == 0 else None) for stride in strides)]


def fill_bytes(tensor: Tensor, byte: int) -> None:
    target = bits(once_each(tensor))
    target.fill_(int.from_bytes(bytes([byte]) * target.itemsize, signed=target.itemsize > 1))


def _extent(tensor: Tensor) -> tuple[int, int]:
    """Its first byte in its storage, and the one after its last."""
    start = int(tensor.storage_offset())
    span = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return start * tensor.itemsize, (start + (span + 1 if tensor.numel() else 0)) * tensor.itemsize


def _holds_only(memory: Tensor, byte: int) -> bool:
    return all(int(end) == byte for end in torch.aminmax(memory))


class Buffer:
    def __init__(self, size: int, device: torch.device, guard: int) -> None:
        self.size, self.guard = size, guard
        length = FRONT + size + min(LEAST_REAR + size, MOST_REAR)
        self.memory = torch.full((length,), guard, dtype=torch.uint8, device=device)
        # The front guard lies before the storage, so that offsets stay as they were.
        self._storage = self.memory.untyped_storage()[FRONT:]

    def whole(self, dtype: torch.dtype) -> Tensor:
        return self.memory.new_empty(0, dtype=dtype).set_(self._storage)

    def has_intact_ends(self) -> bool:
        ends = self.memory[:FRONT], self.memory[FRONT + self.size :]
        return all(_holds_only(end, self.guard) for end in ends if len(end))


class Placement:
    """Copies of tensors in their own layouts. Those that share memory still do."""

    def __init__(self, tensors: Mapping[str, Tensor], written: Collection[str] = ()) -> None:
        self._written = written
        self.views: dict[str, Tensor] = {}
        self._groups: list[tuple[Buffer, list[str]]] = []
        by_storage: dict[UntypedStorage, list[str]] = defaultdict(list)
        for name, tensor in tensors.items():
            by_storage[tensor.untyped_storage()].append(name)
        for names in by_storage.values():
            starts, ends = zip(*(_extent(tensors[name]) for name in names), strict=True)
            # Far into a large storage, only the alignment is kept.
            skipped = min(starts) // ALIGNMENT * ALIGNMENT if min(starts) > MOST_REAR else 0
            guard = MARK if any(name in written for name in names) else POISON
            buffer = Buffer(max(ends) - skipped, tensors[names[0]].device, guard)
            self._groups.append((buffer, names))
            for name, start in zip(names, starts, strict=True):
                like = tensors[name]
                offset = (start - skipped) // like.itemsize
                self.views[name] = buffer.whole(like.dtype).as_strided(
                    like.shape, like.stride(), offset
                )

    def fill(self, values: Mapping[str, Tensor]) -> None:
        for name, view in self.views.items():
            once_each(view.detach()).copy_(once_each(values[name].detach(), view))

    def changes(self, values: Mapping[str, Tensor]) -> list[str]:
        """The tensors that were to stay as they were, and have not."""
        return [
            name
            for name, view in self.views.items()
            if name not in self._written
            and not same_bits(once_each(view), once_each(values[name], view).resolve_conj())
        ]

    def strays(self) -> list[str]:
        """The tensors around or between whose elements something was written. This wipes them."""
        found = []
        for buffer, names in self._groups:
            for name in names:
                fill_bytes(self.views[name], buffer.guard)
            if not _holds_only(buffer.memory, buffer.guard):
                found.append(" or ".join(names))
                buffer.memory.fill_(buffer.guard)
        return found


class GuardedAllocations(TorchDispatchMode):
    """New tensors get guards, and those that are not initialized hold no right answer."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._buffers: dict[UntypedStorage, tuple[Buffer, str]] = {}

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Or a compiled kernel would run, and be judged, in eager mode."""
        return True

    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        made = func(*args, **(kwargs or {}))
        name = name_of_op(func) if getattr(func, "namespace", "") == "aten" else ""
        may_grow = isinstance(made, Tensor) and (name == "resize_" or "out" in (kwargs or {}))
        if may_grow and (known := self._buffers.get(made.untyped_storage())):
            known[0].size = max(known[0].size, _extent(made)[1])
        if name not in EMPTIES + ZEROS or type(made) is not Tensor or "out" in (kwargs or {}):
            return made
        if made.layout != torch.strided or made.is_meta or made.numel() == 0:
            return made
        if len(self._buffers) < MOST_ALLOCATIONS and not (kwargs or {}).get("pin_memory"):
            buffer = Buffer(_extent(made)[1], made.device, MARK)
            made.set_(buffer.whole(made.dtype).untyped_storage(), 0, made.shape, made.stride())
            what = f"a new {name_of(made.dtype)} tensor of shape {list(made.shape)}"
            self._buffers[made.untyped_storage()] = buffer, what
        fill_bytes(made, 0 if name in ZEROS else POISON if is_inexact(made.dtype) else MARK)
        return made

    def strays(self) -> list[str]:
        return [what for buffer, what in self._buffers.values() if not buffer.has_intact_ends()]
