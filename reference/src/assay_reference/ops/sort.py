"""Sorting and searching. NaN is the largest value."""

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.parameters import Dim, Flag
from assay_reference.catalogue.traits import EXTREME, JUDGED_WHOLE, LONG, SCALAR
from assay_reference.declare import EXACT, Output, Rule, op
from assay_reference.maths import Tensor, require
from assay_reference.maths.lanes import lanes_of, restore
from assay_reference.maths.order import first_in_order, sorting_order

ordering = op.like(EXACT, dtypes="numeric", traits=EXTREME | SCALAR | LONG | JUDGED_WHOLE)
with_indices = ordering.like(
    gradient_domain="everywhere", results="(tensor values, tensor indices)"
)


def _in_any_order(values: Tensor) -> Tensor:
    """Where the order is open, a gradient is known only if it is the same along its lane."""

    def gradient(g: Tensor, _: Tensor) -> Tensor:
        uniform = (g.value == g.value[..., :1]).all(-1, keepdims=True)
        # Which element of g goes where is as open as the order.
        return m.where(uniform, m.undefined_gradient(g, np.asarray(g.shape[-1] > 1)), np.nan)

    return m.with_gradient(values, (values, gradient))


@with_indices(generator="topk")
def topk(t: Tensor, k: int, dim: Dim, largest: Flag, sorted: Flag) -> dict[str, Output]:
    """torch.topk; i64 indices; order unspecified for ties or sorted=0."""
    lanes, axis = lanes_of(t, dim), m.normalize_dim(dim, t.ndim)
    least = 0 if t.ndim else 1
    require(least <= k <= lanes.shape[-1], f"expected k in [{least}, {lanes.shape[-1]}]")
    order = sorting_order(lanes, descending=bool(largest))
    values = first_in_order(lanes, order, k)
    indices = restore(m.constant(order[..., :k], m.I64), t, dim)
    if sorted:
        return {
            "values": Output(restore(values, t, dim)),
            "indices": Output(indices, rule=Rule("tied_indices", "t", axis)),
        }
    return {
        "values": Output(restore(_in_any_order(values), t, dim), rule=Rule("any_order", dim=axis)),
        "indices": Output(indices, rule=Rule("unordered_indices", "t", axis)),
    }


@with_indices(generator="sorting")
def sort(t: Tensor, dim: Dim, descending: Flag) -> dict[str, Output]:
    """torch.sort, stability not requested; NaN is largest; i64 indices."""
    return topk(t, m.count(t, dim), dim, largest=descending, sorted=1)


@ordering(gradients="", generator="sorting")
def argsort(t: Tensor, dim: Dim, descending: Flag) -> Output:
    """torch.argsort, stability not requested; i64."""
    return sort(t, dim, descending)["indices"]


@ordering(
    gradients="", generator="unique", results="(tensor values, tensor? inverse)", transfers="wait"
)
def unique(t: Tensor, sorted: Flag, return_inverse: Flag) -> dict[str, Output | None]:
    """torch.unique over all elements; inverse is i64 shaped like t, NULL unless asked for; with
    sorted=0 the order is unspecified.

    No NaN equals another, so each is kept.
    """
    distinct, inverse = np.unique(t.value.ravel(), return_inverse=True, equal_nan=False)
    indices = Output(m.constant(inverse.reshape(t.shape), m.I64), rule=Rule("inverse_of", "t"))
    values = m.constant(distinct, t.dtype)
    return {
        "values": Output(values, rule=None if sorted else Rule("any_order", dim=0)),
        "inverse": indices if return_inverse else None,
    }


@ordering(gradients="", generator="searchsorted")
def searchsorted(sorted_seq: Tensor, values: Tensor) -> Tensor:
    """torch.searchsorted, left side, last dim; i64.

    How many elements of the sequence are smaller. Different dtypes compare exactly.
    """
    require(sorted_seq.ndim, "expected a sequence of at least one dim")
    rows = sorted_seq.shape[:-1]
    require(not rows or rows == values.shape[:-1], f"expected values with the leading dims {rows}")
    # A long double holds every value of every dtype.
    sequences, sought = sorted_seq.value.astype(np.longdouble), values.value.astype(np.longdouble)
    ascending = np.array_equal(sequences, np.sort(sequences), equal_nan=True)
    require(ascending, "expected a sequence in ascending order")
    places = np.zeros(values.shape, np.int64)
    for row in np.ndindex(rows):
        places[row] = np.searchsorted(sequences[row], sought[row])
    return m.constant(places, m.I64)
