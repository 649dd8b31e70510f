"""Working along one dim, by making it the last: each row is then a lane."""

import numpy as np

from assay_reference.dtypes import Array
from assay_reference.maths.dims import normalize_dim, normalize_dims, reduced_shape
from assay_reference.tensor import Tensor


def lanes_of(t: Tensor, dim: int) -> Tensor:
    """t with `dim` last. A 0-d tensor is one lane of one element."""
    axis = normalize_dim(dim, t.ndim)
    return t.transpose(axis, -1) if t.ndim else t.reshape(1)


def restore(lanes: Tensor, t: Tensor, dim: int) -> Tensor:
    """Undoes `lanes_of(t, dim)`, for lanes of any length."""
    return lanes.transpose(dim, -1) if t.ndim else lanes.reshape()


def restore_reduced(lanes: Tensor, t: Tensor, dim: int, keepdim: int) -> Tensor:
    """As `restore`, for lanes that were reduced to one element."""
    shape = reduced_shape(t.shape, normalize_dims(dim, t.ndim), bool(keepdim))
    return restore(lanes, t, dim).reshape(*shape)


def shifted(lanes: Array, first: float) -> Array:
    """Gives each position what stood before it."""
    return np.insert(lanes, 0, first, axis=-1)[..., :-1]
