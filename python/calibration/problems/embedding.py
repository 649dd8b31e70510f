"""An embedding scaled by the root of its width. The example repeats no index."""

import torch
import torch.nn.functional as F

from calibration.corpus import F32, HALVES, Problem
from calibration.parts import add_variants, fused, load, normal, rounded, store, tiles

embedding = Problem(
    "embedding",
    lambda ids, table: F.embedding(ids, table) * table.shape[1] ** 0.5,
    lambda dtype: (torch.randperm(60)[:24], normal(60, 96, dtype=dtype)),
)


def scattered(ids, rows, count, form):
    zeros = rows.new_zeros(count, rows.shape[1])
    if form == "sorted":
        ids, order = ids.sort(stable=True)
        return zeros.index_add(0, ids, rows[order])
    if form == "reversed":
        return zeros.index_add(0, ids.flip(0), rows.flip(0))
    if form == "private_copies":
        return sum(zeros.index_add(0, ids[tile], rows[tile]) for tile in tiles(len(ids), 8, 4))
    return zeros.index_add(0, ids, rows)


@fused
def kernel(ids, table, *, form="atomics", scales_first=False, mistake=None):
    scale, count = table.shape[1] ** 0.5, len(table)
    if mistake == "bf16_scale":
        scale = rounded(torch.tensor(scale), torch.bfloat16)
    if mistake == "byte_indices":
        ids = ids % 256

    def backward(dy):
        dy = dy.float()
        if mistake == "no_atomics":
            last = torch.full((count,), -1).scatter_reduce(0, ids, torch.arange(len(ids)), "amax")
            return None, dy[last].where(last[:, None] >= 0, 0) * scale
        if mistake == "not_zeroed":
            return None, torch.empty(table.shape).index_copy_(
                0, ids, scattered(ids, dy, count, form)[ids] * scale
            )
        if mistake == "skips_0":
            dy = dy.where(ids[:, None] > 0, 0)
        if scales_first:
            return None, scattered(ids, dy * scale, count, form)
        return None, scattered(ids, dy, count, form) * (1 if mistake == "unscaled" else scale)

    return store(load(table, mistake)[ids] * scale, table.dtype, mistake), backward


add_variants(
    embedding,
    kernel,
    sound={
        **{form: {"form": form} for form in ("atomics", "reversed", "private_copies")},
        "sorted": {"form": "sorted", "scales_first": True},
        "scaled_terms": {"form": "reversed", "scales_first": True},
    },
    faulty={
        "bf16_scale": ("the scale is rounded to bf16", F32),
        "byte_indices": "the indices are narrowed to 8 bits",
        "no_atomics": "of a repeated index, only the last gradient is kept",
        "not_zeroed": "the gradient of an unused row is not written",
        "skips_0": "index 0 is taken for padding, and gets no gradient",
        "unscaled": "the gradient lacks the scale",
        "truncates": ("the cast of the result truncates", HALVES),
        "strides": "the table's strides are ignored",
    },
)
