"""Writing at indices that may repeat, of the family index."""

from enum import IntEnum

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import Dim, Flag, Int32
from assay_reference.declare import EXACT, Output, Rule, moves
from assay_reference.maths import Array, Tensor, require, scans
from assay_reference.maths.drift import INDEXED_ALLOWANCE, add_at_drifting
from assay_reference.noise import accumulator_type
from assay_reference.ops.create import element
from assay_reference.ops.index import added, adds, element_positions, indexed_positions, joined

writes = moves.like(dtypes="logical", family="index", traits=trait.SCALAR | trait.INDEXED)
combines = adds.like(family="index", gradients="t src", traits=trait.SCALAR | trait.INDEXED)


class Reduction(IntEnum):
    SUM = 0
    PROD = 1
    MEAN = 2
    AMAX = 3
    AMIN = 4


def _scattered_part(src: Tensor, index: Tensor) -> Tensor:
    shape, extent = src.shape or (1,), index.shape or (1,)
    covers = len(shape) == len(extent) and all(np.greater_equal(shape, extent))
    require(covers, f"expected src to cover {index.shape} but received {src.shape}")
    return src.reshape(*shape)[tuple(slice(size) for size in extent)].reshape(*index.shape)


def _places_in_group(groups: Array) -> Array:
    """How many earlier entries have the same value as each entry."""
    order = np.argsort(groups, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def _written(t: Tensor, positions: Array, src: Tensor) -> Output:
    """Any of the values written to one place may win, so their gradients are left open."""
    at = positions.reshape(src.size)
    counts = np.bincount(at, minlength=t.size)
    contested = (counts[at] > 1).reshape(src.shape)
    values = joined(t, m.undefined_gradient(src, contested))
    written = t.size + np.arange(src.size)
    winners = np.arange(t.size)
    winners[at] = written
    result = m.take(values, winners.reshape(t.shape))
    if not contested.any():
        return Output(result, EXACT)
    candidates = np.tile(winners, (counts.max(), 1))
    candidates[_places_in_group(at), at] = written
    stacked = m.take(values.detach(), candidates.reshape(-1, *t.shape))
    return Output(result, EXACT, rule=Rule("one_of"), candidates=stacked)


@writes(gradients="t src", traits=trait.JUDGED_WHOLE, generator="scatter")
def scatter(t: Tensor, dim: Dim, index: Tensor, src: Tensor) -> Output:
    """Tensor.scatter out of place; winner among duplicates unspecified."""
    return _written(t, element_positions(t, dim, index), _scattered_part(src, index))


@writes(gradients="t", generator="scatter_value")
def scatter_value(t: Tensor, dim: Dim, index: Tensor, value: float) -> Tensor:
    """Tensor.scatter out of place, of one number."""
    is_written = np.isin(m.positions(t.shape), element_positions(t, dim, index))
    return m.where(is_written, element(value, t.dtype), t)


@combines(generator="scatter_add")
def scatter_add(t: Tensor, dim: Dim, index: Tensor, src: Tensor) -> Tensor:
    """Tensor.scatter_add out of place; duplicates accumulate."""
    return added(t, element_positions(t, dim, index), _scattered_part(src, index))


@combines(gradients="t values", traits=trait.JUDGED_WHOLE, generator="index_put")
def index_put(
    t: Tensor, dims: list[int], indices: list[Tensor], values: Tensor, accumulate: Flag
) -> Output:
    """Tensor.index_put out of place, at the places of index_tensors; values broadcast; duplicates
    accumulate, or else any of them wins."""
    at = indexed_positions(t, dims, indices)
    whole = values.broadcast_to(at.shape)
    return Output(added(t, at, whole)) if accumulate else _written(t, at, whole)


def _products(lanes: Tensor) -> tuple[Tensor, Array]:
    """And which of them may leave the range on the way, in some order."""
    if not lanes.dtype.is_float:
        return scans.product(lanes).typed(lanes.dtype), np.zeros((lanes.shape[0], 1), bool)
    logs = np.nan_to_num(np.log2(np.abs(lanes.value)), posinf=0, neginf=0)
    limit = accumulator_type(lanes.dtype).max_exponent - 8
    is_open = np.maximum(logs.clip(min=0).sum(-1), -logs.clip(max=0).sum(-1))[:, None] > limit
    return scans.product(m.undefined_gradient(lanes, is_open)), is_open


def _by_lanes(terms: Tensor, groups: Array, reduction: int) -> tuple[Tensor, Array]:
    """The product or the extreme of each group, numbered from 0, and which of them are open."""
    table = np.full((groups.max(initial=-1) + 1, np.bincount(groups).max(initial=1)), -1)
    table[groups, _places_in_group(groups)] = np.arange(len(groups))
    if reduction == Reduction.PROD:
        return _products(m.take(terms, table, fill=1))
    largest = reduction == Reduction.AMAX
    if terms.dtype.is_float:
        lanes = m.take(terms, table, fill=-np.inf if largest else np.inf)
    else:
        lanes = m.take(terms, np.where(table < 0, table[:, :1], table))
    return m.extreme(lanes, -1, keepdim=True, largest=largest), np.zeros((len(table), 1), bool)


@combines(
    gradient_domain="finite",
    allowance=f"{INDEXED_ALLOWANCE}; a product that may leave the range on the way is not judged",
    generator="scatter_reduce",
)
def scatter_reduce(
    t: Tensor, dim: Dim, index: Tensor, src: Tensor, reduction: Int32, include_self: Flag
) -> Output:
    """Tensor.scatter_reduce out of place; src has the shape of index; reduction 0 sum, 1 prod, 2
    mean (integers round down), 3 amax, 4 amin; ties share the gradient."""
    require(
        reduction in list(Reduction), f"expected a reduction from 0 to 4 but received {reduction}"
    )
    m.require_shape("src", src, index.shape)
    targets, groups = np.unique(element_positions(t, dim, index).ravel(), return_inverse=True)
    own = targets if include_self else targets[:0]
    terms = m.take(joined(t, src), np.append(own, t.size + np.arange(src.size)))
    groups = np.append(np.arange(len(own)), groups)
    undefined = np.zeros(t.size, bool)
    if reduction in (Reduction.SUM, Reduction.MEAN):
        start = t.value.ravel()[targets] if include_self else 0
        reduced = add_at_drifting(terms, groups, targets.shape, start)
        if reduction == Reduction.MEAN and t.dtype.is_float:
            reduced = reduced / m.constant(np.bincount(groups), t.dtype)
        elif reduction == Reduction.MEAN:
            # A kernel may sum, and count, in the dtype.
            totals = m.add_at(terms.typed(m.F64), groups, targets.shape).value
            counts = np.bincount(groups)
            fits = t.dtype.in_integer_range(totals) & t.dtype.in_integer_range(counts)
            undefined[targets] = ~fits
            reduced = m.constant(reduced.value // counts, t.dtype)
    else:
        reduced, is_open = _by_lanes(terms, groups, reduction)
        undefined[targets] = is_open[:, 0]
    if reduction == Reduction.PROD and t.tangent is not None:
        # A kernel's gradient divides the product by each factor, even where that is the only one.
        t = scans.product(t.reshape(t.size, 1)).reshape(*t.shape)
    sources = m.positions(t.shape)
    sources.put(targets, t.size + np.arange(len(targets)))
    accuracy = EXACT if reduction in (Reduction.AMAX, Reduction.AMIN) else None
    return Output(m.take(joined(t, reduced), sources), accuracy, undefined.reshape(t.shape))
