"""The part of a call that computes a part of its result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import torch
from torch import Tensor

from assay.formula.call import Call, name_of_op
from assay.formula.lists import FOREACH
from assay.formula.tensors import Index, map_tensors, part

COPIES = (
    "_to_copy",
    "clone",
    "copy_",
    "fill_",
    "zero_",
    "gelu",
    "gelu_backward",
    "threshold_backward",
)
PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")
SOFTMAXES = (
    "_softmax",
    "_log_softmax",
    "_safe_softmax",
    "_softmax_backward_data",
    "_log_softmax_backward_data",
)
# The arguments whose first dim is the batch, in ops whose other results may sum over it.
BATCHES = {
    "native_layer_norm_backward": ("grad_out", "input", "mean", "rstd"),
    "convolution_backward": ("grad_output", "input"),
    "max_pool2d_with_indices_backward": ("grad_output", "self", "indices"),
}


def leading(tensor: Tensor, index: Index) -> Tensor:
    """For a tensor whose dims line up with the result's from the front."""
    return tensor[
        tuple(c if n > 1 else slice(None) for c, n in zip(index, tensor.shape, strict=False))
    ]


@dataclass(frozen=True)
class Slicing:
    # Those of the first result that may be cut.
    dims: Sequence[int]
    cut: Callable[[Index], Call]
    # Every slice reads nearly all of some operand, as in a matrix product.
    shares_operands: bool = False

    def pieces(self, shape: Sequence[int], most: int) -> Iterator[Index]:
        """Windows that cover the result."""
        tile = self.window(shape, [0] * len(shape), prod(shape) if self.shares_operands else most)
        cuts = (
            [cut]
            if cut.stop is None
            else [slice(at, at + cut.stop) for at in range(0, size, cut.stop)]
            for cut, size in zip(tile, shape, strict=True)
        )
        return product(*cuts)

    def window(self, shape: Sequence[int], centre: Sequence[int], most: int) -> Index:
        """Of about `most` elements, if the dims allow it, and aligned as a tile would be."""
        sizes = list(shape)
        while prod(sizes) > most and (dims := [dim for dim in self.dims if sizes[dim] > 1]):
            # Otherwise the outer dims go first, which keeps whole rows together in memory.
            longest = max(dims, key=sizes.__getitem__) if self.shares_operands else dims[0]
            sizes[longest] = 1 << ((sizes[longest] - 1).bit_length() - 1)
        starts = [
            min(centre[dim] // size * size, shape[dim] - size) if size < shape[dim] else 0
            for dim, size in enumerate(sizes)
        ]
        return tuple(
            slice(start, start + size) if size < whole else slice(None)
            for start, size, whole in zip(starts, sizes, shape, strict=True)
        )


def _of_product(call: Call, index: Index) -> Call:
    *bias, left, right = call.args
    *batch, rows, columns = index
    cut = left[(*batch, rows)], right[(*batch, slice(None), columns)]
    return Call(call.op, (*(part(one, index, len(index)) for one in bias), *cut), call.kwargs)


def _with_cut(call: Call, names: Sequence[str], cut: Callable[[Tensor], Tensor]) -> Call:
    named = call.named
    return call.replaced(**{name: cut(named[name]) for name in names if named[name] is not None})


def slicing_of(call: Call, rank: int) -> Slicing | None:
    """`rank` is that of the first result."""
    name, named = name_of_op(call.op), call.named
    is_pointwise = torch.Tag.pointwise in call.op.tags or name in COPIES
    if name.startswith((FOREACH, "_fused_adam", "_fused_sgd", "_amp_foreach")):
        is_pointwise = not name.endswith(("_norm", "_max", "powsum", "unscale_"))

    def broadcast(index: Index) -> Call:
        return call.changed(
            lambda tensor: part(tensor, index, rank) if tensor.ndim <= rank else tensor
        )

    if is_pointwise and all(tensor.ndim <= rank for tensor in call.tensors):
        return Slicing(range(rank), broadcast)
    if name in PRODUCTS and "out" not in call.kwargs:
        return Slicing(range(rank), lambda index: _of_product(call, index), True)
    if name in SOFTMAXES and rank:
        return Slicing([dim for dim in range(rank) if dim != named["dim"] % rank], broadcast)
    if name == "native_layer_norm":
        dims = range(rank - len(named["normalized_shape"]))
        return Slicing(dims, lambda index: _with_cut(call, ["input"], lambda t: t[index]))
    if name == "convolution":
        return Slicing([0], lambda index: _with_cut(call, ["input"], lambda t: t[index[0]]))
    if name == "embedding_dense_backward":
        return Slicing(
            [1], lambda index: _with_cut(call, ["grad_output"], lambda t: t[..., index[1]]), True
        )
    if name.startswith("_scaled_dot_product") and "attention" in name and rank == 4:
        dims = range(2 if named["query"].shape[1] == named["key"].shape[1] else 1)
        return Slicing(
            dims, lambda at: call.changed(lambda t: leading(t, at[:2]) if t.ndim > 2 else t)
        )
    return None


def smaller_batches(call: Call) -> Iterator[Call]:
    """With the first 1, 2, 4... of its batch. Their results are no part of the call's."""
    name, named = name_of_op(call.op), call.named
    names = BATCHES.get(name, ())
    if not names or named[names[0]].ndim <= len(named.get("normalized_shape", ())):
        return
    size = 1
    while size < len(named[names[0]]):
        yield _with_cut(call, names, lambda tensor: tensor[:size])  # noqa: B023
        size *= 2


def each_of_lists(call: Call, results: Any) -> Iterator[tuple[Call, Any]]:
    """A foreach or a fused op as one call for each tensor, so that memory stays that of one."""
    name = name_of_op(call.op)
    count = max((len(arg) for arg in call.args if isinstance(arg, list)), default=0)
    if not name.startswith((FOREACH, "_fused_adam", "_fused_sgd", "_fused_adagrad")) or count < 2:
        yield call, results
        return

    def entry(value: Any, at: int) -> Any:
        # The scalars of addcmul may come as one tensor.
        is_list = isinstance(value, list) or (
            isinstance(value, Tensor) and value.ndim > 0 and len(value) == count
        )
        return value[at : at + 1] if is_list else value

    for at in range(count):
        yield (
            Call(call.op, tuple(entry(arg, at) for arg in call.args), call.kwargs),
            entry(results, at),
        )


def cut_outputs(outputs: dict[str, Tensor], index: Index) -> dict[str, Tensor]:
    cut: dict[str, Tensor] = map_tensors(lambda tensor: leading(tensor, index), outputs)
    return cut
