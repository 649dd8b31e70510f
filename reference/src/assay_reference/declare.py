"""How an op is declared: its accuracy, where its gradient is defined, and what it returns."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar, Unpack

from numpy.typing import ArrayLike

from assay_reference import ops
from assay_reference.catalogue import entry, traits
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
    gradient_domain: GradientDomain
    allowance: str | None
    signed_zeros: bool
    loose_infinities: bool


_entries: dict[str, entry.Entry] = {}
_references: dict[str, Op] = {}
Function = TypeVar("Function", bound=Callable[..., Result])


def _enter(new: entry.Entry) -> str:
    if new.op in _entries:
        raise ValueError(f"the op {new.op} is declared twice")
    _entries[new.op] = new
    return new.op


def _declare(
    accuracy: Accuracy,
    *,
    gradient_domain: GradientDomain = "finite",
    allowance: str | None = None,
    signed_zeros: bool = False,
    loose_infinities: bool = False,
    **options: Unpack[entry.Options],
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _references[_enter(entry.Entry(function, "op", **options))] = Op(
            function, accuracy, gradient_domain, allowance, signed_zeros, loose_infinities
        )
        return function

    return register


class Options(entry.Options, total=False):
    """The package's README explains those named here."""

    gradient_domain: GradientDomain
    allowance: str
    signed_zeros: bool
    loose_infinities: bool


@dataclass(frozen=True)
class Preset:
    """Options that several ops share. Calling it declares an op with its reference."""

    accuracy: Accuracy | None
    options: Options

    def like(self, accuracy: Accuracy | None = None, **options: Unpack[Options]) -> "Preset":
        """Traits are added to this preset's. Any other option replaces its own."""
        joined = self.options.get("traits", traits.NONE) | options.get("traits", traits.NONE)
        return Preset(accuracy or self.accuracy, {**self.options, **options, "traits": joined})

    def __call__(
        self, accuracy: Accuracy | None = None, **options: Unpack[Options]
    ) -> Callable[[Function], Function]:
        full = self.like(accuracy, **options)
        if not isinstance(full.accuracy, Accuracy):
            raise TypeError("expected a call with an accuracy, unless the preset has one")
        return _declare(full.accuracy, **full.options)


op = Preset(None, {})
# For an op that only moves elements.
moves = op.like(EXACT, gradient_domain="everywhere", signed_zeros=True)


def random_op(**options: Unpack[entry.Options]) -> Callable[[Function], Function]:
    """Declares an op that has no reference. Its `generator` names the tests of its distribution."""

    def register(function: Function) -> Function:
        _enter(entry.Entry(function, "random", **options))
        return function

    return register


@cache
def catalogue() -> Mapping[str, entry.Entry]:
    for module in pkgutil.iter_modules(ops.__path__):
        importlib.import_module(f"{ops.__name__}.{module.name}")
    return _entries


def all_ops() -> Mapping[str, Op]:
    """Those that have a reference."""
    catalogue()
    return _references


def named_outputs(result: Result) -> dict[str, Output]:
    """Flattens what an op returns into the protocol's names, leaving out what is absent."""
    groups = result if isinstance(result, Mapping) else {"result": result}
    entries: dict[str, Entry] = {}
    for name, group in groups.items():
        if isinstance(group, Sequence):
            entries |= {f"{name}[{index}]": item for index, item in enumerate(group)}
        else:
            entries[name] = group
    return {
        name: Output(item) if isinstance(item, Tensor) else item
        for name, item in entries.items()
        if item is not None
    }
