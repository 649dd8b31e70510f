"""Dim arguments, and checks on shapes and dtypes that many ops share."""

from collections.abc import Sequence

from assay_reference.dtypes import DType, Shape
from assay_reference.errors import require
from assay_reference.tensor import Tensor

# One dim, several, or None for all.
Dims = int | Sequence[int] | None


def normalize_dim(dim: int, ndim: int) -> int:
    """Wraps a negative dim. A 0-d tensor accepts 0 and -1."""
    rank = max(ndim, 1)
    require(-rank <= dim < rank, f"expected a dim in [{-rank}, {rank - 1}] but received {dim}")
    return dim % rank


def normalize_dims(dims: Dims, ndim: int) -> tuple[int, ...]:
    """The distinct axes to reduce, in order: none for a 0-d tensor."""
    if dims is None:
        return tuple(range(ndim))
    listed = [dims] if isinstance(dims, int) else dims
    axes = {normalize_dim(dim, ndim) for dim in listed}
    require(len(axes) == len(listed), f"expected distinct dims but received {dims}")
    return tuple(sorted(axes)) if ndim else ()


def reduced_shape(shape: Shape, axes: Sequence[int], keepdim: bool) -> Shape:
    if keepdim:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def require_shape(name: str, tensor: Tensor | None, shape: Shape) -> None:
    if tensor is not None:
        message = f"expected {name} of shape {shape} but received {tensor.shape}"
        require(tensor.shape == shape, message)


def same_dtype(*tensors: Tensor | None) -> DType:
    """The dtype of all the tensors that are present."""
    dtypes = [tensor.dtype for tensor in tensors if tensor is not None]
    require(len(set(dtypes)) == 1, f"expected tensors of one dtype but received {dtypes}")
    return dtypes[0]


def same_float_dtype(*tensors: Tensor | None) -> DType:
    dtype = same_dtype(*tensors)
    require(dtype.is_float, f"expected a floating dtype but received {dtype}")
    return dtype
