"""What MLX defines otherwise than the catalogue."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from assay.subjects.conventions import Convention

Arguments = Mapping[str, Any]

COMPARISONS = ("gt", "ge", "lt", "le", "eq", "ne")
PROMOTING = {
    *("add", "sub", "mul", "div", "atan2", "maximum", "minimum", "remainder_tensor", "where"),
    *(f"{name}_tensor" for name in COMPARISONS),
}


def _tensors(args: Arguments) -> list[Any]:
    lists = (value if isinstance(value, list) else [value] for value in args.values())
    return [item for items in lists for item in items if isinstance(item, np.ndarray)]


def _names_axis_of_scalar(op: str, args: Arguments) -> bool:
    names_axis = any(args.get(name, []) != [] for name in ("dim", "dims", "dim0", "start_dim"))
    if op in ("stack", "unsqueeze") or not (names_axis or op == "movedim"):
        return False
    return bool(_tensors(args)[0].ndim == 0)


def _scalar_widens(op: str, args: Arguments) -> bool:
    """The catalogue lets a 0-d operand decide only against operands of a lower kind."""
    if op not in PROMOTING:
        return False
    a, b = sorted(_tensors(args)[-2:], key=np.ndim)
    is_same_kind = (a.dtype.kind == "i") == (b.dtype.kind == "i")
    is_held = a.dtype == b.dtype or a.itemsize < b.itemsize
    return bool(a.ndim == 0 < b.ndim and is_same_kind and not is_held)


CONVENTIONS = [
    Convention(
        "a 0-d array counts in promotion like any other",
        "result_type in mlx/utils.h, which looks only at dtypes",
        leaves_out=_scalar_widens,
    ),
    Convention(
        "a 0-d array has no axis to name",
        "normalize_axis_index in mlx/utils.h",
        leaves_out=_names_axis_of_scalar,
    ),
]
