"""What MLX defines otherwise than the catalogue. Paths are those of MLX's source."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from assay.subjects.arrays import DTYPES, Values, dtype_name
from assay.subjects.conventions import Convention

Arguments = Mapping[str, Any]

RELATIONS = ("gt", "ge", "lt", "le", "eq", "ne")
TENSOR_COMPARISONS = {f"{name}_tensor" for name in RELATIONS} | {"searchsorted"}
SCALAR_COMPARISONS = {f"{name}_scalar" for name in RELATIONS} | {"clamp", "clamp_min", "clamp_max"}
PROMOTING = {"add", "sub", "mul", "div", "atan2", "maximum", "minimum", "remainder_tensor", "where"}
SCALAR_ARITHMETIC = {
    *("add_scalar", "mul_scalar", "div_scalar", "add_scalar_", "mul_scalar_", "div_scalar_"),
    *("remainder_scalar", "pow_scalar", "elu", "leaky_relu"),
}
MAGNIFYING = {"add_scalar", "remainder_scalar", "sin", "cos", "tan"}
SCALARS = ("scalar", "exponent", "min", "max", "alpha", "negative_slope")


def tensors(args: Arguments) -> list[Values]:
    lists = (value if isinstance(value, list) else [value] for value in args.values())
    return [item for items in lists for item in items if isinstance(item, np.ndarray)]


def is_integer(t: Values) -> bool:
    return t.dtype.kind == "i"


def doubles(t: Values) -> Values:
    return t.astype(np.float64)


def widens(t: Values, other: Values) -> bool:
    """Whether promotion takes t to another dtype of its kind."""
    is_held = other.dtype == t.dtype or other.itemsize < t.itemsize
    return is_integer(t) == is_integer(other) and not is_held


def is_widened_by_0d(op: str, args: Arguments) -> bool:
    if op not in PROMOTING:
        return False
    a, b = (args["x"], args["y"]) if op == "where" else (args["a"], args["b"])
    return bool((a.ndim == 0 < b.ndim and widens(b, a)) or (b.ndim == 0 < a.ndim and widens(a, b)))


def promotes_result(op: str, args: Arguments) -> bool:
    if op in ("add_", "sub_", "mul_", "div_"):
        return widens(args["t"], args["other"])
    if op == "bce_with_logits_loss":
        return widens(args["target"], args["pred"])
    is_norm = op in ("batch_norm", "group_norm", "instance_norm")
    return is_norm and any(widens(args["input"], t) for t in tensors(args))


@np.errstate(all="ignore")
def rounds_integers(op: str, args: Arguments) -> bool:
    """Only where the rounding shows in the result."""
    if op not in MAGNIFYING and op not in TENSOR_COMPARISONS and op not in SCALAR_COMPARISONS:
        return False
    floats = [t.dtype for t in tensors(args) if not is_integer(t)]
    if op in TENSOR_COMPARISONS and not floats:
        return False
    dtype = floats[0] if floats else np.float32
    integers = filter(is_integer, tensors(args))
    return any((doubles(t.astype(dtype)).astype(np.longdouble) != t).any() for t in integers)


@np.errstate(all="ignore")
def rounds_number(op: str, args: Arguments) -> bool:
    """Only where the rounding shows in the result."""
    if op not in SCALAR_ARITHMETIC and op not in SCALAR_COMPARISONS:
        return False
    t = args["t"]
    dtype = np.dtype(np.float32) if is_integer(t) else t.dtype
    for number in (args[name] for name in SCALARS if name in args):
        rounded = float(np.float32(number).astype(dtype)) if dtype.itemsize < 8 else number
        if rounded == number or math.isnan(number):
            continue
        if op in SCALAR_COMPARISONS:
            shows = (doubles(t) == rounded).any()
        else:
            # Of the others, only f32 rounds a Python number.
            is_normal = 2.0**-126 <= abs(rounded) < math.inf
            shows = dtype.itemsize == 2 or not is_normal or rounded.is_integer()
        if shows:
            return True
    return False


@np.errstate(all="ignore")
def leaves_i32(op: str, args: Arguments) -> bool:
    if op not in ("sum", "sum_dim", "sum_dims", "prod", "prod_dim") or args["t"].dtype != np.int32:
        return False
    t = args["t"]
    axes = (args["dim"],) if "dim" in args else tuple(args.get("dims", ()))
    reduce = np.sum if op.startswith("sum") else np.prod
    return bool((np.abs(reduce(doubles(t), axes if axes and t.ndim else None)) >= 2**31).any())


def names_axis_of_0d(op: str, args: Arguments) -> bool:
    names_axis = any(args.get(name, []) != [] for name in ("dim", "dims", "dim0", "start_dim"))
    if op in ("stack", "unsqueeze") or not (names_axis or op == "movedim"):
        return False
    return all(t.ndim == 0 for t in ([args["t"]] if "t" in args else tensors(args)))


def has_tied_winner(op: str, args: Arguments) -> bool:
    if op not in ("min_dim", "max_dim", "median") or is_integer(t := args["t"]) or t.size < 2:
        return False
    t = doubles(t)
    if op == "median":
        return bool((t == np.sort(t, None)[t.size // 2]).sum() > 1)
    best = (np.min if op == "min_dim" else np.max)(t, args["dim"], keepdims=True)
    return bool(((t == best).sum(args["dim"]) > 1).any())


def leaves_two_slopes(op: str, args: Arguments) -> bool:
    if op == "prelu":
        return not np.isfinite(doubles(args["weight"])).all()
    if op != "leaky_relu":
        return False
    slope = args["negative_slope"]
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


CONVENTIONS = [
    Convention(
        "a 0-d array takes part in promotion like any other",
        "result_type in mlx/utils.h",
        leaves_out=is_widened_by_0d,
    ),
    Convention(
        "an in-place operator, a norm or a loss gives the promoted dtype of its operands",
        "__iadd__ in python/src/array.cpp; nn.BatchNorm; nn.losses.binary_cross_entropy",
        leaves_out=promotes_result,
    ),
    Convention(
        "an integer is rounded to the promoted floating dtype before it is used",
        "type_rules in mlx/dtype.cpp",
        leaves_out=rounds_integers,
    ),
    Convention(
        "a Python number is weakly typed, and so is rounded to the array's dtype before it is used",
        "to_arrays in python/src/utils.cpp",
        leaves_out=rounds_number,
    ),
    Convention(
        "the sum and the product of i32 are i32",
        "sum and prod in mlx/ops.cpp",
        leaves_out=leaves_i32,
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
        "ties share the gradient of max and min along an axis, and one gets that of median",
        "Reduce::vjp in mlx/primitives.cpp",
        leaves_out=has_tied_winner,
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
        "clipping always multiplies, so a NaN norm makes every gradient NaN",
        "optimizers.clip_grad_norm",
        leaves_out=lambda op, args: (
            op == "clip_grads_" and any(np.isnan(doubles(t)).any() for t in args["grads"])
        ),
    ),
]
