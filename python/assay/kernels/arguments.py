"""The arguments of a check, by name."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from assay.formula.tensors import name_of

Function = Callable[..., Any]
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def parameter_names(functions: tuple[Function, ...], wanted: int) -> list[str]:
    """Those of the first function that names them all."""
    for function in functions:
        target = function.forward if isinstance(function, torch.nn.Module) else function
        with suppress(TypeError, ValueError):
            parameters = inspect.signature(target).parameters.values()
            names = [one.name for one in parameters if one.kind in POSITIONAL]
            if len(names) >= wanted:
                return names[:wanted]
    return [f"arg{number}" for number in range(wanted)]


def describe_tensor(name: str, tensor: Tensor) -> str:
    text = f"{name}[{','.join(map(str, tensor.shape))}] {name_of(tensor.dtype)}"
    if not tensor.is_contiguous():
        text += f" strides ({','.join(map(str, tensor.stride()))})"
    return text + (f" offset {tensor.storage_offset()}" if tensor.storage_offset() else "")


class Arguments:
    def __init__(self, args: tuple[Any, ...], parameters: list[str]) -> None:
        self.args, self.parameters = args, parameters
        pairs, self._spec = pytree.tree_flatten_with_path(args)
        # Such as "x" and "weights[1]".
        self.leaves: dict[str, Any] = {
            parameters[path[0].idx] + pytree.keystr(path[1:]): leaf  # type: ignore[attr-defined]
            for path, leaf in pairs
        }
        # A tensor that is passed twice goes by its first name.
        self._first: dict[int, str] = {}
        for name, leaf in self.leaves.items():
            if isinstance(leaf, Tensor):
                self._first.setdefault(id(leaf), name)
            elif hasattr(leaf, "__dlpack__"):
                raise TypeError(
                    f"{name}: expected a torch.Tensor but received {type(leaf).__name__}; "
                    "convert it inside the kernel"
                )
        self.tensors: dict[str, Tensor] = {name: self.leaves[name] for name in self._first.values()}

    def with_values(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        leaves = [
            values.get(self._first.get(id(leaf), name), leaf) for name, leaf in self.leaves.items()
        ]
        args: tuple[Any, ...] = pytree.tree_unflatten(leaves, self._spec)
        return args

    def replaced(self, values: Mapping[str, Any]) -> "Arguments":
        return Arguments(self.with_values(values), self.parameters)

    @property
    def device(self) -> torch.device:
        devices = (tensor.device for tensor in self.tensors.values())
        return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))

    def __str__(self) -> str:
        return "  ".join(
            describe_tensor(name, leaf) if isinstance(leaf, Tensor) else f"{name}={leaf!r:.40}"
            for name, leaf in self.leaves.items()
        )
