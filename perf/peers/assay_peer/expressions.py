"""The ops' PyTorch expressions, and their rewriting into what a user would have typed."""

import ast
import csv
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch

# What an expression sees besides its arguments.
MODULES = {"torch": torch, "F": torch.nn.functional}
PURE_BUILTINS = {"bool": bool, "float": float, "int": int, "max": max}


@cache
def read_expressions(folder: Path) -> dict[str, str]:
    """By the name of the op."""
    expressions: dict[str, str] = {}
    for path in folder.glob("*.tsv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            expressions |= {row["name"]: row["expression"] for row in rows}
    return expressions


def _names(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]


class _Folder(ast.NodeTransformer):
    """Replaces each part that depends on plain numbers alone by its value."""

    def __init__(self, known: dict[str, Any]) -> None:
        self.known = known

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.IfExp) and self._is_known(node.test):
            return self.visit(node.body if self._value_of(node.test) else node.orelse)
        if isinstance(node, ast.Call | ast.Subscript | ast.Name) and self._is_known(node):
            value = self._value_of(node)
            if value is None or isinstance(value, int | float | str):
                return ast.Constant(value)
        return self.generic_visit(node)

    def _is_known(self, node: ast.expr) -> bool:
        return all(name.id in self.known for name in _names(node))

    def _value_of(self, node: ast.expr) -> Any:
        return eval(ast.unparse(node), dict(self.known))


def with_constants(expression: ast.expr, arguments: Mapping[str, Any]) -> ast.expr:
    """A user writes `reduction="mean"`, and does not look it up in every call."""
    assigned = {name.id for name in _names(expression) if isinstance(name.ctx, ast.Store)}
    plain = {
        name: value
        for name, value in arguments.items()
        if name not in assigned and (value is None or isinstance(value, int | float))
    }
    folded: ast.expr = _Folder(PURE_BUILTINS | plain).visit(expression)
    return folded


def create_on_device(expression: ast.expr) -> None:
    """Passes `device` wherever a dtype is passed by name. A default device would slow each call."""
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and any(keyword.arg == "dtype" for keyword in node.keywords):
            node.keywords.append(ast.keyword("device", ast.Name("device", ast.Load())))


def clone_destination(expression: ast.expr) -> str | None:
    """Makes `t.add_(other)` work on a clone of `t`, as it must for a leaf. Returns that name."""
    match expression:
        case ast.Call(ast.Attribute(ast.Name(name), method) as function) if (
            method.endswith("_") and name not in MODULES
        ):
            function.value = ast.parse(f"{name}.clone()", mode="eval").body
            return name
    return None
