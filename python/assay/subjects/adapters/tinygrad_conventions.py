"""Where tinygrad chooses otherwise than the catalogue, by design."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from assay.subjects.conventions import Convention

# The tensors that an op promotes to one dtype.
PROMOTED = ("a", "b", "t", "other", "x", "y")


def _is_widened_by_zero_dim(_op: str, args: Mapping[str, Any]) -> bool:
    tensors = [args[name] for name in PROMOTED if isinstance(args.get(name), np.ndarray)]
    return any(
        scalar.ndim == 0 < tensor.ndim
        and (scalar.dtype.kind == "i") == (tensor.dtype.kind == "i")
        and scalar.dtype != tensor.dtype
        and scalar.itemsize >= tensor.itemsize
        for scalar in tensors
        for tensor in tensors
    )


def _scans_i32(op: str, args: Mapping[str, Any]) -> bool:
    return op in ("cumsum", "cumprod") and args["t"].dtype == np.int32


CONVENTIONS = [
    Convention(
        "a 0-d tensor takes part in type promotion as any other",
        "promo_lattice in tinygrad/dtype.py",
        leaves_out=_is_widened_by_zero_dim,
    ),
    Convention(
        "running sums and products of i32 stay in i32",
        "sum_acc_dtype in tinygrad/dtype.py, and Tensor.prod",
        leaves_out=_scans_i32,
    ),
]
