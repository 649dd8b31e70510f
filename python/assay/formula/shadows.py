"""The f64 values behind a formula's tensors.

The formula handles tensors of its own dtypes and strides, so views, promotion, autocast and
autograd are PyTorch's own. But the floating tensors that it computes are placeholders: their values
are in a shadow of their storage. A write goes to the shadow too, and never to the user's tensor.
"""

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import torch
from torch import Tensor, UntypedStorage

from assay.formula.tensors import is_inexact, most_in_block, real, widened, work_device


class LastStep(NamedTuple):
    """The noise that a result's last step adds, in eps. Its whole spread is at least that."""

    # As a share of each value.
    relative: float = 0.0
    absolute: Tensor | None = None


@dataclass(slots=True)
class Shadow:
    # Flat and real. Exact values may keep a narrower dtype.
    values: Tensor
    dtype: torch.dtype
    # The eps of the last rounding, or 0 if the values were only moved.
    grain: float
    # Someone else holds `values`, so a write must copy them first.
    shared: bool
    # The formula made a copy of it in this half type.
    narrowed_to: torch.dtype | None = None
    # What `values` were before they were rounded to a half type, if that was kept.
    unrounded: Tensor | None = None
    # Only the clean run notes it.
    last_step: LastStep | None = None


def _flat(dense: Tensor) -> Tensor:
    parts = real(dense)
    return parts.as_strided((parts.numel(),), (1,))


def _flat_like(tensor: Tensor, values: Tensor) -> Tensor:
    """The values in the order of the tensor's storage, which it must fill."""
    if (values.shape, values.stride()) != (tensor.shape, tensor.stride()):
        values = values.new_empty_strided(tensor.shape, tensor.stride()).copy_(values)
    return _flat(values)


def _whole(storage: UntypedStorage, dtype: torch.dtype) -> Tensor:
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage)


def _view(flat: Tensor, like: Tensor) -> Tensor:
    start, offset = int(flat.storage_offset()), int(like.storage_offset())
    if not like.is_complex():
        return flat.as_strided(like.shape, like.stride(), start + offset)
    if flat.dtype != torch.float64:
        flat, start = widened(flat), 0
    strides = (*(2 * stride for stride in like.stride()), 1)
    return torch.view_as_complex(flat.as_strided((*like.shape, 2), strides, start + 2 * offset))


def finest(*grains: float) -> float:
    return min(filter(None, grains), default=0.0)


