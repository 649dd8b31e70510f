"""One call of an ATen op, and what its schema says about it."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from assay.formula.in_numpy import computed
from assay.formula.tensors import CPU, is_inexact, map_tensors, tensors_in


def name_of_op(op: OpOverload) -> str:
    """ "add_" for aten.add_.Tensor."""
    return op._schema.name.partition("::")[2]


@cache
def written_parameters(op: OpOverload) -> tuple[str, ...]:
    def is_written(argument: torch.Argument) -> bool:
        # The schemas of batch norm do not own up to it.
        if argument.name.startswith("running_") and "backward" not in op._schema.name:
            return True
        return argument.alias_info is not None and argument.alias_info.is_write

    return tuple(argument.name for argument in op._schema.arguments if is_written(argument))


@cache
def _defaults(op: OpOverload) -> dict[str, Any]:
    return {argument.name: argument.default_value for argument in op._schema.arguments}


class Call:
    def __init__(self, op: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.op, self.args, self.kwargs = op, args, kwargs
        self.tensors = tensors_in(args, kwargs)
        self.floats = [tensor for tensor in self.tensors if is_inexact(tensor.dtype)]

    @property
    def named(self) -> dict[str, Any]:
        """Every argument, given or not."""
        defaults = _defaults(self.op)
        return defaults | dict(zip(defaults, self.args, strict=False)) | self.kwargs

    @property
    def written(self) -> list[Tensor]:
        names = written_parameters(self.op)
        return tensors_in(*map(self.named.get, names)) if names else []

    @property
    def dtype(self) -> torch.dtype:
        """Of its floating results. A 0-d tensor counts only if there is no other."""
        asked: torch.dtype | None = self.kwargs.get("dtype")
        if asked is not None:
            return asked
        leading = [tensor for tensor in self.floats if tensor.ndim > 0] or self.floats
        dtypes = {tensor.dtype.to_real() for tensor in leading} or {torch.get_default_dtype()}
        return reduce(torch.promote_types, dtypes)

    @property
    def device(self) -> torch.device:
        return next((t.device for t in self.tensors if t.device.type != "cpu"), CPU)

    def changed(self, change: Callable[[Tensor], Any]) -> "Call":
        return Call(self.op, map_tensors(change, self.args), map_tensors(change, self.kwargs))

    def replaced(self, /, **arguments: Any) -> "Call":
        """With these arguments, by their names in the schema."""
        names = list(_defaults(self.op))
        args = tuple(
            arguments.pop(name, value) for name, value in zip(names, self.args, strict=False)
        )
        return Call(self.op, args, self.kwargs | arguments)

    def run(self) -> Any:
        return self.op(*self.args, **self.kwargs)

    def run_on(self, change: Callable[[Tensor], Any]) -> Any:
        """With every tensor changed, and in f64 if it names a floating dtype."""
        kwargs = map_tensors(change, self.kwargs)
        if kwargs.get("dtype") is not None and kwargs["dtype"].is_floating_point:
            kwargs["dtype"] = torch.float64
        return computed(self.op, map_tensors(change, self.args), kwargs)
