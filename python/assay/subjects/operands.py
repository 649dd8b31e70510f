"""A case's tensors in the framework, and what a call must leave as it was."""

from collections.abc import Sequence
from math import prod

import numpy as np

from assay.subjects.adapter import Adapter, Array
from assay.subjects.arrays import Message, Values, values_of

# These lie around a view, and between its elements.
GUARD_ELEMENTS = 32
GUARD_VALUES = np.array([113, -107, 101])


def _bits(values: Values) -> Values:
    return np.ascontiguousarray(values).reshape(-1).view(f"i{values.itemsize}")


def strides_of(tensor: Message) -> list[int]:
    shape = tensor["shape"]
    return list(tensor.get("strides", (prod(shape[dim + 1 :]) for dim in range(len(shape)))))


def storage_places(tensor: Message) -> Values:
    places = np.array(tensor.get("offset", 0))
    for size, stride in zip(tensor["shape"], strides_of(tensor), strict=True):
        places = places[..., None] + stride * np.arange(size)
    return places.reshape(-1)


class Operand:
    def __init__(self, adapter: Adapter, tensor: Message, guests: Sequence[Message] = ()) -> None:
        """Its storage also holds the `guests`, which lie within it."""
        self._adapter = adapter
        self._image = values_of(tensor)
        # Of the elements in the storage.
        self._places: Values | slice = slice(None)
        if "strides" not in tensor and not guests:
            self.array: Array = adapter.from_numpy(self._image.copy())
            self._storage, self._bytes = self.array, tensor["data"]
            return
        views = [(values_of(t), storage_places(t) + GUARD_ELEMENTS) for t in (*guests, tensor)]
        least = tensor.get("offset", 0) + GUARD_ELEMENTS
        size = max(places.max(initial=least) for _, places in views) + 1 + GUARD_ELEMENTS
        self._image = np.tile(GUARD_VALUES.astype(self._image.dtype), size // len(GUARD_VALUES) + 1)
        for values, self._places in views:
            self._image[self._places] = values.reshape(-1)
        self._storage, self._bytes = adapter.from_numpy(self._image.copy()), self._image.tobytes()
        self.array = self.view(tensor)

    def view(self, tensor: Message) -> Array:
        if self._adapter.view is None:
            raise NotImplementedError("the subject takes no strides or offsets")
        offset = tensor.get("offset", 0) + GUARD_ELEMENTS
        return self._adapter.view(self._storage, tensor["shape"], strides_of(tensor), offset)

    def damage(self, *, modified: bool) -> str | None:
        values = self._adapter.to_numpy(self._storage)
        if values.tobytes() == self._bytes:
            return None
        now, before = _bits(values), _bits(self._image)
        if now.shape != before.shape:
            return None if modified else "was changed"
        changed = now != before
        if not modified and changed[self._places].any():
            return "was changed"
        changed[self._places] = False
        return "had memory outside its elements overwritten" if changed.any() else None


class Guest(Operand):
    """A view of another operand's storage, for which that one answers."""

    def __init__(self, host: Operand, tensor: Message) -> None:
        self.array = host.view(tensor)

    def damage(self, *, modified: bool) -> str | None:
        return None
