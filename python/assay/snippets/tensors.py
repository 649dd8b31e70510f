"""A case's tensor as an expression, in PyTorch or in NumPy."""

from math import inf
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from assay_reference.dtypes import DTYPES, Array, DType

GAP = 113
# A few values read better in full than as a pattern.
FEW = 8


def _dtype_text(name: str, module: str) -> str:
    full = name.replace("f", "float").replace("i", "int")
    return f"{'ml_dtypes' if (name, module) == ('bf16', 'np') else module}.{full}"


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

    def text(self, tensor: dict[str, Any]) -> tuple[str, str]:
        """Its storage, and the shape, strides and offset of its view, if it is one."""
        dtype, shape = DTYPES[tensor["dtype"]], tensor["shape"]
        bits = np.frombuffer(tensor["data"], f"u{np.dtype(dtype.storage).itemsize}")
        if "strides" not in tensor:
            return self._dense(dtype, bits, shape), ""
        strides, offset = tensor["strides"], tensor.get("offset", 0)
        extent = 1 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        gap = np.frombuffer(dtype.to_bytes(np.array([GAP], float)), bits.dtype)
        storage = gap.repeat(offset + (extent if bits.size else 0))
        steps = [stride * bits.itemsize for stride in strides]
        as_strided(storage[offset:], shape, steps)[...] = bits.reshape(shape)
        if (storage == gap).any():
            self.notes.add(f"{GAP} fills the gaps between a view's elements.")
        return self._dense(dtype, storage, [storage.size]), f"{shape}, {strides}, {offset}"