class Shadows:
    def __init__(self) -> None:
        self.table: WeakKeyDictionary[UntypedStorage, Shadow] = WeakKeyDictionary()
        # Of all placeholders, as a measure of the formula's work.
        self.elements = 0
        self._own: WeakSet[UntypedStorage] = WeakSet()
        # The placeholders that hold PyTorch's own values too, since they depend on no input.
        self._native: WeakSet[UntypedStorage] = WeakSet()
        self._read: WeakSet[UntypedStorage] = WeakSet()
        self._written: WeakSet[UntypedStorage] = WeakSet()
        # Integers have no shadows, since PyTorch reads some of them without a dispatch.
        self._overwritten: dict[UntypedStorage, UntypedStorage] = {}

    def of(self, tensor: Tensor) -> Shadow | None:
        return self.table.get(tensor.untyped_storage())

    def grain(self, tensor: Tensor) -> float:
        shadow = self.of(tensor)
        return shadow.grain if shadow else 0.0

    def is_constant(self, tensor: Tensor) -> bool:
        """Whether the formula made it from no floating argument, as with `arange`."""
        storage = tensor.untyped_storage()
        return storage in self._own and storage not in self.table

    def is_native(self, tensor: Tensor) -> bool:
        return self.is_constant(tensor) or tensor.untyped_storage() in self._native

    def note_native(self, placeholder: Tensor, values: Tensor) -> None:
        if self.of(placeholder) and placeholder.shape == values.shape:
            self._native.add(placeholder.copy_(values).untyped_storage())

    def was_read(self, tensor: Tensor) -> bool:
        return tensor.untyped_storage() in self._read

    def was_written(self, argument: Tensor) -> bool:
        return argument.untyped_storage() in self._written

    def read(self, tensor: Tensor, *, keep: bool = False) -> Tensor:
        """Its values, which must not be changed. With `keep`, later writes leave them alone."""
        shadow = self.of(tensor)
        if shadow is None:
            self._read.add(tensor.untyped_storage())
            values = tensor.to(
                work_device(tensor.device), copy=keep and not is_inexact(tensor.dtype)
            )
        else:
            shadow.shared |= keep
            values = _view(shadow.values, tensor)
        if tensor.is_conj():
            values = torch.view_as_complex(
                _parts_of(values) * _parts_of(values).new_tensor([1, -1])
            )
        return -values if tensor.is_neg() else values

    def unrounded(self, tensor: Tensor) -> Tensor | None:
        shadow = self.of(tensor)
        return _view(shadow.unrounded, tensor) if shadow and shadow.unrounded is not None else None

    def note_unrounded(self, tensor: Tensor, values: Tensor | None) -> Tensor:
        """For a tensor that has just been written."""
        shadow = self.of(tensor)
        if shadow and values is not None and len(shadow.values) == tensor.numel():
            shadow.unrounded = _flat_like(tensor, values)
        return tensor

    def last_step(self, tensor: Tensor) -> LastStep | None:
        shadow = self.of(tensor)
        step = shadow.last_step if shadow and not tensor.is_complex() else None
        if step is None or step.absolute is None:
            return step
        return step._replace(absolute=_view(step.absolute, tensor))

    def note_last_step(self, tensor: Tensor, step: LastStep | None) -> None:
        """For a tensor that has just been written."""
        shadow = self.of(tensor)
        if shadow and step is not None and len(shadow.values) == tensor.numel():
            absolute = None if step.absolute is None else _flat_like(tensor, step.absolute)
            shadow.last_step = step._replace(absolute=absolute)

    def adopt(self, tensor: Tensor) -> Tensor:
        """For a tensor that the formula made, and that holds its own values."""
        self._own.add(tensor.untyped_storage())
        return tensor

    def hold(
        self, values: Tensor, dtype: torch.dtype, device: torch.device, grain: float
    ) -> Tensor:
        """A new placeholder for fresh values."""
        if not is_inexact(values.dtype):
            return values.to(device)
        dtype = dtype.to_complex() if values.is_complex() else dtype.to_real()
        placeholder = self.placeholder(torch.empty_like(values, dtype=dtype, device=device))
        self.write(placeholder, values, grain, fresh=True)
        return placeholder

    def placeholder(self, empty: Tensor) -> Tensor:
        self.elements += empty.numel()
        # What reads it past the dispatcher then gets no number. A large one takes no pages.
        if empty.numel() <= most_in_block(empty.device):
            empty.fill_(torch.nan)
        return self.adopt(empty)

    def write(self, tensor: Tensor, values: Tensor, grain: float, *, fresh: bool) -> None:
        """`fresh`: nobody else holds `values`."""
        storage, dtype = tensor.untyped_storage(), tensor.dtype.to_real()
        device = work_device(tensor.device)
        if storage in self.table or storage not in self._own:
            self._written.add(storage)
            self._native.discard(storage)
        if tensor.numel() * tensor.itemsize == storage.nbytes():
            if values.is_complex() != tensor.is_complex():
                values = widened(tensor.new_zeros((), device=device)) + values
            if (values.shape, values.stride(), values.device) != (
                tensor.shape,
                tensor.stride(),
                device,
            ):
                dense = values.new_empty_strided(tensor.shape, tensor.stride(), device=device)
                values, fresh = dense.copy_(values), True
            self.table[storage] = Shadow(_flat(values), dtype, grain, not fresh)
            return
        shadow = self.table.get(storage) or Shadow(_whole(storage, dtype), dtype, 0.0, True)
        if shadow.shared or shadow.values.dtype != torch.float64:
            shadow.values, shadow.shared = widened(shadow.values.to(device), copy=True), False
        _view(shadow.values, tensor).copy_(values)
        shadow.grain, shadow.unrounded, shadow.last_step = finest(shadow.grain, grain), None, None
        self.table[storage] = shadow

    def before_overwriting(self, integers: Tensor) -> None:
        storage = integers.untyped_storage()
        self._written.add(storage)
        if storage not in self._own and storage not in self._overwritten:
            self._overwritten[storage] = storage.clone()

    def close(self) -> bool:
        """Puts integers back, and fills the placeholders that the formula kept, as in a cache.

        Returns whether there were any.
        """
        for storage, earlier in self._overwritten.items():
            if storage.nbytes() == earlier.nbytes():
                storage.copy_(earlier)
        kept = [(storage, shadow) for storage, shadow in self.table.items() if storage in self._own]
        for storage, shadow in kept:
            if storage not in self._native:
                _whole(storage, shadow.dtype)[: len(shadow.values)] = shadow.values
        self.table.clear()
        return bool(kept)


def _parts_of(values: Tensor) -> Tensor:
    """As they are stored, whatever the conjugate bit says."""
    return torch.view_as_real(values.conj() if values.is_conj() else values)
