"""Grouped-query attention over a sliding window, with a flash backward pass."""

import torch
import torch.nn.functional as F

from calibration.corpus import F16, F32, Problem
from calibration.parts import (
    add_variants,
    exp_by_exp2,
    fused,
    load,
    normal,
    rounded,
    tiles,
    total,
    with_bits,
)

WINDOW, GROUP = 12, 2


def is_seen(n, window=WINDOW):
    behind = torch.arange(n)[:, None] - torch.arange(n)
    return (behind >= 0) & (behind < window)


def formula(q, k, v):
    k, v = (x.repeat_interleave(GROUP, 1) for x in (k, v))
    return F.scaled_dot_product_attention(q, k, v, attn_mask=is_seen(q.shape[-2]))


attention = Problem(
    "window_attention",
    formula,
    lambda dtype: tuple(normal(1, heads, 32, 16, dtype=dtype) for heads in (4, 2, 2)),
    shapes=("b 4 s d", "b 2 s d", "b 2 s d"),
)


@fused
def kernel(
    q, k, v, *, tile=8, exp=torch.exp, scales_query=False, rounds=False, flash=False, mistake=None
):
    n, scale = q.shape[-2], q.shape[-1] ** -0.5
    heads = torch.arange(q.shape[1])
    heads = heads % k.shape[1] if mistake == "heads_interleaved" else heads // GROUP
    qf, kf, vf = load(q, mistake), k.float()[:, heads], v.float()[:, heads]
    window = WINDOW + (mistake == "window_edge")
    seen = is_seen(n, window)
    # Each tile of queries visits only the keys that its windows reach.
    bands = [(t, slice(max(t.start - window + 1, 0), t.stop)) for t in tiles(n, tile, 4)]

    def operand(x):
        return rounded(x, q.dtype) if rounds else x

    def scores_of(rows, keys):
        a, b = qf[:, :, rows], kf[:, :, keys].mT
        if mistake == "f16_dots":
            scores = rounded(a @ b, torch.float16) * scale
        else:
            scores = (a * scale) @ b if scales_query else (a @ b) * scale
        if mistake == "added_mask":
            return scores - 1e4 * ~seen[rows, keys]
        return scores.masked_fill(~seen[rows, keys], -torch.inf)

    out, saved = torch.zeros(q.shape), []
    for rows, keys in bands:
        scores = scores_of(rows, keys)
        top = 0 if mistake == "no_maximum" else scores.amax(-1, keepdim=True)
        p = exp(scores - top)
        saved.append((top, total(p)))
        out[:, :, rows] = (operand(p) @ vf[:, :, keys]) / saved[-1][1]
    stored = out.to(q.dtype)

    def backward(do):
        do, (dq, dk, dv) = do.float(), torch.zeros(3, *q.shape)
        for (rows, keys), (top, mass) in zip(bands, saved, strict=True):
            scores, own = scores_of(rows, keys), do[:, :, rows]
            p = exp(scores - (top + mass.log())) if flash else exp(scores - top) / mass
            dp = own @ vf[:, :, keys].mT
            delta = total(own * stored[:, :, rows].float()) if flash else total(p * dp)
            ds = operand(p * (dp - delta))
            if bits := {"8_bit_ds": 3, "tf32_ds": 10}.get(mistake):
                ds = with_bits(ds, bits)
            dq[:, :, rows] = (ds @ kf[:, :, keys]) * scale
            dk[:, :, keys] += (ds.mT @ qf[:, :, rows]) * scale
            dv[:, :, keys] += operand(p).mT @ own
        dk, dv = (torch.zeros(k.shape).index_add(1, heads, x) for x in (dk, dv))
        return dq, dk, dv / GROUP if mistake == "dv_averaged" else dv

    return stored, backward


add_variants(
    attention,
    kernel,
    sound={
        "bands": {},
        "scaled_query": {"scales_query": True, "tile": 16, "exp": exp_by_exp2},
        "rounded_operands": {"rounds": True, "tile": 32},
        "flash": {"rounds": True, "flash": True, "exp": exp_by_exp2},
    },
    faulty={
        "heads_interleaved": "a query's head maps to its group by remainder, not by quotient",
        "window_edge": "the window is one key too long",
        # Large q and k.
        "f16_dots": ("the dot products are stored in f16 before they are scaled", F16),
        # Large q and k.
        "added_mask": "the mask subtracts 1e4",
        # Large q and k.
        "no_maximum": "no maximum is subtracted",
        "8_bit_ds": "the scores' gradient is rounded to 8 bits",
        "tf32_ds": ("the scores' gradient is rounded to TF32", F32),
        "dv_averaged": "the values' gradient is averaged over the group, not summed",
        # A transposed q.
        "strides": "the queries' strides are ignored",
    },
)


@attention.sound
def autograd(q, k, v):
    grouped = q.float().unflatten(1, (-1, GROUP))
    scores = (grouped @ k.float()[:, :, None].mT) / q.shape[-1] ** 0.5
    p = scores.masked_fill(~is_seen(q.shape[-2]), -torch.inf).softmax(-1)
    return (p @ v.float()[:, :, None]).flatten(1, 2).to(q.dtype)
