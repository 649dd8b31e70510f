"""Einstein sums, and grouped and scaled matrix products, of the family linalg."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.catalogue.parameters import DTypeCode
from assay_reference.catalogue.traits import EXTREME, LONG, MULTIPLIES, multiplying
from assay_reference.declare import ACCUMULATED, DERIVED, Output, op
from assay_reference.maths import Tensor, require
from assay_reference.ops.linalg import contraction, magnitude

LETTERS = 26
Labels = Sequence[int]

product = contraction.like(dtypes="float", family="linalg")


def _with_labels(t: Tensor, labels: Labels, kept: Labels) -> Tensor:
    """Takes the diagonal of the dims that share a label, and sums over those not `kept`."""
    order = [*kept, *(label for label in dict.fromkeys(labels) if label not in kept)]
    arranged = m.rearrange(t, lambda at: np.einsum(at, list(labels), order))
    return m.sum(arranged, range(len(kept), len(order)))


def _sizes_by_label(*operands: tuple[Tensor | None, Labels]) -> dict[int, int]:
    sizes: dict[int, int] = {}
    for t, labels in operands:
        shape = () if t is None else t.shape
        require(len(labels) == len(shape), f"expected a label for each dim of {shape}")
        for label, size in zip(labels, shape, strict=True):
            require(0 <= label < LETTERS, f"expected labels from 0 to 25 but received {label}")
            require(sizes.setdefault(label, size) == size, f"expected one size for label {label}")
    return sizes


@product(
    allowance="a sum over the dims of one operand may be stored before it meets the other",
    traits=MULTIPLIES,
    generator="einsum",
)
def einsum(
    a: Tensor, a_labels: Labels, b: Tensor | None, b_labels: Labels, labels: Labels
) -> Output:
    """torch.einsum of one or two operands, with 0 to 25 for the letters of their dims and of the
    result's; dims with one label have one size."""
    m.same_float_dtype(a, b)
    sizes = _sizes_by_label((a, a_labels), (b, b_labels))
    distinct = len(set(labels)) == len(labels) and set(labels) <= sizes.keys()
    require(distinct, f"expected distinct labels of the operands but received {labels}")
    if b is None:
        return Output(_with_labels(a, a_labels, labels))
    shared = [label for label in sizes if label in a_labels and label in b_labels]
    batch = [label for label in shared if label in labels]
    inner = [label for label in shared if label not in labels]
    rows, columns = (
        [label for label in labels if label in own and label not in shared]
        for own in (a_labels, b_labels)
    )

    def matrices(t: Tensor, own: Labels, *groups: Labels) -> Tensor:
        kept = _with_labels(t, own, [label for group in groups for label in group])
        if len(set(own)) > kept.ndim:
            beyond = magnitude(
                _with_labels(m.abs(t.detach()), own, [n for ns in groups for n in ns])
            )
            kept = accumulator.unjudged(m.may_underflow(kept), beyond > t.dtype.largest)
        return kept.reshape(*(prod(sizes[label] for label in group) for group in groups))

    result = m.matmul(
        matrices(a, a_labels, batch, rows, inner), matrices(b, b_labels, batch, inner, columns)
    )
    order = batch + rows + columns
    result = result.reshape(*(sizes[label] for label in order)).permute(*map(order.index, labels))
    return Output(result, DERIVED if len(order) + len(inner) < len(sizes) else None)


@product(
    gradients="a b",
    traits=multiplying("result", "a", -1),
    generator="grouped_matmul",
    transfers="download",
)
def grouped_matmul(a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    """F.grouped_mm: the rows of a [M,K] from ends[g-1] up to ends[g], times b[g] of [G,K,N]; the
    last of the i32 ends is M."""
    m.same_float_dtype(a, b)
    require(a.ndim == 2 and b.ndim == 3 and b.shape[0], "expected a matrix and a stack of them")
    require(ends.dtype is m.I32, f"expected ends of i32 but received {ends.dtype}")
    m.require_shape("ends", ends, b.shape[:1])
    edges = [0, *ends.value.tolist()]
    require(edges == sorted(edges) and edges[-1] == a.shape[0], "expected ends that rise to M")
    return m.concat(
        [m.matmul(a[start:end], b[group]) for group, (start, end) in enumerate(pairwise(edges))], 0
    )


@op(
    ACCUMULATED,
    loose_infinities=True,
    dtypes="fp8",
    gradients="",
    family="linalg",
    traits=EXTREME | LONG | multiplying("result", "a", -1),
    generator="scaled_matmul",
)
def scaled_matmul(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, dtype: DTypeCode
) -> Tensor:
    """torch._scaled_mm: (a @ b) scale_a scale_b of FP8 matrices, summed in f32, in f16, bf16 or
    f32; the f32 scales are both 0-d, or [M,1] and [1,N]."""
    target = m.dtype_from_code(dtype)
    require(a.dtype.is_fp8 and b.dtype.is_fp8, "expected a and b of FP8")
    require(a.ndim == 2 and b.ndim == 2, "expected a and b of two dims")
    require(target in (m.F16, m.BF16, m.F32), f"expected f16, bf16 or f32 but received {target}")
    require(m.same_dtype(scale_a, scale_b) is m.F32, "expected scales of f32")
    m.require_shape("scale_a", scale_a, (a.shape[0], 1) if scale_a.ndim else ())
    m.require_shape("scale_b", scale_b, (1, b.shape[1]) if scale_a.ndim else ())
    return (m.matmul(a.typed(m.F32), b.typed(m.F32)) * scale_a * scale_b).typed(target)
