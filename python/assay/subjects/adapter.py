"""Loads an adapter: a module that says how a framework spells each op."""

import difflib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from assay.subjects.arrays import DTYPES, Values
from assay.subjects.catalogue import Signature
from assay.subjects.conventions import Convention

# The subjects that come with Assay, and the package that each needs.
FRAMEWORKS = {
    "torch": "torch",
    "torch.compile": "torch",
    "jax": "jax",
    "mlx": "mlx",
    "tinygrad": "tinygrad",
}

Array = Any
# From tensors to all the outputs of a call.
Function = Callable[..., list[Array]]
Gradients = Callable[[Function, list[Array], list[Array]], tuple[list[Array], Sequence[Array]]]


class AdapterError(Exception):
    """Ends the run, with a message for the user."""


@dataclass(frozen=True)
class Adapter:
    """The module's names, which docs/frameworks.md explains."""

    NAME: str
    VERSION: str
    DTYPES: Mapping[str, Any]
    OPS: Mapping[str, Callable[..., Any]]
    from_numpy: Callable[[Values], Array]
    to_numpy: Callable[[Array], Values]
    USES: Mapping[str, str] = field(default_factory=dict)
    CONVENTIONS: Sequence[Convention] = ()
    CASES_PER_OP: int | None = None
    OPS_PER_RUN: int | None = None
    start: Callable[[Mapping[str, Any]], Mapping[str, str] | None] | None = None
    gradients: Gradients | None = None
    gradient_graph: Gradients | None = None
    wrap: Callable[[Function], Function] | None = None
    view: Callable[[Array, list[int], list[int], int], Array] | None = None
    copy: Callable[[Array], Array] | None = None
    fill: Callable[[Array, float], object] | None = None
    track: Callable[[Array, Array | None], None] | None = None
    seed: Callable[[int], object] | None = None
    set_threads: Callable[[int], object] | None = None


def installed_frameworks() -> list[str]:
    return [name for name, package in FRAMEWORKS.items() if importlib.util.find_spec(package)]


def source_of(subject: str) -> Path:
    if subject in FRAMEWORKS:
        return Path(__file__).parent / "adapters" / f"{subject.replace('.', '_')}.py"
    return Path(subject)


@cache
def parameters_of(spelling: Callable[..., Any]) -> list[str] | None:
    """A lambda takes the arguments that it names. With `*args`, as any function, it takes all."""
    if getattr(spelling, "__name__", "") != "<lambda>":
        return None
    return inspect.getfullargspec(spelling).args or None


def _import(subject: str) -> ModuleType:
    path = source_of(subject)
    if subject in FRAMEWORKS:
        if subject not in installed_frameworks():
            raise AdapterError(f"{sys.executable} has no package {FRAMEWORKS[subject]}")
        return importlib.import_module(f"assay.subjects.adapters.{path.stem}")
    spec = importlib.util.spec_from_file_location("assay_adapter", path)
    if spec is None or spec.loader is None:
        raise AdapterError(f"{subject}: is no Python file")
    # Last, so that an adapter called numpy.py does not hide NumPy.
    sys.path.append(str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _require_known(names: Collection[str], known: Collection[str], where: str) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean {near[0]}?" if near else f"expected {', '.join([*known][:12])}"
            raise AdapterError(f"{where}: there is no {name}; {hint}")


def _require_sensible(
    convention: Convention, catalogue: Mapping[str, Signature], subject: str
) -> None:
    for key in ("slopes", "shares_ties", "promotes", "compares"):
        _require_known(getattr(convention, key), catalogue, f"{subject}: {key}")
    for op, names in (*convention.promotes.items(), *convention.compares.items()):
        arguments = [param.name for param in catalogue[op].params]
        _require_known(names, arguments, f"{subject}: arguments of {op}")
    dtypes = [*convention.widens, *convention.widens.values()]
    _require_known(dtypes, DTYPES, f"{subject}: widens")


def load_adapter(subject: str, catalogue: Mapping[str, Signature]) -> Adapter:
    names = vars(_import(subject))
    for entry in fields(Adapter):
        if entry.name not in names and entry.default is entry.default_factory is MISSING:
            raise AdapterError(f"{subject}: an adapter needs {entry.name}")
    adapter = Adapter(**{f.name: names[f.name] for f in fields(Adapter) if f.name in names})
    _require_known(adapter.DTYPES, DTYPES, f"{subject}: DTYPES")
    _require_known(adapter.OPS, catalogue, f"{subject}: OPS")
    for op, spelling in adapter.OPS.items():
        arguments = [param.name for param in catalogue[op].params]
        _require_known(parameters_of(spelling) or (), arguments, f"{subject}: arguments of {op}")
    for convention in adapter.CONVENTIONS:
        _require_sensible(convention, catalogue, subject)
    return adapter
