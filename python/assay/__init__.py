"""Assay judges tensor operations against an independent reference, with no tolerance to choose."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from assay.errors import Mismatch, Unjudged, Unmodelled

if TYPE_CHECKING:
    from assay.kernels.check import check
    from assay.kernels.report import Report
    from assay.kernels.search import search
    from assay.watching.watch import watch

__all__ = ["Mismatch", "Report", "Unjudged", "Unmodelled", "check", "search", "watch"]

# These need PyTorch, which `import assay` must not.
_MODULES = {
    "check": "kernels.check",
    "search": "kernels.search",
    "Report": "kernels.report",
    "watch": "watching.watch",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'assay' has no attribute {name!r}")
    return getattr(import_module(f"assay.{_MODULES[name]}"), name)
