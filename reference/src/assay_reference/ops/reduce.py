"""Reductions and scans."""

from collections.abc import Sequence

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import Dim, Flag
from assay_reference.declare import ACCUMULATED, EXACT, Options, Output, Rule, op
from assay_reference.maths import Array, Dims, Tensor, drift, require, scans
from assay_reference.maths.lanes import lanes_of, restore, restore_reduced
from assay_reference.maths.order import median_index, same
from assay_reference.noise import accumulator_type

DRIFT_ALLOWANCE = "taken one by one, equal terms may all round the same way"
VARIANCE_ALLOWANCE = f"in f64 there is no wider accumulator: {DRIFT_ALLOWANCE}"
RANGE_ALLOWANCE = f"{DRIFT_ALLOWANCE}; nothing is judged after a product leaves the range"
ORDER_ALLOWANCE = (
    "a fractional p - 1 is rounded, and for p < 2 a subnormal |t| / norm is not judged"
)
PRODUCT_ALLOWANCE = (
    f"{DRIFT_ALLOWANCE}; "
    "a product is not judged where its small factors underflow together and its large ones "
    "magnify the loss, nor a gradient whose slope overflows: both depend on the order"
)

reduction = op.like(shapes="*shape")
summing = reduction.like(ACCUMULATED, traits=trait.SUMS | trait.SCALAR)
total = summing.like(dtypes="logical", gradient_domain="everywhere")
dispersion = summing.like(loose_infinities=True, allowance=VARIANCE_ALLOWANCE, dtypes="float")
product = op.like(
    ACCUMULATED,
    allowance=PRODUCT_ALLOWANCE,
    dtypes="logical",
    traits=trait.EXTREME | trait.SCALAR | trait.LONG,
)
exact = reduction.like(EXACT, dtypes="numeric", traits=trait.EXTREME | trait.SCALAR | trait.LONG)
picking = exact.like(gradient_domain="everywhere", nonempty=True)
counting = exact.like(dtypes="logical", gradients="")
# Of the ops that reduce a list of dims.
SOME_DIMS: Options = {"generator": "some_dims", "along": "dims"}


def _floats(t: Tensor) -> Tensor:
    m.same_float_dtype(t)
    return t


def _some(dims: Sequence[int]) -> Sequence[int]:
    require(dims, "expected at least one dim")
    return dims


def _flags(mask: Array) -> Tensor:
    """A mask as a tensor, so that it can be moved like one."""
    return m.constant(mask, m.I64)


@total(name="sum", traits=trait.HUGE, along="shape")
def sum_all(t: Tensor) -> Tensor:
    """Tensor.sum() to 0-d; integers give i64."""
    return m.sum(t)


@total(traits=trait.HUGE, along="dim")
def sum_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """sum along dim; integers give i64."""
    return m.sum(t, dim, bool(keepdim))


@total(traits=trait.HUGE, generator="sum_dims", shapes="*#shape", along="dims")
def sum_dims(t: Tensor, dims: Sequence[int], keepdim: Flag) -> Tensor:
    """sum over several dims; an empty list reduces ALL dims."""
    return m.sum(t, dims or None, bool(keepdim))


@total(dtypes="float", traits=trait.HUGE, along="shape")
def mean(t: Tensor) -> Tensor:
    """Tensor.mean() to 0-d; floats only."""
    return m.mean(_floats(t))


@total(dtypes="float", traits=trait.HUGE, along="dim")
def mean_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """mean along dim; floats only."""
    return m.mean(_floats(t), dim, bool(keepdim))


@total.like(**SOME_DIMS)(dtypes="float")
def mean_dims(t: Tensor, dims: Sequence[int], keepdim: Flag) -> Tensor:
    """mean over one or more dims; floats only."""
    return m.mean(_floats(t), _some(dims), bool(keepdim))


@product(generator="product_along_dim", along="dim")
def prod_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Output:
    """product along dim; integers give i64."""
    lanes = lanes_of(t, dim)
    result = restore_reduced(scans.product(lanes), t, dim, keepdim)
    if not t.dtype.is_float:
        return Output(result)
    is_open = _flags(scans.product_depends_on_order(lanes))
    return Output(result, undefined=restore_reduced(is_open, t, dim, keepdim).value)


@product(generator="product_of_all")
def prod(t: Tensor) -> Output:
    """Tensor.prod() to 0-d; integers give i64."""
    return prod_dim(t.reshape(t.size), 0, keepdim=0)


@total(allowance=DRIFT_ALLOWANCE, along="dim")
def cumsum(t: Tensor, dim: Dim) -> Output:
    """torch.cumsum, inclusive; integers give i64."""
    lanes = lanes_of(t, dim)
    result = restore(scans.running_sum(lanes), t, dim)
    if not t.dtype.is_float:
        return Output(result)
    is_open = _flags(scans.running_sum_depends_on_order(lanes))
    return Output(result, undefined=restore(is_open, t, dim).value)


