"""Order statistics along the last dim. NaN is the largest value, and equal to itself."""

import numpy as np

from assay_reference.dtypes import Array
from assay_reference.maths.gradients import undefined_gradient
from assay_reference.maths.lanes import shifted
from assay_reference.maths.movement import take_along
from assay_reference.tensor import Tensor


def same(a: Array, b: Array) -> Array:
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


def sorting_order(lanes: Tensor, *, descending: bool = False) -> Array:
    order = np.argsort(lanes.value, axis=-1, kind="stable")
    return order[..., ::-1] if descending else order


def first_in_order(lanes: Tensor, order: Array, count: int) -> Tensor:
    """The first elements in this order. Tied ones may swap, so their gradients are open."""
    ranked = np.take_along_axis(lanes.value, order, -1)
    repeats = same(ranked, shifted(ranked, 0))
    repeats[..., :1] = False
    tied = repeats | np.roll(repeats, -1, -1)
    ranks = np.arange(ranked.shape[-1])
    first_of_its_ties = np.maximum.accumulate(np.where(repeats, 0, ranks), -1)
    is_open = np.empty(ranked.shape, bool)
    np.put_along_axis(is_open, order, tied & (first_of_its_ties < count), -1)
    return take_along(undefined_gradient(lanes, is_open), order[..., :count], -1)


def median_index(lanes: Tensor) -> Array:
    """That of the lower middle value of each lane, or of a NaN if there is one."""
    order = sorting_order(lanes)
    middle = (lanes.shape[-1] - 1) // 2
    has_nan = np.isnan(lanes.value).any(-1, keepdims=True)
    return np.where(has_nan, order[..., -1:], order[..., middle : middle + 1])
