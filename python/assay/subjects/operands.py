"""A case's tensors in the framework, and what a call must leave as it was."""

import numpy as np

from assay.subjects.adapter import Adapter, Array
from assay.subjects.arrays import Message, Values, values_of

# These lie around a view, and between its elements.
GUARD_ELEMENTS = 32
GUARD_VALUES = (113, -107, 101)


def _bits(values: Values) -> Values:
    return np.ascontiguousarray(values).reshape(-1).view(f"i{values.itemsize}")


class Operand:
    def __init__(self, adapter: Adapter, tensor: Message) -> None:
        self._adapter = adapter
        self._image = values_of(tensor)
        # Of the elements in the storage.
        self._places: Values | slice = slice(None)
        if "strides" not in tensor:
            self.array: Array = adapter.from_numpy(self._image.copy())
            self._storage = self.array
            return
        if adapter.view is None:
            raise NotImplementedError("the subject takes no strides or offsets")
        values, offset = self._image, tensor.get("offset", 0) + GUARD_ELEMENTS
        places = np.array(offset)
        for size, stride in zip(values.shape, tensor["strides"], strict=True):
            places = places[..., None] + stride * np.arange(size)
        self._places = places.reshape(-1)
        size = places.max(initial=offset) + 1 + GUARD_ELEMENTS
        self._image = np.tile(np.array(GUARD_VALUES, values.dtype), size // len(GUARD_VALUES) + 1)
        self._image[self._places] = values.reshape(-1)
        self._storage = adapter.from_numpy(self._image.copy())
        self.array = adapter.view(self._storage, tensor["shape"], tensor["strides"], offset)

    def damage(self, *, modified: bool) -> str | None:
        now, before = _bits(self._adapter.to_numpy(self._storage)), _bits(self._image)
        if now.shape != before.shape:
            return None if modified else "was changed"
        changed = now != before
        if not np.count_nonzero(changed):
            return None
        if not modified and changed[self._places].any():
            return "was changed"
        changed[self._places] = False
        return "had memory outside its elements overwritten" if changed.any() else None
