"""Comparisons and truth values, as masks of 0 and 1."""

from collections.abc import Callable

import numpy as np

from assay_reference import maths as m
from assay_reference.arithmetic import exact_values
from assay_reference.catalogue.traits import ELEMENTWISE, EXTREME, LIMITS, OFFSET, PROMOTES, SCALAR
from assay_reference.declare import EXACT, Output, op
from assay_reference.maths import Array, DType, Tensor, float_type, require
from assay_reference.noise import accumulator_type

Relation = Callable[[Array, Array], Array]

RELATIONS: dict[str, tuple[str, Relation]] = {
    "gt": (">", np.greater),
    "ge": (">=", np.greater_equal),
    "lt": ("<", np.less),
    "le": ("<=", np.less_equal),
    "eq": ("==", np.equal),
    "ne": ("!=", np.not_equal),
}

verdict = op.like(EXACT, gradients="")
predicate = verdict.like(dtypes="logical", traits=ELEMENTWISE | SCALAR)


def _mask(truth: Array, like: Tensor) -> Tensor:
    return m.constant(truth, float_type(like.dtype))


def _depends_on_rounding(relation: Relation, a: Array, b: Array, dtype: DType) -> Array:
    """Where converting to the promoted dtype, at once or by way of f32, changes the answer."""
    exact = relation(a, b)
    wide = accumulator_type(dtype)
    at_once = relation(dtype.round(a), dtype.round(b))
    in_two_steps = relation(dtype.round(wide.round(a)), dtype.round(wide.round(b)))
    return np.asarray((at_once != exact) | (in_two_steps != exact))


def _leaves_range(scalar: float, dtype: DType) -> bool:
    """Whether the dtype has only zero or an infinity for the scalar, so that none stands for it."""
    stored = dtype.round(np.array(scalar, np.longdouble))
    return bool(stored == 0 or np.isinf(stored))


def _declare_relation(name: str, symbol: str, relation: Relation) -> None:
    @predicate(
        name=f"{name}_scalar",
        generator="against_scalar",
        meaning=f"t {symbol} scalar; 0/1 float mask in the dtype of t (f32 if t is integer); "
        "integer t is compared exactly.",
    )
    def with_scalar(t: Tensor, scalar: float) -> Output:
        values, bound = exact_values(t), np.array(scalar, np.longdouble)
        mask = _mask(relation(values, bound), t)
        if not t.dtype.is_float or _leaves_range(scalar, t.dtype):
            return Output(mask)
        return Output(mask, undefined=_depends_on_rounding(relation, values, bound, t.dtype))

    @predicate(
        name=f"{name}_tensor",
        traits=PROMOTES,
        generator="against_tensor",
        meaning=f"a {symbol} b, broadcast; 0/1 float mask in the dtype of a (f32 if a is integer).",
    )
    def with_tensor(a: Tensor, b: Tensor) -> Output:
        m.broadcast_shapes(a.shape, b.shape)
        left, right = exact_values(a), exact_values(b)
        mask = _mask(relation(left, right), a)
        if a.dtype is b.dtype or not (a.dtype.is_float and b.dtype.is_float):
            return Output(mask)
        dtype = m.result_type(a, b)
        return Output(mask, undefined=_depends_on_rounding(relation, left, right, dtype))


for _name, (_symbol, _relation) in RELATIONS.items():
    _declare_relation(_name, _symbol, _relation)


@predicate(generator="with_nan")
def isnan(t: Tensor) -> Tensor:
    """torch.isnan; 0/1 float mask in the dtype of t (f32 if t is integer)."""
    return _mask(np.isnan(t.value), t)


@predicate(generator="with_infinity")
def isinf(t: Tensor) -> Tensor:
    """torch.isinf; 0/1 float mask in the dtype of t (f32 if t is integer)."""
    return _mask(np.isinf(t.value), t)


@verdict(
    traits=EXTREME | SCALAR | LIMITS,
    generator="with_infinity",
    results="flag",
    transfers="download",
)
def all_finite(t: Tensor) -> Tensor:
    """isfinite(t).all() as a host int; waits for the device."""
    return m.constant(np.isfinite(t.value).all(), m.I32)


@predicate(generator="truth_values")
def logical_not(t: Tensor) -> Tensor:
    """torch.logical_not; 0/1 float mask in the dtype of t (f32 if t is integer)."""
    return _mask(t.value == 0, t)


@predicate(traits=PROMOTES, generator="truth_values")
def logical_and(a: Tensor, b: Tensor) -> Tensor:
    """torch.logical_and, nonzero is true; 0/1 mask in the dtype of a (f32 if a is integer)."""
    m.broadcast_shapes(a.shape, b.shape)
    return _mask((a.value != 0) & (b.value != 0), a)


@predicate(traits=PROMOTES, generator="truth_values")
def logical_or(a: Tensor, b: Tensor) -> Tensor:
    """torch.logical_or, nonzero is true; 0/1 float mask in the dtype of a (f32 if a is integer)."""
    m.broadcast_shapes(a.shape, b.shape)
    return _mask((a.value != 0) | (b.value != 0), a)


@predicate(traits=PROMOTES, generator="truth_values")
def logical_xor(a: Tensor, b: Tensor) -> Tensor:
    """torch.logical_xor, nonzero is true; 0/1 mask in the dtype of a (f32 if a is integer)."""
    m.broadcast_shapes(a.shape, b.shape)
    return _mask((a.value != 0) != (b.value != 0), a)


@predicate(dtypes="all", traits=OFFSET, generator="isclose")
def isclose(a: Tensor, b: Tensor, rtol: float, atol: float) -> Output:
    """torch.isclose, equal_nan=False; 0/1 in the dtype of a, even if integer.

    |a - b| <= atol + rtol |b|. An infinity is close only to itself.
    """
    dtype = m.same_dtype(a, b)
    m.broadcast_shapes(a.shape, b.shape)
    require(rtol >= 0 and atol >= 0, f"expected tolerances from 0 up but received {rtol}, {atol}")
    left, right = exact_values(a), exact_values(b)
    distance, relative = np.abs(left - right), rtol * np.abs(right)
    limit = atol + relative
    close = (left == right) | (np.isfinite(distance) & (distance <= limit))

    # Within a few roundings of the limit either answer is right, unless nothing rounds.
    held = accumulator_type(dtype) if dtype.is_float else m.F64
    margin = 4 * (held.eps * distance + held.subnormal_step)
    steps = (np.array(rtol), np.array(atol), right, relative, limit, distance)
    rounds = sum(held.round(step) != step for step in steps) > 0
    borderline = np.isfinite(distance) & (distance > 0) & (np.abs(distance - limit) <= margin)
    return Output(m.constant(close, dtype), undefined=borderline & rounds)
