"""Tensors from the harness's binary encoding, made by the torch adapter."""

from typing import cast

import torch
from torch import Tensor

from assay.subjects.adapter import Adapter
from assay.subjects.adapters import torch as adapter
from assay.subjects.operands import Operand
from assay_peer.workload import Message

CPU = torch.device("cpu")


def read_tensor(message: Message, device: torch.device = CPU) -> Tensor:
    """In its layout, and with its gradient if it has one."""
    with device:
        tensor: Tensor = Operand(cast(Adapter, adapter), message).array.detach()
    if "grad" in message:
        tensor.grad = read_tensor(message["grad"], device)
    return tensor