@product(allowance=RANGE_ALLOWANCE, generator="product_along_dim", along="dim")
def cumprod(t: Tensor, dim: Dim) -> Output:
    """torch.cumprod, inclusive; integers give i64."""
    products = scans.running_product(lanes_of(t, dim))
    result = restore(products, t, dim)
    if not t.dtype.is_float:
        return Output(result)
    is_open = _flags(scans.running_product_depends_on_range(products))
    return Output(result, undefined=restore(is_open, t, dim).value)


@summing(
    gradient_domain="masked",
    traits=trait.HUGE | trait.EXPONENTIAL | trait.GRADIENT_SUMS_TO_ONE,
    along="dim",
)
def logsumexp(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """torch.logsumexp along dim."""
    # Subtracting the peak is exact where it matters. Noise on an input of -1e9 would leave the
    # gradient of every masked row unjudged.
    return m.logsumexp(m.as_given(t), dim, bool(keepdim))


def _variance(t: Tensor, dims: Dims = None, keepdim: int = 0, correction: int = 1) -> Tensor:
    variance = m.variance(_floats(t), dims, bool(keepdim), correction=correction)
    if t.dtype is not m.F64:
        return variance
    return drift.with_drift(variance, m.count(t, dims), drift.WORST_RATE)


def _deviation(t: Tensor, dims: Dims = None, keepdim: int = 0) -> Tensor:
    if t.size:
        # The root has a kink where all values are equal.
        spans = np.ptp(t.value, m.normalize_dims(dims, t.ndim), keepdims=True)
        t = m.undefined_gradient(t, spans == 0)
    return m.sqrt(_variance(t, dims, keepdim))


@dispersion(traits=trait.HUGE, along="shape")
def var(t: Tensor) -> Tensor:
    """variance of all elements, unbiased (n-1)."""
    return _variance(t)


@dispersion(traits=trait.HUGE, along="dim")
def var_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """variance along dim, unbiased (n-1)."""
    return _variance(t, dim, keepdim)


@dispersion(**SOME_DIMS)
def var_dims(t: Tensor, dims: Sequence[int], unbiased: Flag, keepdim: Flag) -> Tensor:
    """variance over one or more dims: the squared deviations over n - 1, or with unbiased=0 n."""
    return _variance(t, _some(dims), keepdim, correction=unbiased)


@dispersion(along="shape")
def std_op(t: Tensor) -> Tensor:
    """torch.std of all elements, unbiased (n-1)."""
    return _deviation(t)


@dispersion(along="dim")
def std_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """standard deviation along dim, unbiased (n-1)."""
    return _deviation(t, dim, keepdim)


@summing(dtypes="float", traits=trait.HUGE, along="shape")
def norm(t: Tensor) -> Tensor:
    """L2 norm of all elements, 0-d."""
    return m.p_norm(_floats(t), 2)


def _allow_for_fractional_order(t: Tensor, p: float, dim: int) -> Tensor:
    """t, with the error that the gradient (|t| / norm)^(p - 1) takes from its exponent and base."""
    accumulator = accumulator_type(t.dtype)
    ratio = np.abs(t.value) / m.p_norm(t.detach(), p, dim, keepdim=True).value
    exponent_error = accumulator.eps * np.abs((p - 1) * np.log(np.where(ratio > 0, ratio, 1)))
    held = m.undefined_gradient(
        t, (0 < p < 2) & (ratio > 0) & (ratio < accumulator.smallest_normal)
    )
    return m.with_gradient(t, (held, lambda g, _: m.widen(g, exponent_error * np.abs(g.value))))


@summing(allowance=ORDER_ALLOWANCE, dtypes="float", generator="norm_p_dim", along="dim")
def norm_p_dim(t: Tensor, p: float, dim: Dim, keepdim: Flag) -> Tensor:
    """vector p-norm along dim (p may be 0 or +-inf)."""
    require(not np.isnan(p), "expected p to be a number")
    require(m.count(t, dim) or 0 <= p < np.inf, f"expected an element for a norm of order {p}")
    if t.tracked and np.isfinite(p) and p != round(p):
        t = _allow_for_fractional_order(t, p, dim)
    return m.p_norm(_floats(t), p, dim, bool(keepdim))


def _without_gradient_at_nan(t: Tensor) -> Tensor:
    return m.undefined_gradient(t, np.isnan(t.value))


@picking(name="min", along="shape")
def min_all(t: Tensor) -> Tensor:
    """Tensor.min() to 0-d; NaN propagates; empty input is an error."""
    return m.extreme(_without_gradient_at_nan(t), largest=False)


@picking(name="max", along="shape")
def max_all(t: Tensor) -> Tensor:
    """Tensor.max() to 0-d; NaN propagates; empty input is an error."""
    return m.extreme(_without_gradient_at_nan(t), largest=True)


@picking.like(**SOME_DIMS)(dtypes="logical")
def amin(t: Tensor, dims: Sequence[int], keepdim: Flag) -> Tensor:
    """torch.amin over one or more dims; NaN propagates; ties share the gradient."""
    return _shared_extreme(t, dims, keepdim, largest=False)


@picking.like(**SOME_DIMS)(dtypes="logical")
def amax(t: Tensor, dims: Sequence[int], keepdim: Flag) -> Tensor:
    """torch.amax over one or more dims; NaN propagates; ties share the gradient."""
    return _shared_extreme(t, dims, keepdim, largest=True)


def _shared_extreme(t: Tensor, dims: Sequence[int], keepdim: int, *, largest: bool) -> Tensor:
    """A lane with NaN has no winner, and a kernel may take each share as a product with 0 or 1."""
    has_nan = np.isnan(t.value).any(m.normalize_dims(_some(dims), t.ndim), keepdims=True)
    return m.extreme(m.undefined_gradient(t, has_nan), dims, bool(keepdim), largest=largest)


def _filled_lanes(t: Tensor, dim: int) -> Tensor:
    require(m.count(t, dim), f"expected an element along dim {dim}")
    return lanes_of(t, dim)


def _first_extreme(t: Tensor, dim: int, keepdim: int, *, largest: bool) -> tuple[Tensor, Tensor]:
    """The value and the index of the first winner. NaN wins."""
    lanes = _without_gradient_at_nan(_filled_lanes(t, dim))
    index = (np.argmax if largest else np.argmin)(lanes.value, axis=-1, keepdims=True)
    values = restore_reduced(m.take_along(lanes, index, -1), t, dim, keepdim)
    return values, restore_reduced(m.constant(index, m.I64), t, dim, keepdim)


@picking(along="dim")
def min_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """torch.min(dim), values only; the gradient goes to one index (not amin)."""
    return _first_extreme(t, dim, keepdim, largest=False)[0]


@picking(along="dim")
def max_dim(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """torch.max(dim), values only; the gradient goes to one index (not amax)."""
    return _first_extreme(t, dim, keepdim, largest=True)[0]


@exact(gradients="", nonempty=True, along="dim")
def argmin(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """torch.argmin along dim; i64, first of ties."""
    return _first_extreme(t, dim, keepdim, largest=False)[1]


@exact(gradients="", nonempty=True, along="dim")
def argmax(t: Tensor, dim: Dim, keepdim: Flag) -> Tensor:
    """torch.argmax along dim; i64, first of ties."""
    return _first_extreme(t, dim, keepdim, largest=True)[1]


@picking(nonempty=False, generator="median", along="shape", transfers="upload")
def median(t: Tensor) -> Tensor:
    """torch.median of all elements: the LOWER middle value for even counts.

    Ties share the gradient, as in `min` and `max`.
    """
    if t.size == 0:
        return m.mean(_floats(t))
    flat = _without_gradient_at_nan(t.reshape(t.size))
    middle = m.take(flat, median_index(flat)[0])
    winners = same(flat.value, middle.value)
    ties = int(winners.sum())
    if ties == 1:
        return middle
    return m.with_gradient(middle, (flat, lambda g, _: m.where(winners, g / ties, 0)))


@picking(along="dim", results="(tensor values, tensor indices)")
def median_dim(t: Tensor, dim: Dim, keepdim: Flag) -> dict[str, Tensor | Output]:
    """torch.median(dim): lower middle; i64 indices, unspecified among ties."""
    lanes = _filled_lanes(t, dim)
    index = median_index(lanes)
    winners = same(lanes.value, np.take_along_axis(lanes.value, index, -1))
    lanes = m.undefined_gradient(lanes, winners & (winners.sum(-1, keepdims=True) > 1))
    indices = restore_reduced(m.constant(index, m.I64), t, dim, keepdim)
    return {
        "values": restore_reduced(m.take_along(lanes, index, -1), t, dim, keepdim),
        "indices": Output(indices, rule=Rule("tied_indices", "t", m.normalize_dim(dim, t.ndim))),
    }


@counting(generator="lone_zero", along="shape")
def count_nonzero(t: Tensor) -> Tensor:
    """torch.count_nonzero, 0-d i64."""
    return m.sum(_flags(t.value != 0))


@counting(generator="lone_zero", along="dim")
def count_nonzero_dim(t: Tensor, dim: Dim) -> Tensor:
    """count along dim, which is dropped; i64."""
    return m.sum(_flags(t.value != 0), dim)


@counting(name="any", generator="lone_nonzero", along="shape")
def any_nonzero(t: Tensor) -> Tensor:
    """Tensor.any() to 0-d; 0/1 float mask in the dtype of t (f32 if t is integer)."""
    return m.constant(np.any(t.value != 0), m.float_type(t.dtype))


@counting(generator="sparse_dims", along="dims")
def any_dims(t: Tensor, dims: Sequence[int], keepdim: Flag) -> Tensor:
    """torch.any over one or more dims; 0/1 float mask in the dtype of t (f32 if t is integer)."""
    counts = m.sum(_flags(t.value != 0), _some(dims), bool(keepdim))
    return m.constant(counts.value > 0, m.float_type(t.dtype))


@counting(name="all", generator="lone_zero", along="shape")
def all_nonzero(t: Tensor) -> Tensor:
    """Tensor.all() to 0-d; 0/1 float mask in the dtype of t (f32 if t is integer)."""
    return m.constant(np.all(t.value != 0), m.float_type(t.dtype))
