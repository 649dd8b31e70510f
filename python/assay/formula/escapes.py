"""Keeps a formula's work where the dispatcher sees it, and its placeholders to itself."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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


class _Escapes(TorchFunctionMode):
    """The ways in which Python reads a tensor past the dispatcher."""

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


@contextmanager
def without_escapes(shadows: Shadows) -> Iterator[None]:
    with ExitStack() as stack:
        # Autocast would keep its copies of the weights, which are placeholders.
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        # oneDNN has one opaque op for a whole recurrent layer.
        stack.callback(torch._C._set_mkldnn_enabled, torch._C._get_mkldnn_enabled())
        torch._C._set_mkldnn_enabled(False)
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(_Escapes(shadows))
        yield
