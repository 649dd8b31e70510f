"""Which functions stand for each overload that PyTorch tags `core`."""

import csv
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).parent.parent / "core_aten.tsv"


class Overload(NamedTuple):
    name: str
    functions: list[str]
    # How the functions differ from it. Without one, their PyTorch spelling dispatches to it.
    note: str


def read_overloads() -> list[Overload]:
    rows = csv.DictReader(TABLE.read_text("utf-8").splitlines(), delimiter="\t", restval="")
    return [Overload(row["overload"], row["functions"].split(), row["note"]) for row in rows]
