"""What a kernel or a formula holds beside its arguments, and must find unchanged afterwards."""

import inspect
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from assay.formula.tensors import is_plain
from assay.kernels.guards import once_each, same_bits
from assay.kernels.outputs import named_leaves

# A function may name a whole model and use little of it.
MOST_KEPT_UNUSED = 2**22
DEEPEST_FUNCTION = 2


class Holdings:
    """Of a module, a partial, a dataclass, or the closure and the globals of a function."""

    def __init__(self, function: Any, arguments: Mapping[str, Any]) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.modules: list[Module] = []
        # Those that a function merely names. The others were put there to be used.
        self.incidental: set[str] = set()
        self._taken = set(arguments)
        self._seen = {id(leaf) for leaf in arguments.values() if isinstance(leaf, Tensor)}
        for name, holder in {"": function, **arguments}.items():
            self._add(name, holder, 0)

    def _add(self, name: str, holder: Any, depth: int) -> None:
        if id(holder) in self._seen:
            return
        if isinstance(holder, Tensor) and is_plain(holder):
            self._seen.add(id(holder))
            name = f"self.{name}" if name in self._taken or name in self.tensors else name
            self.tensors[name] = holder
            self.incidental |= {name} if depth else set()
            return
        self.modules += holder.modules() if isinstance(holder, Module) else []
        is_function = isinstance(holder, FunctionType)
        if depth + is_function <= DEEPEST_FUNCTION:
            for key, value in _members(holder):
                self._add(f"{name}.{key}".strip("."), value, depth + is_function)

    def counterpart(self, name: str, tensor: Tensor) -> str | None:
        """The name here of the formula's tensor, or of a copy: one so named, or the only equal."""
        alike = {
            key: own
            for key, own in self.tensors.items()
            if (own.shape, own.dtype, own.device) == (tensor.shape, tensor.dtype, tensor.device)
            and own.requires_grad == tensor.requires_grad
        }
        same = [key for key, own in alike.items() if own is tensor] or [name] * (name in alike)
        found = same or [key for key, own in alike.items() if same_bits(own, tensor)]
        return found[0] if len(found) == 1 else None

    def worth_keeping(self) -> list[Tensor]:
        return [
            tensor
            for name, tensor in self.tensors.items()
            if name not in self.incidental or tensor.numel() <= MOST_KEPT_UNUSED
        ]


def _members(holder: Any) -> list[tuple[str, Any]]:
    if isinstance(holder, Module):
        named = (*holder.named_parameters(), *holder.named_buffers())
        # torch.compile wraps a module in another.
        return [(name.replace("_orig_mod.", ""), tensor) for name, tensor in named]
    if isinstance(holder, partial):
        return [("", holder.func), *(("", arg) for arg in holder.args), *holder.keywords.items()]
    if inspect.ismethod(holder):
        return [("", holder.__self__)]
    if isinstance(holder, FunctionType):
        # A cell may be empty.
        with suppress(ValueError):
            named_by_it = inspect.getclosurevars(holder)
            return [*named_by_it.nonlocals.items(), *named_by_it.globals.items()]
    leaves = named_leaves("", holder)
    return [(key.strip("[]'"), leaf) for key, leaf in leaves if isinstance(leaf, Tensor | Module)]


@contextmanager
def restoring(tensors: list[Tensor]) -> Iterator[dict[int, Tensor]]:
    """Puts their values and their `.grad`s back. Gives the values, by the tensors' ids."""
    grads = [(tensor, tensor.grad) for tensor in tensors if tensor.is_leaf]
    every = [*tensors, *(grad for _, grad in grads if grad is not None and is_plain(grad))]
    copies = {id(tensor): tensor.detach().clone() for tensor in every}
    try:
        yield copies
    finally:
        for tensor, grad in grads:
            tensor.grad = grad
        for tensor in every:
            if tensor.shape != (copy := copies[id(tensor)]).shape:
                tensor.data = copy
            elif not same_bits(tensor, copy):
                once_each(tensor.data).copy_(once_each(copy, tensor))


@contextmanager
def rebinding(tables: list[dict[str, Any]]) -> Iterator[None]:
    """Puts back what these hold, such as a module's attributes or its buffers."""
    copies = [dict(table) for table in tables]
    try:
        yield
    finally:
        for table, copy in zip(tables, copies, strict=True):
            table.clear()
            table.update(copy)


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
