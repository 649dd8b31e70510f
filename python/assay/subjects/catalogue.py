"""The ops' signatures, as the build exports them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Param:
    name: str
    type: str
    is_list: bool
    # Such as "differentiable", "modified" and "grad_modified".
    marks: frozenset[str]


@dataclass(frozen=True)
class Signature:
    name: str
    # Those that a case gives.
    params: tuple[Param, ...]
    results: tuple[Param, ...]


def _marked(entries: list[dict[str, Any]], mark: str) -> tuple[Param, ...]:
    return tuple(
        Param(entry["name"], entry["type"], entry["extent"] != "single", frozenset(entry["marks"]))
        for entry in entries
        if mark in entry["marks"]
    )


def read_catalogue(path: Path) -> dict[str, Signature]:
    return {
        op["name"]: Signature(
            op["name"],
            _marked(op["params"], "in_case"),
            _marked(op["results"], "in_case") + _marked(op["params"], "out"),
        )
        for op in json.loads(path.read_text(encoding="utf-8"))["functions"]
        if op["kind"] != "runtime"
    }
