"""What MLX defines otherwise than the catalogue. Paths are those of MLX's source."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from assay.subjects.arrays import DTYPES, Values, dtype_name
from assay.subjects.conventions import Convention

Arguments = Mapping[str, Any]

RELATIONS = ("gt", "ge", "lt", "le", "eq", "ne")
PAIRS = ("add", "sub", "mul", "maximum", "minimum", "remainder_tensor", "pow_tensor")
BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
TO_F32 = {"i32": "f32", "i64": "f32"}
WITH_NUMBERS = {
    **{f"{name}_scalar": ("t", "scalar") for name in ("add", "mul", "div", "remainder")},
    **{f"{name}_scalar_": ("t", "scalar") for name in ("add", "mul", "div")},
    "pow_scalar": ("t", "exponent"),
    "pow_base": ("t", "base"),
    "hardtanh": ("t", "min", "max"),
    "clamp": ("t", "min", "max"),
    "clamp_min": ("t", "min"),
    "clamp_max": ("t", "max"),
    "elu": ("t", "alpha"),
    "leaky_relu": ("t", "negative_slope"),
}


def tensors(args: Arguments) -> list[Values]:
    lists = (value if isinstance(value, list) else [value] for value in args.values())
    return [item for items in lists for item in items if isinstance(item, np.ndarray)]


def is_integer(t: Values) -> bool:
    return t.dtype.kind in "biu"


def doubles(t: Values) -> Values:
    return t.astype(np.float64)


def widens(t: Values, other: Values) -> bool:
    """Whether promotion takes t to another dtype of its kind."""
    is_held = other.dtype == t.dtype or other.itemsize < t.itemsize
    return is_integer(t) == is_integer(other) and not is_held


def promotes_result(op: str, args: Arguments) -> bool:
    if op in ("add_", "sub_", "mul_", "div_"):
        return widens(args["t"], args["other"])
    if op == "bce_with_logits_loss":
        return widens(args["target"], args["pred"])
    is_norm = op in ("batch_norm", "group_norm", "instance_norm")
    return is_norm and any(widens(args["input"], t) for t in tensors(args))


@np.errstate(all="ignore")
def leaves_32_bits(op: str, args: Arguments) -> bool:
    if op not in ("sum", "sum_dim", "sum_dims", "prod", "prod_dim"):
        return False
    t = args["t"]
    if not is_integer(t) or t.itemsize > 4:
        return False
    limit = 2**32 if t.dtype.kind == "u" else 2**31
    axes = (args["dim"],) if "dim" in args else tuple(args.get("dims", ()))
    reduce = np.sum if op.startswith("sum") else np.prod
    return bool((np.abs(reduce(doubles(t), axes if axes and t.ndim else None)) >= limit).any())


def names_axis_of_0d(op: str, args: Arguments) -> bool:
    names_axis = any(args.get(name, []) != [] for name in ("dim", "dims", "dim0", "start_dim"))
    if op in ("stack", "unsqueeze") or not (names_axis or op == "movedim"):
        return False
    return all(t.ndim == 0 for t in ([args["t"]] if "t" in args else tensors(args)))


def differentiates_tied_median(op: str, args: Arguments) -> bool:
    if op != "median" or "upstream" not in args or args["t"].size < 2:
        return False
    t = doubles(args["t"])
    return bool((t == np.sort(t, None)[t.size // 2]).sum() > 1)


@np.errstate(all="ignore")
def leaves_two_slopes(op: str, args: Arguments) -> bool:
    if op == "prelu":
        return not np.isfinite(doubles(args["weight"])).all()
    if op != "leaky_relu":
        return False
    slope = float(np.array(args["negative_slope"]).astype(args["t"].dtype))
    return not -math.inf < slope <= 1 or (slope == 0 and bool(np.isinf(doubles(args["t"])).any()))


@np.errstate(all="ignore")
def floors_a_norm(op: str, args: Arguments) -> bool:
    if op != "cosine_similarity":
        return False
    a, b = np.broadcast_arrays(*np.atleast_1d(doubles(args["a"]), doubles(args["b"])))
    first, second = (np.linalg.norm(t, axis=args["dim"]) for t in (a, b))
    return bool((np.fmin(np.fmin(first, second), first * second) <= args["eps"]).any())


@np.errstate(all="ignore")
def rounds_step(op: str, args: Arguments) -> bool:
    if op != "arange":
        return False
    start, step = args["start"], args["step"]
    first, second = np.array([start, start + step]).astype(DTYPES[dtype_name(args["dtype"])])
    return bool(float(second - first) != step)


@np.errstate(all="ignore")
def rounds_quotient(op: str, args: Arguments) -> bool:
    if op != "div_rounded" or is_integer(args["a"]) or args["a"].itemsize > 2:
        return False
    quotient, dtype = doubles(args["a"]) / doubles(args["b"]), args["a"].dtype
    return bool(
        (np.floor(doubles(quotient.astype(dtype))) > np.floor(quotient).astype(dtype)).any()
    )


CONVENTIONS = [
    Convention(
        "arrays are converted to their promoted dtype first, and a 0-d one counts like any other",
        "result_type in mlx/utils.h; type_rules in mlx/dtype.cpp",
        promotes=dict.fromkeys(PAIRS + BITWISE, ("a", "b")) | {"where": ("x", "y")},
        compares={f"{name}_tensor": ("a", "b") for name in RELATIONS}
        | {"searchsorted": ("sorted_seq", "values")},
    ),
    Convention(
        "an in-place operator, a norm or a loss gives the promoted dtype of its operands",
        "__iadd__ in python/src/array.cpp; nn.BatchNorm; nn.losses.binary_cross_entropy",
        leaves_out=promotes_result,
    ),
    Convention(
        "functions such as sin, and division, first convert integers to f32",
        "at_least_float in mlx/ops.cpp",
        promotes=dict.fromkeys(("sin", "cos", "tan"), ("t",))
        | dict.fromkeys(("div", "atan2"), ("a", "b")),
        widens=TO_F32,
    ),
    Convention(
        "a Python number is weakly typed, and so is rounded to the array's dtype before it is used",
        "to_arrays in python/src/utils.cpp",
        promotes=WITH_NUMBERS,
        compares={f"{name}_scalar": ("t", "scalar") for name in RELATIONS},
        widens=TO_F32,
    ),
    Convention(
        "the sum and the product of integers of up to 32 bits have 32 bits",
        "sum and prod in mlx/ops.cpp",
        leaves_out=leaves_32_bits,
    ),
    Convention(
        "a 0-d array has no axis to name",
        "normalize_axis_index in mlx/utils.h",
        leaves_out=names_axis_of_0d,
    ),
    Convention(
        "at a tie, maximum and minimum give the gradient to the second operand",
        "Maximum::vjp in mlx/primitives.cpp",
        slopes={"maximum": {"b": 0}, "minimum": {"b": 0}},
    ),
    Convention(
        "ties share the gradient of max and min along an axis",
        "Reduce::vjp in mlx/primitives.cpp",
        shares_ties=("min_dim", "max_dim"),
    ),
    Convention(
        "one of several ties has the median's gradient",
        "median in mlx/ops.cpp",
        leaves_out=differentiates_tied_median,
    ),
    Convention(
        "a scattered product has no gradient",
        "Scatter::vjp in mlx/primitives.cpp",
        leaves_out=lambda op, args: (
            op == "scatter_reduce" and args["reduction"] == 1 and "upstream" in args
        ),
    ),
    Convention(
        "selu's constants are 1.0507 and 1.67326, which are right for half types only",
        "nn.selu",
        leaves_out=lambda op, args: op == "selu" and args["t"].itemsize > 2,
    ),
    Convention(
        "leaky_relu is maximum(slope * x, x), and prelu max(0, x) + slope * min(0, x)",
        "nn.leaky_relu; nn.prelu",
        leaves_out=leaves_two_slopes,
    ),
    Convention(
        "in cosine similarity, eps is the floor of the product of the norms",
        "nn.losses.cosine_similarity_loss",
        leaves_out=floors_a_norm,
    ),
    Convention(
        "cross entropy takes a floating target to sum to 1, in its value and its gradient",
        "nn.losses.cross_entropy",
        leaves_out=lambda op, args: op == "cross_entropy_loss" and not is_integer(args["target"]),
    ),
    Convention(
        "arange steps by dtype(start + step) - dtype(start)",
        "mx.arange",
        leaves_out=rounds_step,
    ),
    Convention(
        "floor division is floor after divide, so a half quotient may round up to a whole number",
        "mx.floor_divide",
        leaves_out=rounds_quotient,
    ),
    Convention(
        "clipping always multiplies, so a NaN norm makes every gradient NaN",
        "optimizers.clip_grad_norm",
        leaves_out=lambda op, args: (
            op == "clip_grads_" and any(np.isnan(doubles(t)).any() for t in args["grads"])
        ),
    ),
]
