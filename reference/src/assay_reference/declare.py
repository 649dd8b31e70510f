"""How an op is declared: its accuracy, where its gradient is defined, and what it returns."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar

from numpy.typing import ArrayLike

from assay_reference import ops
from assay_reference.tensor import Tensor


@dataclass(frozen=True)
class Accuracy:
    kind: Literal["exact", "ulp", "derived", "accumulated"]
    ulps: float = 0

    def __str__(self) -> str:
        return f"ulp({self.ulps:g})" if self.kind == "ulp" else self.kind


EXACT = Accuracy("exact")
DERIVED = Accuracy("derived")
ACCUMULATED = Accuracy("accumulated")


def ulp(count: float) -> Accuracy:
    return Accuracy("ulp", count)


@dataclass(frozen=True)
class Rule:
    """A validity rule of the judge's, for an output that has several right answers."""

    name: Literal["tied_indices", "any_order", "unordered_indices", "inverse_of", "one_of"]
    input: str | None = None
    dim: int | None = None


@dataclass(frozen=True)
class Output:
    """A result, with whatever sets it apart from its op's declaration."""

    tensor: Tensor
    accuracy: Accuracy | None = None
    # A mask of the elements that the mathematics leaves open.
    undefined: ArrayLike | None = None
    # Added to the bound. The op must give the reason as its `allowance`.
    floor: ArrayLike | None = None
    # A mask of the elements whose errors may all go one way, and so are judged one by one only.
    one_sided: ArrayLike | None = None
    rule: Rule | None = None
    # For the rule "one_of": the right answers, stacked along a new first dim.
    candidates: Tensor | None = None
    # A C double, which is only as accurate as the tensor's dtype.
    as_double: bool = False


Entry = Tensor | Output | None
Result = Entry | Sequence[Entry] | Mapping[str, Entry | Sequence[Entry]]
GradientDomain = Literal["everywhere", "elementwise", "masked", "lanewise", "finite"]


@dataclass(frozen=True)
class Op:
    function: Callable[..., Result]
    accuracy: Accuracy
    gradient: GradientDomain
    allowance: str | None
    signed_zeros: bool
    loose_infinities: bool


_declared: dict[str, Op] = {}
Function = TypeVar("Function", bound=Callable[..., Result])


def op(
    accuracy: Accuracy,
    *,
    name: str | None = None,
    gradient: GradientDomain = "finite",
    allowance: str | None = None,
    signed_zeros: bool = False,
    loose_infinities: bool = False,
) -> Callable[[Function], Function]:
    """Declares the reference of one op. The package's README explains the options."""

    def register(function: Function) -> Function:
        key = name or function.__name__
        if key in _declared:
            raise ValueError(f"the op {key} is declared twice")
        _declared[key] = Op(function, accuracy, gradient, allowance, signed_zeros, loose_infinities)
        return function

    return register


# The declaration of every op that only moves elements.
moves = op(EXACT, gradient="everywhere", signed_zeros=True)


@cache
def all_ops() -> Mapping[str, Op]:
    for module in pkgutil.iter_modules(ops.__path__):
        importlib.import_module(f"{ops.__name__}.{module.name}")
    return _declared


def named_outputs(result: Result) -> dict[str, Output]:
    """Flattens what an op returns into the protocol's names, leaving out what is absent."""
    groups = result if isinstance(result, Mapping) else {"result": result}
    entries: dict[str, Entry] = {}
    for name, group in groups.items():
        if isinstance(group, Sequence):
            entries |= {f"{name}[{index}]": entry for index, entry in enumerate(group)}
        else:
            entries[name] = group
    return {
        name: Output(entry) if isinstance(entry, Tensor) else entry
        for name, entry in entries.items()
        if entry is not None
    }
