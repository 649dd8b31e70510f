"""Rewrites an expression into what a user would have typed, with its constants worked out."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from math import inf, nan
from typing import Any

PURE = {f.__name__: f for f in (abs, bool, float, int, len, list, max, min, range, tuple, zip)}
SCOPES = ast.Lambda | ast.FunctionDef | ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


def parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def names_in(node: ast.AST, context: type = ast.Load) -> list[str]:
    return [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)]


def locals_of(node: ast.AST) -> set[str]:
    shared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
    parameters = {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
    return parameters.union(names_in(node, ast.Store)) - shared


class Substitution(ast.NodeTransformer):
    """Replaces variables, and attributes such as "module.name", unless a local hides them."""

    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, SCOPES):
            hidden = locals_of(node)
            seen = {k: v for k, v in self._values.items() if k.partition(".")[0] not in hidden}
            return Substitution(seen).generic_visit(node)
        if isinstance(node, ast.Global):
            node.names = [ast.unparse(self.visit(parsed(name))) for name in node.names]
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in self._values:
            value: Any = deepcopy(self._values[ast.unparse(node)])
            value.ctx = node.ctx
            return value
        return self.generic_visit(node)


def _are_plain(items: list[ast.expr]) -> bool:
    return not any(isinstance(item, ast.Starred) for item in items)


def _spread(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Starred(ast.Tuple(items) | ast.List(items)):
            return items
    return [node]


class Folding(ast.NodeTransformer):
    def __init__(self) -> None:
        # These are inlined.
        self.functions: dict[str, ast.Lambda] = {}
        self.constants: dict[str, Any] = PURE | {"inf": inf, "nan": nan}

    def value_of(self, node: ast.expr) -> Any:
        if not self.constants.keys() >= set(names_in(node)):
            raise LookupError
        return eval(ast.unparse(node), dict(self.constants))

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, SCOPES):
            return node
        node = self.generic_visit(node)
        if isinstance(node, ast.Call):
            node.args = [item for arg in node.args for item in _spread(arg)]
        # What is unknown, or raises, is left for the program to work out.
        with suppress(Exception):
            match node:
                case ast.IfExp(test, body, orelse):
                    return body if self.value_of(test) else orelse
                case ast.Subscript(ast.Tuple(items) | ast.List(items), index) if _are_plain(items):
                    at = self.value_of(parsed(f"range({len(items)})[{ast.unparse(index)}]"))
                    kind = ast.List if isinstance(node.value, ast.List) else ast.Tuple
                    return (
                        items[at] if type(at) is int else kind([items[i] for i in at], ast.Load())
                    )
                case ast.Call(ast.Call(ast.Name("partial"), [function, *first], named), rest, more):
                    return self.visit(ast.Call(function, first + rest, named + more))
                case ast.Call(ast.Name(name), args, []) if name in self.functions:
                    return self._inlined(self.functions[name], args) or node
                case ast.Call(ast.Lambda() as function, args, []):
                    return self._inlined(function, args) or node
                case ast.Call() | ast.Name() | ast.Subscript() | ast.BinOp() | ast.Compare():
                    ast.literal_eval(literal := parsed(repr(self.value_of(node))))
                    return literal
        return node

    def _inlined(self, function: ast.Lambda, args: list[ast.expr]) -> Any:
        """None where that would repeat or drop a call, or confuse two variables."""
        spec, body = function.args, function.body
        values = dict(zip((a.arg for a in spec.args), args, strict=not spec.vararg))
        if spec.vararg:
            values[spec.vararg.arg] = ast.Tuple(args[len(spec.args) :], ast.Load())
        if spec.kwonlyargs or spec.kwarg or spec.posonlyargs or not _are_plain(args):
            return None
        for name, value in values.items():
            calls = any(isinstance(part, ast.Call) for part in ast.walk(value))
            if locals_of(body) & {name, *names_in(value)} or (
                calls and names_in(body).count(name) != 1
            ):
                return None
        return self.visit(Substitution(values).visit(deepcopy(body)))
