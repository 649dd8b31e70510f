"""A case's tensor as an expression, in PyTorch or in NumPy."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from assay.subjects import arrays
from assay.subjects.operands import storage_places, strides_of
from assay_reference.dtypes import DTYPES, Array, DType

GAP = 113
# A few values read better in full than as a pattern.
FEW = 8


def _dtype_text(name: str, module: str) -> str:
    dtype = arrays.DTYPES[name]
    is_beyond_numpy = module == "np" and dtype.type.__module__ == "ml_dtypes"
    return f"{'ml_dtypes' if is_beyond_numpy else module}.{dtype.name}"


def _numbers(dtype: DType, bits: Array) -> list[Any]:
    """Python reads a literal as a double. The short form is used where that rounds to the same."""
    exact = dtype.from_bytes(bits.tobytes())
    if dtype.name not in ("f16", "bf16", "f32"):
        return list(exact.tolist())
    short = exact.astype(np.float32).astype(str).astype(float)
    with np.errstate(all="ignore"):
        is_faithful = (short.astype(np.float32) == exact) & (abs(short) <= dtype.largest)
    return list(np.where(is_faithful, short, exact).tolist())


class Tensors:
    def __init__(self, module: str, most_numbers: int) -> None:
        self._module, self._most = module, most_numbers
        # What a reader must know about the inputs.
        self.notes: set[str] = set()

    def _elements(self, dtype: DType, bits: Array) -> str:
        data, size, most = bits.tobytes(), bits.size, self._most
        shifted = (memoryview(data)[n * bits.itemsize :] for n in range(1, most + 1))
        period = next((n for n, rest in enumerate(shifted, 1) if data.startswith(rest)), inf)
        starts = np.flatnonzero(np.r_[True, bits[1:] != bits[:-1]])
        if 2 * starts.size + FEW < period and 2 * starts.size <= most:
            runs = zip(_numbers(dtype, bits[starts]), np.diff(starts, append=size), strict=True)
            return f"[{', '.join(f'*[{x}] * {n}' if n > 1 else str(x) for x, n in runs)}]"
        if period > most:
            self.notes.add(f"NOT THE EXACT INPUTS: large tensors repeat their first {most} values.")
            self.notes.add("The case file has them all.")
        if size <= min(period + FEW, most):
            return str(_numbers(dtype, bits))
        period = int(min(period, most))
        text = f"{_numbers(dtype, bits[:period])} * {-(-size // period)}"
        return f"({text})[:{size}]" if size % period else text

    def _dense(self, dtype: DType, bits: Array, shape: list[int]) -> str:
        module, typed = self._module, f"dtype={_dtype_text(dtype.name, self._module)}"
        if bits.size == 0:
            return f"{module}.empty({shape}, {typed})"
        if shape != [1] and (bits == bits[0]).all():
            return f"{module}.full({shape}, {_numbers(dtype, bits[:1])[0]}, {typed})"
        maker = "np.array" if module == "np" else "torch.tensor"
        reshape = "" if len(shape) == 1 else f".reshape({shape})"
        return f"{maker}({self._elements(dtype, bits)}, {typed}){reshape}"

    def text(
        self, tensor: dict[str, Any], guests: Sequence[dict[str, Any]] = ()
    ) -> tuple[str, str]:
        """Its storage, which holds the `guests` too, and the layout of its view, if it is one."""
        dtype = DTYPES[tensor["dtype"]]
        unsigned = f"u{np.dtype(dtype.storage).itemsize}"
        if "strides" not in tensor and not guests:
            return self._dense(dtype, np.frombuffer(tensor["data"], unsigned), tensor["shape"]), ""
        views = [(storage_places(t), np.frombuffer(t["data"], unsigned)) for t in (*guests, tensor)]
        last = max(places.max(initial=tensor.get("offset", 0) - 1) for places, _ in views)
        gap = np.frombuffer(dtype.to_bytes(dtype.round(np.array([GAP], float))), unsigned)
        storage = gap.repeat(last + 1)
        for places, bits in views:
            storage[places] = bits
        if sum(len(np.unique(places)) for places, _ in views) < storage.size:
            self.notes.add(f"{_numbers(dtype, gap)[0]:g} fills the gaps between a view's elements.")
        return self._dense(dtype, storage, [storage.size]), layout_text(tensor)


def layout_text(tensor: dict[str, Any]) -> str:
    """The shape, strides and offset."""
    return f"{tensor['shape']}, {strides_of(tensor)}, {tensor.get('offset', 0)}"
