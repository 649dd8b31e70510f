"""Where JAX documents another choice than the catalogue's."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from assay.subjects import Convention
from assay.subjects.arrays import Values, dtype_name

Arguments = Mapping[str, Any]

MOST_PATCH_CHANNELS = 1024
RELATIONS = ("gt", "ge", "lt", "le", "eq", "ne")
PAIRS = (
    *("add", "sub", "mul", "maximum", "minimum", "fmod_tensor", "remainder_tensor", "pow_tensor"),
    *("bitwise_and", "bitwise_or", "bitwise_xor"),
)
# They make floats of integers.
FUNCTIONS = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "reciprocal", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sigmoid", "tanh_op", "logsumexp"),
    *("sinh", "cosh", "asinh", "acosh", "atanh"),
)
WITH_NUMBERS = {
    **{f"{name}_scalar": ("t", "scalar") for name in ("add", "mul", "div", "fmod", "remainder")},
    "pow_scalar": ("t", "exponent"),
    "pow_base": ("t", "base"),
    "clamp": ("t", "min", "max"),
    "clamp_min": ("t", "min"),
    "clamp_max": ("t", "max"),
    "elu": ("t", "alpha"),
    "leaky_relu": ("t", "negative_slope"),
}
AGAINST_NUMBERS = {f"{name}_scalar": ("t", "scalar") for name in RELATIONS}
# Their order or shape, which no bound can allow for, depends on whether a subnormal is zero.
ORDERING_OPS = frozenset(["sort", "argsort", "topk", "unique", "nonzero"])


def is_integer(values: Values) -> bool:
    return values.dtype.kind in "iub"


def _smallest_normal(t: Values) -> float:
    return float(ml_dtypes.finfo(t.dtype).smallest_normal)  # type: ignore[no-untyped-call]


def orders_subnormals(op: str, args: Arguments) -> bool:
    if op not in ORDERING_OPS or is_integer(t := args["t"]) or t.dtype == np.float16:
        return False
    return bool(((t != 0) & (np.abs(t) < _smallest_normal(t))).any())


def has_subnormal_number(op: str, args: Arguments) -> bool:
    names = (WITH_NUMBERS | AGAINST_NUMBERS).get(op)
    if names is None or args["t"].dtype == np.float16:
        return False
    least = _smallest_normal(np.zeros(()) if is_integer(args["t"]) else args["t"])
    return any(0 < abs(args[name]) < least for name in names[1:])


def differentiates_tied_median(op: str, args: Arguments) -> bool:
    if op != "median" or "upstream" not in args or args["t"].size < 2:
        return False
    t = args["t"].astype(np.float64)
    # Subnormals tie with zero.
    t[np.abs(t) < np.finfo(np.promote_types(f"f{args['t'].itemsize}", "f4")).smallest_normal] = 0
    return bool((t == np.sort(t, axis=None)[(t.size - 1) // 2]).sum() > 1)


def spaces_negative_integers(op: str, args: Arguments) -> bool:
    if op != "linspace" or not dtype_name(args["dtype"]).startswith("i"):
        return False
    return bool(min(args["start"], args["end"]) < 0)


def draws_from_wide_range(op: str, args: Arguments) -> bool:
    if op != "randint" or dtype_name(args["dtype"]) != "i32":
        return False
    span: int = args["high"] - args["low"]
    return span > 2**24 and span.bit_count() > 1


def inverts_integers(op: str, args: Arguments) -> bool:
    if op != "pow_tensor" or not (is_integer(args["a"]) and is_integer(args["b"])):
        return False
    return bool((args["b"] < 0).any())


def has_many_patch_channels(op: str, args: Arguments) -> bool:
    if op != "im2col" or args["input"].ndim < 3:
        return False
    return bool(args["input"].shape[-3] > MOST_PATCH_CHANNELS)


CONVENTIONS = [
    Convention(
        "subnormals may be flushed to zero",
        "JAX - The Sharp Bits, Miscellaneous divergences from NumPy; jax.lax.nextafter",
        flushes_subnormals=True,
    ),
    Convention(
        "subnormals may tie with zero in sort, argsort, topk, unique and nonzero",
        "JAX - The Sharp Bits, Miscellaneous divergences from NumPy",
        leaves_out=orders_subnormals,
    ),
    Convention(
        "a subnormal Python float may count as zero too",
        "JAX - The Sharp Bits, Miscellaneous divergences from NumPy",
        leaves_out=has_subnormal_number,
    ),
    Convention(
        "arrays are converted to their promoted dtype first, and a 0-d one counts like any other",
        "Type promotion semantics",
        promotes=dict.fromkeys(PAIRS, ("a", "b")) | {"where": ("x", "y")},
        compares={f"{name}_tensor": ("a", "b") for name in RELATIONS}
        | {"searchsorted": ("sorted_seq", "values")},
    ),
    Convention(
        "a Python float is first rounded to the array's dtype, and with x64 on makes integers f64",
        "Type promotion semantics, Weakly-typed values in JAX",
        promotes=WITH_NUMBERS,
        compares=AGAINST_NUMBERS,
        widens={"i32": "f64", "i64": "f64"},
    ),
    Convention(
        "functions such as exp, and division, first convert i32 to f32 and i64 to f64",
        "Default dtypes and the X64 flag; jax.numpy.sin",
        promotes=dict.fromkeys(FUNCTIONS, ("t",)) | dict.fromkeys(("div", "atan2"), ("a", "b")),
        widens={"i32": "f32", "i64": "f64"},
    ),
    Convention(
        "ties share the gradient of min and max along an axis",
        "_reduce_chooser_jvp_rule in jax/_src/lax/lax.py",
        shares_ties=("min_dim", "max_dim"),
    ),
    Convention(
        "one of several ties has the median's gradient",
        "jax.numpy.quantile's source",
        leaves_out=differentiates_tied_median,
    ),
    Convention(
        "linspace rounds down to integers, not towards zero",
        "_linspace in jax/_src/numpy/array_creation.py",
        leaves_out=spaces_negative_integers,
    ),
    Convention(
        "randint is biased over a range that is wide for its dtype and no power of 2",
        "jax.random.randint",
        leaves_out=draws_from_wide_range,
    ),
    Convention(
        "a negative power of an integer is left to the implementation",
        "jax.numpy.power",
        leaves_out=inverts_integers,
    ),
    Convention(
        "patches come from a convolution with a group for each channel, whose memory grows with "
        f"the square of their number, so over {MOST_PATCH_CHANNELS} are left out",
        "jax.lax.conv_general_dilated_patches",
        leaves_out=has_many_patch_channels,
    ),
    Convention(
        "the sign of NaN is NaN",
        "jax.lax.sign",
        leaves_out=lambda op, args: op == "sign" and bool(np.isnan(args["t"]).any()),
    ),
    Convention(
        "the slope of abs at 0 is 1",
        "_abs_jvp_rule in jax/_src/lax/lax.py",
        slopes={"abs": {0: 1}},
    ),
]
