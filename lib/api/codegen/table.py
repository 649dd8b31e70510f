"""The functions of the C ABI: the ops of the catalogue, and the runtime's of lib/api/functions."""

import csv
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from assay_reference.catalogue.entry import Entry
from assay_reference.declare import catalogue

TABLE_FOLDER = Path(__file__).parent.parent / "functions"
SIGNATURE = re.compile(r"\((?P<params>[^)]*)\) (?P<arrow>->|=>) (?P<results>.+)")
PARAM = re.compile(
    r"(?P<out>out )?(?P<type>\w+)(?P<marks>[?!^]*)(?:\[(?P<extent>[^\]]*)\]\??)?(?: (?P<name>\w+))?"
)


@dataclass(frozen=True)
class Param:
    """One parameter or result."""

    name: str
    type: str
    optional: bool
    modified: bool
    grad_modified: bool
    out: bool
    # None for a single value; otherwise the text between the brackets.
    extent: str | None

    @property
    def carries_length(self) -> bool:
        """Whether the C function takes a length right after this pointer."""
        return self.extent in ("", ":i64")


@dataclass(frozen=True)
class Function:
    name: str
    family: str
    kind: str
    origin: str
    # In the notation of docs/ops.md.
    signature: str
    params: tuple[Param, ...]
    results: tuple[Param, ...]
    # True for `=>`: the C function returns its result, not an error message.
    direct: bool
    meaning: str
    # The parameter whose dtype counts as the dtype of a call.
    dtype_param: str | None
    dtypes: tuple[str, ...] = ()
    gradients: tuple[str, ...] = ()
    # None for the runtime.
    entry: Entry | None = None

    @property
    def out_tensors(self) -> Param | None:
        """The caller's array of result handles, which C++ returns as a vector."""
        return next((param for param in self.params if param.out and param.type == "tensor"), None)

    @property
    def inputs(self) -> list[Param]:
        """What a C++ function receives. A length travels inside its list."""
        lengths = {param.extent for param in self.params}
        return [p for p in self.params if p.name not in lengths and p != self.out_tensors]


def parse_param(text: str) -> Param:
    match = PARAM.fullmatch(text)
    if match is None:
        raise ValueError(f"cannot read the parameter {text!r}")
    return Param(
        name=match["name"] or "result",
        type=match["type"],
        optional="?" in match["marks"],
        modified="!" in match["marks"],
        grad_modified="^" in match["marks"],
        out=match["out"] is not None,
        extent=match["extent"],
    )


def parse_params(text: str) -> tuple[Param, ...]:
    items = text.strip("()").split(", ")
    return tuple(parse_param(item) for item in items if item not in ("", "void"))


def first_typed_param(params: tuple[Param, ...]) -> str | None:
    return next((param.name for param in params if param.type in ("tensor", "dtype")), None)


@cache
def flodl_functions() -> list[str]:
    return (TABLE_FOLDER / "flodl.txt").read_text(encoding="utf-8").partition("\n")[2].split()


def parse_function(family: str, name: str, signature: str, meaning: str) -> Function:
    parts = SIGNATURE.fullmatch(signature)
    if parts is None:
        raise ValueError(f"cannot read the signature {signature!r}")
    params = parse_params(parts["params"])
    return Function(
        name=name,
        family=family,
        kind="runtime",
        origin="base" if name in flodl_functions() else "added",
        signature=signature,
        params=params,
        results=parse_params(parts["results"]),
        direct=parts["arrow"] == "=>",
        meaning=meaning,
        dtype_param=first_typed_param(params),
    )


def function_of(entry: Entry) -> Function:
    family = entry.family or entry.function.__module__.rpartition(".")[2]
    try:
        entry.check()
        function = parse_function(family, entry.op, entry.signature(), entry.description())
    except (TypeError, ValueError) as error:
        raise ValueError(f"the declaration of {entry.op}: {error}") from error
    named_param, dtypes = entry.allowed_dtypes()
    return replace(
        function,
        kind=entry.kind,
        dtypes=dtypes,
        dtype_param=named_param or function.dtype_param,
        gradients=tuple(entry.differentiable()),
        entry=entry,
    )


def read_table() -> list[Function]:
    """Every function, by family and then in the order of its file."""
    functions = [function_of(entry) for entry in catalogue().values()]
    for path in TABLE_FOLDER.glob("*.tsv"):
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            functions += [parse_function(path.stem, **row) for row in rows]
    return sorted(functions, key=lambda function: function.family)
