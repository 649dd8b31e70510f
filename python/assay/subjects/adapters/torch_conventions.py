"""Where PyTorch states another choice than the catalogue's."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from assay.subjects.arrays import dtype_name
from assay.subjects.conventions import Convention

Args = Mapping[str, Any]

# From below this, a few backoffs reach the subnormals of f32.
LEAST_LOSS_SCALE = 2.0**-100


def _has_fractional_i64_end(op: str, args: Args) -> bool:
    return op == "arange" and dtype_name(args["dtype"]) == "i64" and args["end"] % 1 != 0


def _has_vanishing_loss_scale(op: str, args: Args) -> bool:
    return op == "update_loss_scale_" and bool(args["scale"] < LEAST_LOSS_SCALE)


def _scales_without_excess(op: str, args: Args) -> bool:
    if op != "clip_grad_norm":
        return False
    grads = [grad.astype(float) for grad in args.get("grad.params", ())]
    if any(np.isnan(grad).any() for grad in grads):
        return True
    norm = math.hypot(*(np.hypot.reduce(grad, None) for grad in grads))
    return not (norm > args["max_norm"] or args["max_norm"] / (norm + 1e-6) >= 1)


def _has_empty_list(op: str, args: Args) -> bool:
    return op.startswith("foreach_") and not args.get("tensors", args.get("a"))


def _differentiates_larger_source(op: str, args: Args) -> bool:
    is_asked = op in ("scatter", "scatter_add") and "upstream" in args
    return is_asked and args["src"].shape != args["index"].shape


def _has_norm_without_identity(op: str, args: Args) -> bool:
    if op != "normalize" or args["t"].ndim == 0:
        return False
    return args["t"].shape[args["dim"]] == 0 and not 0 <= args["p"] < math.inf


def _is_beyond_grouped_mm(op: str, args: Args) -> bool:
    if op != "grouped_matmul":
        return False
    b = args["b"]
    return bool(b.itemsize == 8 or any(size * b.itemsize % 16 for size in b.shape[1:]))


CONVENTIONS = [
    Convention(
        "grouped_mm has no f64, and its rows fill multiples of 16 bytes",
        "_grouped_mm_validate_inputs in ATen/native/GroupedMMUtils.h",
        leaves_out=_is_beyond_grouped_mm,
    ),
    Convention(
        "a foreach op needs at least one tensor",
        "check_foreach_api_restrictions in ATen/native/ForeachUtils.h",
        leaves_out=_has_empty_list,
    ),
    Convention(
        "scatter and scatter_add have a gradient only where src has the shape of index",
        "the notes in torch.Tensor.scatter_ and scatter_add_",
        leaves_out=_differentiates_larger_source,
    ),
    Convention(
        "an empty dim has no norm of a negative or infinite order",
        "the source of torch._refs.linalg.vector_norm",
        leaves_out=_has_norm_without_identity,
    ),
    Convention(
        "an i64 arange truncates a fractional end before it counts its elements",
        "the source of torch._refs.arange",
        leaves_out=_has_fractional_i64_end,
    ),
    Convention(
        "the loss scale has no lower limit",
        "the warning in torch.amp.GradScaler.update",
        leaves_out=_has_vanishing_loss_scale,
    ),
    Convention(
        "clip_grad_norm_ also scales by a norm that is NaN, or within 1e-6 below the limit",
        "the formula in torch.nn.utils.clip_grads_with_norm_",
        leaves_out=_scales_without_excess,
    ),
]
