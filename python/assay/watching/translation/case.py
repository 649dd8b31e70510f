"""A call of an op of the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from torch import Tensor

Named = dict[str, Any]


@dataclass(frozen=True)
class Case:
    op: str
    args: Named
    upstream: Tensor | None = None
    # The catalogue's name for each of the call's results. None: it has no such output.
    outputs: tuple[str | None, ...] = ("result",)
    # The call is not given the op's input, so this has only its shapes.
    has_other_values: bool = False
    # The size of the dim that its integers point into.
    index_limit: int = 2
    positive: tuple[str, ...] = field(default=())

    def backward(self, upstream: Tensor, names: str, *, exact: bool = True) -> "Case":
        """The gradients of the arguments with these names."""
        outputs = tuple(f"grad.{name}" for name in names.split())
        return replace(self, upstream=upstream, outputs=outputs, has_other_values=not exact)


# Takes the arguments by their names in the ATen schema. None: the catalogue cannot say the call.
Translation = Callable[[Named], Case | None]


def picked(arguments: Named, names: str) -> Named:
    """`self` is `t` in the catalogue, and `new=old` renames any other."""
    pairs = (name.rpartition("=") for name in names.split())
    return {new or ("t" if old == "self" else old): arguments[old] for new, _, old in pairs}


def stand_in(like: Tensor, shape: list[int]) -> Tensor:
    """An input whose values do not matter to its gradient. It takes no memory."""
    return like.new_zeros(()).expand(shape)
