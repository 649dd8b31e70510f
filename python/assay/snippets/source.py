"""Cuts an op's call, and the definitions that it needs, out of an adapter's source."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from assay.snippets.folding import Folding, Substitution, locals_of, names_in, parsed
from assay.snippets.linking import Import, Linker, defined_by

Table = dict[object, ast.expr]
# The key of a table to which something was added that only running it would show.
UNKNOWN = object()


def _merged(*tables: Table) -> Table:
    """An unknown part may have replaced any entry before it."""
    merged: Table = {}
    for table in tables:
        merged = dict(table) if UNKNOWN in table else merged | table
    return merged


class Source:
    def __init__(self, subject: str, taken: Iterable[str] = ()) -> None:
        linker = Linker(subject, taken)
        self.names = linker.names
        self._tables: dict[str, Table] = {}
        # By the name of a variable that holds it, or of a function that returns it.
        self._lambdas: dict[str, ast.Lambda] = {}
        self._folding = Folding()
        nodes = [node for statement in linker.statements for node in ast.walk(statement)]
        self._bindings = Counter(name for s in linker.statements for name in defined_by(s))
        self._bindings.update(name for n in nodes if isinstance(n, ast.Global) for name in n.names)
        self._parts = [
            (
                s,
                self._read(s),
                {*names_in(s)} - (locals_of(s) if type(s) is ast.FunctionDef else set()),
            )
            for s in linker.statements
        ]

    def _table(self, node: ast.expr) -> Table:
        with suppress(Exception):
            match node:
                case ast.Dict(keys, values):
                    pairs = zip(keys, values, strict=True)
                    value_of = self._folding.value_of
                    return _merged(*({value_of(k): v} if k else self._table(v) for k, v in pairs))
                case ast.DictComp(key, value, [ast.comprehension(ast.Name(name), items, [])]):
                    each = [
                        Substitution({name: parsed(repr(x))}) for x in self._folding.value_of(items)
                    ]
                    keys, values = ([s.visit(deepcopy(n)) for s in each] for n in (key, value))
                    return self._table(ast.Dict(keys, values))
                case ast.Call(ast.Name("dict"), tables, named):
                    own = ast.Dict(
                        [ast.Constant(k.arg) if k.arg else None for k in named],
                        [k.value for k in named],
                    )
                    return _merged(*map(self._table, [*tables, own]))
                case ast.BinOp(left, ast.BitOr(), right):
                    return _merged(self._table(left), self._table(right))
                case ast.Name(name):
                    return self._tables[name]
        return {UNKNOWN: node}

    def _read(self, statement: ast.stmt) -> set[str]:
        """Notes what the statement defines, and returns those names. A switch defines none."""
        names = set(defined_by(statement))
        is_settled = all(self._bindings[name] == 1 for name in names)
        match statement:
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                self._lambdas[name] = function
            case ast.Assign([ast.Name(name)], value):
                if [*(table := self._table(value))] != [UNKNOWN] or name in self._tables:
                    self._tables[name] = table
                with suppress(Exception):
                    # What can be hashed cannot change.
                    hash(constant := self._folding.value_of(value))
                    self._folding.constants |= {name: constant} if is_settled else {}
            case ast.FunctionDef(name, spec, [*before, ast.Return(ast.expr() as value)], []):
                if isinstance(value, ast.Lambda):
                    self._lambdas[name] = value
                if is_settled and len(before) == (ast.get_docstring(statement) is not None):
                    self._folding.functions[name] = ast.Lambda(spec, value)
            case ast.Assign([ast.Subscript(ast.Name(name), key)], value) if name in self._tables:
                return self._extend(name, ast.Dict([key], [value]))
            case ast.AugAssign(ast.Name(name), ast.BitOr(), value) | ast.Expr(
                ast.Call(ast.Attribute(ast.Name(name), "update"), [value], [])
            ) if name in self._tables:
                return self._extend(name, value)
            case _ if not isinstance(statement, Import | ast.FunctionDef | ast.ClassDef):
                changed = self._tables.keys() & {*names_in(statement), *names}
                self._tables |= {name: {UNKNOWN: parsed(name)} for name in changed}
                return changed or (names if isinstance(statement, ast.Assign) else set())
        return names - {"*"}

    def _extend(self, name: str, more: ast.expr) -> set[str]:
        self._tables[name] = _merged(self._tables[name], self._table(more))
        return {name}

    def entry(self, table: str, key: str) -> Any:
        entries = self._tables.get(self.names[table], {})
        if key not in entries:
            raise LookupError(f"{table}[{key!r}] cannot be cut from the adapter's source")
        return self._folding.visit(deepcopy(entries[key]))

    def call(self, op: str, arguments: Mapping[str, str]) -> ast.expr:
        """`arguments` are Python expressions, in the op's order."""
        entry = self.entry("OPS", op)
        function = self._lambdas.get(ast.unparse(entry).partition("(")[0], entry)
        named = [a.arg for a in function.args.args] if isinstance(function, ast.Lambda) else []
        values = [parsed(arguments[name]) for name in named or arguments]
        call: ast.expr = self._folding.visit(ast.Call(entry, values, []))
        return call

    def definitions(self, program: str) -> str:
        """What the program needs, with the adapter's switches, in the adapter's order."""
        needed, size = set(names_in(ast.parse(program))), -1
        while size < (size := len(needed)):
            parts = [part for part in self._parts if not part[1] or part[1] & needed]
            needed = needed.union(*(uses for _, _, uses in parts))
        texts = dict.fromkeys(ast.unparse(statement) for statement, _, _ in parts)
        text = "".join(f"\n{text}\n\n" if "\n" in text else f"{text}\n" for text in texts)
        return text.replace("\n\n\n", "\n\n").strip() + "\n"
