"""Where JAX documents another choice than the catalogue's."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np
from jax import numpy as jnp

from assay.subjects import Convention
from assay.subjects.arrays import Values

Arguments = Mapping[str, Any]

# They make floats of integers.
FLOAT_OPS = frozenset(
    "exp expm1 log log1p log2 log10 sqrt reciprocal sin cos tan asin acos atan erf erfc sigmoid"
    " tanh_op logsumexp div atan2".split()
)
# They combine an array with Python floats.
SCALAR_OPS = frozenset(
    "add_scalar mul_scalar div_scalar fmod_scalar remainder_scalar pow_scalar clamp clamp_min"
    " clamp_max".split()
)
# Their order or shape, which no bound can allow for, depends on whether a subnormal is zero.
ORDERING_OPS = frozenset(["sort", "argsort", "topk", "unique", "nonzero"])


def is_integer(values: Values) -> bool:
    return values.dtype.kind == "i"


def operands(args: Arguments) -> list[Values]:
    """Those that are promoted together."""
    return [args[name] for name in ("t", "a", "b", "x", "y") if name in args]


def orders_subnormals(op: str, args: Arguments) -> bool:
    if op not in ORDERING_OPS or is_integer(t := args["t"]) or t.dtype == np.float16:
        return False
    return bool(((t != 0) & (np.abs(t) < ml_dtypes.finfo(t.dtype).smallest_normal)).any())


def makes_f64_of_integers(op: str, args: Arguments) -> bool:
    arrays = operands(args)
    if not all(map(is_integer, arrays)):
        return False
    return op in SCALAR_OPS or (op in FLOAT_OPS and any(t.dtype == np.int64 for t in arrays))


def is_widened_by_0d(op: str, args: Arguments) -> bool:
    arrays = operands(args)
    if len(arrays) != 2 or (arrays[0].ndim == 0) == (arrays[1].ndim == 0):
        return False
    number, array = sorted(arrays, key=np.ndim)
    is_same_kind = is_integer(number) == is_integer(array)
    return is_same_kind and jnp.promote_types(number.dtype, array.dtype) != array.dtype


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
        "at a kink, abs and leaky_relu have the right-hand slope, and clip half of its slope",
        "_abs_jvp_rule and the rules of max_p and min_p in jax/_src/lax/lax.py; jax.nn.leaky_relu",
        slopes={
            "abs": {0: 1},
            "leaky_relu": {0: 1},
            "clamp": {"min": 0.5, "max": 0.5},
            "clamp_min": {"min": 0.5},
            "clamp_max": {"max": 0.5},
        },
    ),
]
