"""Where tinygrad chooses otherwise than the catalogue, by design."""

import math
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from assay.subjects.conventions import Convention
from assay_reference.dtypes import F8E5M2

PAIRS = ("add", "sub", "mul", "div", "maximum", "minimum", "fmod_tensor", "remainder_tensor")
BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
# Longer dims take many seconds each to compile, above all for the gradient.
LONGEST_UNROLLED = {"sort": 8, "topk": 8, "scatter": 8, "scatter_value": 8, "argsort": 64}
MOST_FOR_NONZERO = 1 << 15
MOST_PUT = 16
MOST_POOLED = 1 << 30
# The codes of amax and amin in scatter_reduce.
EXTREMES = (3, 4)


def _is_updated_by_wider_0d(op: str, args: Mapping[str, Any]) -> bool:
    if op not in ("add_", "sub_", "mul_", "div_"):
        return False
    t, other = args["t"], args["other"]
    is_same_kind = (t.dtype.kind == "i") == (other.dtype.kind == "i")
    is_wider = other.dtype != t.dtype and other.itemsize >= t.itemsize
    return bool(other.ndim == 0 < t.ndim and is_same_kind and is_wider)


def _is_mixed_norm(op: str, args: Mapping[str, Any]) -> bool:
    dtypes = {value.dtype for value in args.values() if isinstance(value, np.ndarray)}
    return op.endswith("_norm") and len(dtypes) > 1


def _has_wider_logits(op: str, args: Mapping[str, Any]) -> bool:
    if op != "bce_with_logits_loss":
        return False
    pred, target = args["pred"], args["target"]
    return bool(pred.dtype != target.dtype and pred.itemsize >= target.itemsize)


def _has_logarithm_below_floor(op: str, args: Mapping[str, Any]) -> bool:
    if op != "bce_loss":
        return False
    pred = args["pred"].astype(float)
    return bool(((pred > 0) & (pred < math.exp(-100))).any())


def _is_bf16_cell_gradient(op: str, args: Mapping[str, Any]) -> bool:
    return op == "lstm_cell" and "upstream" in args and args["input"].dtype == ml_dtypes.bfloat16


def _scans_narrow_integers(op: str, args: Mapping[str, Any]) -> bool:
    return op in ("cumsum", "cumprod") and args["t"].dtype.kind in "biu" and args["t"].itemsize < 8


def _scatters_onto_tie(op: str, args: Mapping[str, Any]) -> bool:
    if op != "scatter_reduce" or "upstream" not in args or not args["include_self"]:
        return False
    return args["reduction"] in EXTREMES and bool(np.isin(args["t"], args["src"]).any())


def _overflows_e5m2(op: str, args: Mapping[str, Any]) -> bool:
    if op != "to_dtype" or args["dtype"] != F8E5M2.code:
        return False
    return bool((np.abs(args["t"].astype(float)) > F8E5M2.largest).any())


def _is_wide_pool_gradient(op: str, args: Mapping[str, Any]) -> bool:
    if not op.startswith(("max_pool", "avg_pool")) or "upstream" not in args:
        return False
    return bool(args["input"].size * np.prod(args["kernel_size"], dtype=float) > MOST_POOLED)


def _takes_too_long(op: str, args: Mapping[str, Any]) -> bool:
    if op == "nonzero":
        return bool(args["t"].size * args["t"].ndim > MOST_FOR_NONZERO)
    if op == "index_put":
        return math.prod(np.broadcast_shapes(*(i.shape for i in args["indices"]))) > MOST_PUT
    if op not in LONGEST_UNROLLED:
        return False
    unrolled = args["index" if op.startswith("scatter") else "t"]
    return bool(unrolled.ndim and unrolled.shape[args["dim"]] > LONGEST_UNROLLED[op])


CONVENTIONS = [
    Convention(
        "a 0-d tensor takes part in type promotion as any other",
        "promo_lattice in tinygrad/dtype.py",
        promotes=dict.fromkeys((*PAIRS, "pow_tensor", *BITWISE), ("a", "b"))
        | {"where": ("x", "y"), "lerp_tensor": ("a", "b", "weight")},
        leaves_out=_is_updated_by_wider_0d,
    ),
    Convention(
        "a norm's result is promoted with its parameters",
        "Tensor.batchnorm, and the norms in tinygrad/nn/__init__.py",
        leaves_out=_is_mixed_norm,
    ),
    Convention(
        "the loss on logits is promoted with them, and not cast to its target's dtype",
        "Tensor.binary_crossentropy_logits",
        leaves_out=_has_wider_logits,
    ),
    Convention(
        "the logarithms in binary cross-entropy are not held above -100",
        "Tensor.binary_crossentropy",
        leaves_out=_has_logarithm_below_floor,
    ),
    Convention(
        "running sums and products of narrower integers are not widened to i64",
        "sum_acc_dtype in tinygrad/dtype.py, and Tensor.prod",
        leaves_out=_scans_narrow_integers,
    ),
    Convention(
        "a cast to FP8 saturates",
        "f2f_clamp in tinygrad/codegen/decomp/dtype.py",
        leaves_out=_overflows_e5m2,
    ),
    Convention(
        "tied extremes along a dim share the gradient",
        "reduce_gradient in tinygrad/mixin/gradient.py",
        shares_ties=("min_dim", "max_dim"),
    ),
    Convention(
        "an element that ties with scattered extremes keeps half of the gradient, however many tie",
        "Tensor.scatter_reduce, and the gradient of Ops.MAX in tinygrad/mixin/gradient.py",
        leaves_out=_scatters_onto_tie,
    ),
    Convention(
        "sorts, scatter and assignments by index are unrolled and nonzero takes quadratic time, "
        "so dims over 8 (64 in argsort), over 16 indices and over 32,768 coordinates are left out",
        "Tensor.sort, _masked_merge and masked_select in tinygrad/mixin/op.py",
        leaves_out=_takes_too_long,
    ),
    Convention(
        "a pooling's gradient visits the whole input for each tap, so over 2^30 visits are "
        "left out",
        "Tensor._pool",
        leaves_out=_is_wide_pool_gradient,
    ),
    Convention(
        "every step in bf16 is rounded by integer code, so the gradient of an LSTM cell can take "
        "too long to compile and is left out",
        "pm_manual_bf16_cast in tinygrad/renderer/cstyle.py",
        leaves_out=_is_bf16_cell_gradient,
    ),
]
