"""Catches the ways in which Python reads a tensor past the dispatcher."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from assay.errors import Unmodelled
from assay.formula.shadows import Shadows
from assay.formula.tensors import map_tensors

EXITS = (Tensor.numpy, Tensor.__array__, Tensor.__dlpack__, Tensor.data_ptr)
READERS = (Tensor.tolist, Tensor.__repr__)
BUILDERS = (torch.tensor, torch.as_tensor, Tensor.new_tensor)


class Escapes(TorchFunctionMode):
    def __init__(self, shadows: Shadows) -> None:
        super().__init__()
        self._shadows = shadows

    def __torch_function__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func in EXITS and args[0].is_floating_point():
            raise Unmodelled(f"Tensor.{func.__name__}", "it takes the values out of PyTorch")
        if func in READERS:
            with torch._C._DisableTorchDispatch():
                return func(self._shadows.read(args[0]))
        if func in BUILDERS:
            args = tuple(
                map_tensors(Tensor.item, arg) if isinstance(arg, list | tuple) else arg
                for arg in args
            )
        return func(*args, **(kwargs or {}))
