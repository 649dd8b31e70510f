"""Reads the function table. docs/adding-an-op.md explains its columns and notation."""

import csv
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TABLE_FOLDER = Path(__file__).parent.parent / "functions"
FLOAT_DTYPES = ("f16", "bf16", "f32", "f64")
DTYPE_GROUPS = {"-": (), "float": FLOAT_DTYPES, "all": (*FLOAT_DTYPES, "i32", "i64")}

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
    """One row of the table."""

    name: str
    family: str
    kind: str
    origin: str
    # As the table spells it.
    signature: str
    params: tuple[Param, ...]
    results: tuple[Param, ...]
    # True for `=>`: the C function returns its result, not an error message.
    direct: bool
    dtypes: tuple[str, ...]
    # The parameter whose dtype counts as the dtype of a call.
    dtype_param: str | None
    gradients: tuple[str, ...]
    # The kinds of host transfer that a call on a device may make.
    transfers: tuple[str, ...]
    meaning: str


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


def parse_names(text: str) -> tuple[str, ...]:
    return () if text == "-" else tuple(text.split(","))


def first_typed_param(params: tuple[Param, ...]) -> str | None:
    return next((param.name for param in params if param.type in ("tensor", "dtype")), None)


def parse_row(family: str, row: dict[str, str]) -> Function:
    signature = SIGNATURE.fullmatch(row["signature"])
    if signature is None:
        raise ValueError(f"{row['name']}: cannot read the signature {row['signature']!r}")
    params = parse_params(signature["params"])
    named_param, _, dtypes = row["dtypes"].rpartition(": ")
    return Function(
        name=row["name"],
        family=family,
        kind=row["kind"],
        origin=row["origin"],
        signature=row["signature"],
        params=params,
        results=parse_params(signature["results"]),
        direct=signature["arrow"] == "=>",
        dtypes=DTYPE_GROUPS.get(dtypes, tuple(dtypes.split(","))),
        dtype_param=named_param or first_typed_param(params),
        gradients=parse_names(row["gradients"]),
        transfers=parse_names(row["transfers"]),
        meaning=row["meaning"],
    )


def read_table() -> list[Function]:
    """Every function, by family and then in the order of its file."""
    functions: list[Function] = []
    for path in sorted(TABLE_FOLDER.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            functions += [parse_row(path.stem, row) for row in rows]
    return functions


def write_output(render: Callable[[list[Function]], str]) -> None:
    """Renders the table into the file named on the command line, if that changes it."""
    path = Path(sys.argv[1])
    text = "/* Generated from lib/api/functions. Do not edit. */\n" + render(read_table())
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
