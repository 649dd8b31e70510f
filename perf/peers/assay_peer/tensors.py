"""Tensors from the harness's binary encoding."""

import torch
from torch import Tensor

from assay_peer.workload import Message
from assay_reference.dtypes import dtype_from_code

CPU = torch.device("cpu")
TORCH_DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
}


def torch_dtype(code: int) -> torch.dtype:
    return TORCH_DTYPES[dtype_from_code(code).name]


def _values(message: Message) -> Tensor:
    values = torch.empty(message["shape"], dtype=TORCH_DTYPES[message["dtype"]])
    if values.numel() > 0:
        values.view(-1).view(torch.uint8).numpy().data[:] = message["data"]
    return values


def _laid_out(values: Tensor, strides: list[int], offset: int, device: torch.device) -> Tensor:
    reach = sum((size - 1) * stride for size, stride in zip(values.shape, strides, strict=True))
    storage = values.new_zeros(offset + max(reach, 0) + 1)
    # Through NumPy, because PyTorch refuses to write to an expanded tensor.
    bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[values.itemsize]
    places = storage.view(bits).as_strided(values.shape, strides, offset)
    places.numpy()[...] = values.view(bits).numpy()
    return storage.to(device).as_strided(values.shape, strides, offset).detach()


def read_tensor(message: Message, device: torch.device = CPU) -> Tensor:
    """In its layout, and with its gradient if it has one."""
    tensor = _values(message)
    if "strides" in message:
        tensor = _laid_out(tensor, message["strides"], message.get("offset", 0), device)
    tensor = tensor.to(device)
    if "grad" in message:
        tensor.grad = read_tensor(message["grad"], device)
    return tensor
