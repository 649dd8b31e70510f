"""An op's entry in the catalogue, from which the build makes the C ABI and the driver's data."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import c_parameters, parameters_of
from assay_reference.catalogue.traits import Traits
from assay_reference.catalogue.values import Values

# As in jaxtyping: `*` stands for any number of dims, and `#` lets a dim be broadcast.
AXIS = re.compile(r"(?P<many>\*?)(?P<broadcast>#?)(?P<name>[A-Za-z_]\w*)|(?P<size>\d+)")
BATCH = "batch"
FLOAT_DTYPES = ("f16", "bf16", "f32", "f64")
INTEGER_DTYPES = ("i32", "i64", "u8", "i8")
FP8_DTYPES = ("f8e4m3", "f8e5m2")
DTYPE_GROUPS = {
    "float": FLOAT_DTYPES,
    "all": (*FLOAT_DTYPES, "i32", "i64"),
    "numeric": (*FLOAT_DTYPES, *INTEGER_DTYPES),
    "logical": (*FLOAT_DTYPES, *INTEGER_DTYPES, "bool"),
    "any": (*FLOAT_DTYPES, *INTEGER_DTYPES, "bool", *FP8_DTYPES),
    "bits": (*INTEGER_DTYPES, "bool"),
    "fp8": FP8_DTYPES,
}


class Options(TypedDict, total=False):
    """See `Entry`."""

    name: str
    family: str
    meaning: str
    dtypes: str
    gradients: str
    traits: Traits
    shapes: str
    along: str
    nonempty: bool
    values: Mapping[str, Values]
    generator: str
    parameters: str
    results: str
    transfers: str


@dataclass(frozen=True)
class Axis:
    name: str
    many: bool
    broadcast: bool
    size: int | None


def parse_shape(text: str) -> list[Axis]:
    axes = []
    for word in text.split():
        if not (match := AXIS.fullmatch(word)):
            raise ValueError(f"cannot read the dim {word!r} of the shape {text!r}")
        size = None if match["size"] is None else int(match["size"])
        axes.append(Axis(match["name"] or "", bool(match["many"]), bool(match["broadcast"]), size))
    return axes


@dataclass(frozen=True)
class Entry:
    function: Callable[..., object]
    kind: Literal["op", "random"]
    # By default those of the function and of its module.
    name: str = ""
    family: str = ""
    # By default the first paragraph of the docstring.
    meaning: str = ""
    # What the first tensor or dtype argument may be: a group or a list. `x: all` names another.
    dtypes: str = "all"
    # The differentiable arguments. By default, every tensor.
    gradients: str | None = None
    traits: Traits = trait.NONE
    # One shape for each tensor, with commas between, or one for them all.
    shapes: str = "*#shape"
    # The dim of `shapes` whose elements meet in one result, or the parameter that picks it.
    along: str = ""
    # That dim has no size of 0.
    nonempty: bool = False
    values: Mapping[str, Values] = field(default_factory=dict)
    # A hand-written generator in property/generators, for constraints that shapes cannot state.
    generator: str = ""
    # For a C function that differs from what the annotations say, in the notation of docs/ops.md.
    parameters: str = ""
    # By default one tensor, or nothing if the op updates an argument.
    results: str = ""
    # The kinds of host transfer that a call on a device may make.
    transfers: str = ""

    @property
    def op(self) -> str:
        return self.name or self.function.__name__

    def _tensors(self) -> list[str]:
        types = parameters_of(self.function)
        return [name for name, text in types.items() if text.startswith("tensor")]

    def signature(self) -> str:
        parameters = self.parameters or c_parameters(self.function)
        usual = "()" if re.search(r"[!^]", parameters) else "tensor"
        return f"({parameters}) -> {self.results or usual}"

    def description(self) -> str:
        if not (text := self.meaning or inspect.getdoc(self.function)):
            raise ValueError("expected a docstring that says what the op means")
        return " ".join(text.split("\n\n")[0].split())

    def allowed_dtypes(self) -> tuple[str, tuple[str, ...]]:
        """The parameter that they are about, if it is not the usual one, and their names."""
        parameter, _, names = self.dtypes.rpartition(": ")
        return parameter, DTYPE_GROUPS.get(names, tuple(names.split(",")))

    def differentiable(self) -> list[str]:
        return self._tensors() if self.gradients is None else self.gradients.split()

    def axes(self) -> dict[str, list[Axis]]:
        tensors, shapes = self._tensors(), self.shapes.split(",")
        if len(shapes) not in (1, len(tensors)):
            raise ValueError(f"expected 1 or {len(tensors)} shapes but received {self.shapes!r}")
        shapes *= len(tensors) // len(shapes)
        return dict(zip(tensors, map(parse_shape, shapes), strict=True))

    def all_traits(self) -> Traits:
        """Shapes that start with `*batch` say where the samples lie."""
        axes = self.axes()
        batched = [name for name in axes if axes[name] and axes[name][0].name == BATCH]
        if not batched:
            return self.traits
        first = axes[batched[0]]
        return self.traits | trait.batched(
            " ".join(batched), rank=len(first), broadcast=first[0].broadcast
        )

    def check(self) -> None:
        """Raises a ValueError for a name that belongs to no parameter or dim."""
        names = set(parameters_of(self.function))
        every_axis = [axis for axes in self.axes().values() for axis in axes]
        dims = {axis.name for axis in every_axis}
        if len({axis.name for axis in every_axis if axis.many}) > 1:
            raise ValueError(f"expected at most one name with a * but received {self.shapes!r}")
        for option, given, known in (
            ("gradients", self.differentiable(), names),
            ("values", self.values, names),
            ("along", self.along.split(), names | dims),
        ):
            if unknown := sorted(set(given) - known):
                raise ValueError(f"expected {option} among {sorted(known)} but received {unknown}")
