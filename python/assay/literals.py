"""Tensors and other values as Python source, for programs that a user pastes."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# Larger cases are read from a file.
MOST_ELEMENTS = 200


def _number(value: Any, dtype: torch.dtype) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_number(item, dtype) for item in value)}]"
    if not isinstance(value, float):
        return repr(value)
    if not math.isfinite(value):
        return f'float("{value}")'
    texts = (f"{value:.{digits}g}" for digits in range(3, 18))
    return repr(
        next(float(t) for t in texts if torch.tensor(float(t), dtype=dtype).item() == value)
    )


def values_source(tensor: Tensor) -> str:
    values = tensor.detach().cpu()
    if values.numel() == 0:
        return f"torch.empty({list(values.shape)}, dtype={values.dtype})"
    return f"torch.tensor({_number(values.tolist(), values.dtype)}, dtype={values.dtype})"


def tensor_statements(name: str, tensor: Tensor, values: str) -> list[str]:
    """They give `name` the tensor's layout and device. `values` is dense, and on the CPU."""
    values += "" if tensor.device.type == "cpu" else f'.to("{tensor.device}")'
    if (tensor.is_contiguous() and not tensor.storage_offset()) or tensor.numel() == 0:
        return [f"{name} = {values}"]
    shape, strides = list(tensor.shape), list(tensor.stride())
    offset = int(tensor.storage_offset()) % 1024
    size = offset + 1 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    once = [1 if stride == 0 else n for n, stride in zip(shape, strides, strict=True)]
    place = f"{name}.new_zeros({size}).as_strided({once}, {strides}, {offset})"
    if once == shape:
        return [f"{name} = {values}", f"{name} = {place}.copy_({name})"]
    cuts = ", ".join(f":{n}" for n in once)
    return [f"{name} = {values}", f"{name} = {place}.copy_({name}[{cuts}]).expand({shape})"]


def value_source(value: Any, of_tensor: Callable[[Tensor], str]) -> str:
    if isinstance(value, Tensor):
        return of_tensor(value)
    if isinstance(value, dict):
        items = (f"{key!r}: {value_source(item, of_tensor)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        text = ", ".join(value_source(item, of_tensor) for item in value)
        return f"[{text}]" if isinstance(value, list) else f"({text}{',' * (len(value) == 1)})"
    if isinstance(value, torch.device):
        return f'torch.device("{value}")'
    if isinstance(value, float):
        return _number(value, torch.float64)
    is_plain = value is None or isinstance(value, int | complex | str)
    is_torch = isinstance(value, torch.dtype | torch.layout | torch.memory_format)
    return repr(value) if is_plain or is_torch else "..."
