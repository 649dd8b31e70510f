"""What a kernel or a formula holds beside its arguments, and must find unchanged afterwards."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from assay.kernels.guards import same_bits
from assay.kernels.outputs import named_leaves


def held_by(holder: Any) -> dict[str, Tensor]:
    """The parameters and buffers of a module, or the tensors of a partial or a dataclass."""
    if isinstance(holder, Module):
        named = (*holder.named_parameters(), *holder.named_buffers())
        # torch.compile wraps a module in another.
        return {name.replace("_orig_mod.", ""): tensor for name, tensor in named}
    if isinstance(holder, partial):
        given = {f"bound{at}": arg for at, arg in enumerate(holder.args)} | holder.keywords
        held = held_by(holder.func)
        for name, value in given.items():
            held |= {name: value} if isinstance(value, Tensor) else held_by(value)
        return held
    if isinstance(getattr(holder, "__self__", None), Module):
        return held_by(holder.__self__)
    return {name: leaf for name, leaf in named_leaves("field", holder) if isinstance(leaf, Tensor)}


@contextmanager
def restoring(tensors: list[Tensor]) -> Iterator[None]:
    copies = [tensor.detach().clone() for tensor in tensors]
    try:
        yield
    finally:
        for tensor, copy in zip(tensors, copies, strict=True):
            if not same_bits(tensor, copy):
                tensor.data.copy_(copy)


@contextmanager
def keeping_random_state(device: torch.device) -> Iterator[None]:
    of_python, of_numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    devices = [] if device.type == "cpu" else [device]
    try:
        with torch.random.fork_rng(devices, device_type=device.type):
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)  # noqa: NPY002
