"""Where JAX documents another choice than the catalogue's."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np
from jax import numpy as jnp

from assay.subjects import Convention
from assay.subjects.arrays import Values, dtype_name

Arguments = Mapping[str, Any]

# They make floats of integers.
FLOAT_OPS = frozenset(
    ["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "reciprocal", "erf", "erfc", "div"]
) | {"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sigmoid", "tanh_op", "logsumexp"}
# They combine an array with Python floats.
SCALAR_ARITHMETIC = frozenset(
    f"{name}_scalar" for name in ("add", "mul", "div", "fmod", "remainder", "pow")
)
SCALAR_LIMITS = frozenset(["clamp", "clamp_min", "clamp_max"])
RELATIONS = ("gt", "ge", "lt", "le", "eq", "ne")
SCALAR_COMPARISONS = frozenset(f"{name}_scalar" for name in RELATIONS)
COMPARISONS = SCALAR_COMPARISONS | {f"{name}_tensor" for name in RELATIONS}
# Their order or shape, which no bound can allow for, depends on whether a subnormal is zero.
ORDERING_OPS = frozenset(["sort", "argsort", "topk", "unique", "nonzero"])


def is_integer(values: Values) -> bool:
    return values.dtype.kind == "i"


def operands(args: Arguments) -> list[Values]:
    """Those that are promoted together."""
    names = ("t", "a", "b", "x", "y", "sorted_seq", "values")
    return [args[name] for name in names if name in args]


def _smallest_normal(t: Values) -> float:
    return float(ml_dtypes.finfo(t.dtype).smallest_normal)  # type: ignore[no-untyped-call]


def orders_subnormals(op: str, args: Arguments) -> bool:
    if op not in ORDERING_OPS or is_integer(t := args["t"]) or t.dtype == np.float16:
        return False
    return bool(((t != 0) & (np.abs(t) < _smallest_normal(t))).any())


def makes_f64_of_integers(op: str, args: Arguments) -> bool:
    arrays = operands(args)
    if not all(map(is_integer, arrays)):
        return False
    if op in FLOAT_OPS:
        return any(t.dtype == np.int64 for t in arrays)
    return op in SCALAR_ARITHMETIC | SCALAR_LIMITS


def compares_rounded_integers(op: str, args: Arguments) -> bool:
    if op not in COMPARISONS and op != "searchsorted":
        return False
    arrays = operands(args)
    dtype = jnp.result_type(*(t.dtype for t in arrays), args.get("scalar", 0))
    with np.errstate(over="ignore"):
        return any(
            (t.astype(dtype).astype(np.longdouble) != t.astype(np.longdouble)).any()
            for t in filter(is_integer, arrays)
        )


def rounds_integer_angle(op: str, args: Arguments) -> bool:
    if op not in ("sin", "cos", "tan") or args["t"].dtype != np.int32:
        return False
    return bool((args["t"].astype(np.float32) != args["t"].astype(np.float64)).any())


def _rounding_shows(op: str, t: Values, scalar: float) -> bool:
    with np.errstate(over="ignore"):
        rounded = float(np.array(scalar).astype(t.dtype))
    is_subnormal = 0 < abs(scalar) < _smallest_normal(t)
    if (rounded == scalar or np.isnan(scalar)) and not is_subnormal:
        return False
    if op in SCALAR_COMPARISONS | SCALAR_LIMITS:
        return is_subnormal or bool((t == rounded).any())
    if is_subnormal or np.isinf(rounded):
        return True
    # The bounds allow for a scalar that is held in f32, unless its parity counts.
    if op == "pow_scalar" and scalar.is_integer():
        return True
    return op in SCALAR_ARITHMETIC and t.itemsize == 2


def rounds_scalar(op: str, args: Arguments) -> bool:
    if "t" not in args or is_integer(t := args["t"]):
        return False
    names = ("scalar", "exponent", "min", "max", "alpha", "negative_slope")
    return any(_rounding_shows(op, t, float(args[name])) for name in names if name in args)


def is_widened_by_0d(op: str, args: Arguments) -> bool:
    arrays = operands(args)
    if len(arrays) != 2 or (arrays[0].ndim == 0) == (arrays[1].ndim == 0):
        return False
    number, array = sorted(arrays, key=np.ndim)
    is_same_kind = is_integer(number) == is_integer(array)
    return is_same_kind and jnp.promote_types(number.dtype, array.dtype) != array.dtype


def picks_among_ties(op: str, args: Arguments) -> bool:
    if op not in ("min_dim", "max_dim", "median") or is_integer(args["t"]) or args["t"].size < 2:
        return False
    t = args["t"].astype(np.float64)
    # Subnormals tie with zero.
    t[np.abs(t) < np.finfo(np.promote_types(f"f{args['t'].itemsize}", "f4")).smallest_normal] = 0
    if op == "median":
        return bool((t == np.sort(t, axis=None)[(t.size - 1) // 2]).sum() > 1)
    extreme = (np.min if op == "min_dim" else np.max)(t, args["dim"], keepdims=True)
    return bool(((t == extreme).sum(args["dim"]) > 1).any())


def spaces_negative_integers(op: str, args: Arguments) -> bool:
    if op != "linspace" or not dtype_name(args["dtype"]).startswith("i"):
        return False
    return bool(min(args["start"], args["end"]) < 0)


def draws_from_wide_range(op: str, args: Arguments) -> bool:
    if op != "randint" or dtype_name(args["dtype"]) != "i32":
        return False
    span: int = args["high"] - args["low"]
    return span > 2**24 and span.bit_count() > 1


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
        "with x64 on, an integer array and a Python float give f64, as does exp or / of i64",
        "Type promotion semantics; Default dtypes and the X64 flag",
        leaves_out=makes_f64_of_integers,
    ),
    Convention(
        "a 0-d array takes part in promotion like any other",
        "Type promotion semantics",
        leaves_out=is_widened_by_0d,
    ),
    Convention(
        "a Python float is first rounded to the dtype of the array that it meets",
        "Type promotion semantics, Weakly-typed values in JAX",
        leaves_out=rounds_scalar,
    ),
    Convention(
        "integers are promoted to floats before they are compared with floats",
        "Type promotion semantics",
        leaves_out=compares_rounded_integers,
    ),
    Convention(
        "sin, cos and tan first promote i32 to f32, which rounds an angle beyond 2^24",
        "jax.numpy.sin, cos and tan",
        leaves_out=rounds_integer_angle,
    ),
    Convention(
        "ties share the gradient of min and max along an axis, and one of them has the median's",
        "_reduce_chooser_jvp_rule in jax/_src/lax/lax.py; jax.numpy.quantile's source",
        leaves_out=picks_among_ties,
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
