"""Joins an adapter's modules into one list of statements, in which each name has one meaning."""

import ast
import builtins
from collections.abc import Iterable
from copy import copy
from importlib.util import find_spec
from pathlib import Path

from assay.snippets.folding import Substitution, parsed

PACKAGE = Path(__file__).parents[1]
# What a program may use by these names.
PRELUDE = ("from math import inf", "from math import nan", "import ml_dtypes", "import numpy as np")
Import = ast.Import | ast.ImportFrom


def defined_by(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            return [name]
        case ast.alias(name, other_name):
            return [(other_name or name).partition(".")[0]]
        case ast.comprehension() | ast.Lambda():
            return []
    return [name for child in ast.iter_child_nodes(node) for name in defined_by(child)]


class _Stripping(ast.NodeTransformer):
    """Removes annotations, but for a class's, and what does not run when the module is imported."""

    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.ClassDef():
                return node
            case ast.AnnAssign(target, _, value):
                return value and ast.copy_location(ast.Assign([target], value), node)
            case ast.If(ast.Name("TYPE_CHECKING") | ast.Compare(ast.Name("__name__"))):
                return None
        vars(node).update(annotation=None, returns=None)
        return self.generic_visit(node)


class Linker:
    def __init__(self, subject: str, taken: Iterable[str]) -> None:
        """The subject is a framework or a file. What has a name that is `taken` gets another."""
        self.statements = [ast.parse(line).body[0] for line in PRELUDE]
        self._owners: dict[str, object] = dict.fromkeys([*taken, *dir(builtins)])
        self._owners |= {line.split()[-1]: line for line in PRELUDE}
        self._modules: dict[Path, dict[str, str]] = {}
        self._file = Path(subject) if subject.endswith(".py") else None
        shipped = PACKAGE / "subjects" / "adapters" / f"{subject.replace('.', '_')}.py"
        # What has become of the adapter's own names.
        self.names = self._link(self._file or shipped)

    def _unique(self, name: str, owner: object) -> str:
        while self._owners.setdefault(name, owner) != owner:
            name += "_"
        return name

    def _own_module(self, module: str) -> dict[str, str] | None:
        """The names of one of Assay's modules, or of one beside the user's adapter."""
        parts = module.strip(".").split(".")
        root = PACKAGE.parent if parts[0] == "assay" else None
        if self._file and find_spec(parts[0]) is None:
            root = self._file.parent
        stem = root and root.joinpath(*parts)
        files = [stem.with_suffix(".py"), stem / "__init__.py"] if stem else []
        return next((self._link(file) for file in files if file.is_file()), None)

    def _import(self, statement: Import, alias: ast.alias) -> dict[str, str]:
        module, name = getattr(statement, "module", None) or "", alias.asname or alias.name
        if (names := self._own_module(f"{module}.{alias.name}")) is not None:
            return {f"{name}.{key}": value for key, value in names.items()}
        if module and (names := self._own_module(module)) is not None:
            public = {key: value for key, value in names.items() if key[0] != "_"}
            return public if name == "*" else {name: names[alias.name]}
        self.statements.append(single := copy(statement))
        single.names = [alias]
        if name.isidentifier() and (unique := self._unique(name, ast.unparse(single))) != name:
            alias.asname = unique
        return {name: alias.asname or name}

    def _link(self, path: Path) -> dict[str, str]:
        if path in self._modules:
            return self._modules[path]
        tree = ast.parse(path.read_bytes(), path)
        _Stripping().visit(tree)
        body = tree.body[ast.get_docstring(tree) is not None :]
        plain = [statement for statement in body if not isinstance(statement, Import)]
        own = {name: self._unique(name, path) for s in plain for name in defined_by(s)}
        names = self._modules[path] = dict(own)
        for statement in body:
            if not isinstance(statement, Import):
                self.statements.append(statement)
                continue
            for alias in statement.names:
                imported = self._import(statement, alias)
                names |= imported | own
                for name in imported.keys() & own:
                    self.statements += ast.parse(f"{own[name]} = {imported[name]}").body
        renaming = Substitution({old: parsed(new) for old, new in names.items() if old != new})
        for statement in map(renaming.visit, plain):
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                statement.name = names[statement.name]
        return names
