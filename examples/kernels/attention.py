"""Flash attention on tensors of [heads, n, d], which stores no scores. `mistake` plants one."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import FunctionCtx

TILE = tl.constexpr(32)


@triton.jit
def _dot(a, b):
    return tl.dot(a.to(b.dtype), b, input_precision="ieee")


@triton.jit
def _rows(rows, n, d, D: tl.constexpr):
    """The offsets of these rows of this program's head, and which of them exist."""
    rows, columns = rows[:, None], tl.arange(0, D)[None, :]
    return (tl.program_id(1).to(tl.int64) * n + rows) * d + columns, (rows < n) & (columns < d)


@triton.jit
def _scores(q, k, i, j, n, scale, CAUSAL: tl.constexpr, MISTAKE: tl.constexpr):
    scores = _dot(q, tl.trans(k)) * scale
    if CAUSAL:
        ahead = 1 if MISTAKE == "sees one key ahead" else 0
        scores = tl.where(j[None, :] <= i[:, None] + ahead, scores, float("-inf"))
    if MISTAKE != "attends to the padding":
        scores = tl.where(j[None, :] < n, scores, float("-inf"))
    return scores


@triton.jit
def _forward(
    Q, K, V, OUT, LSE, n, d, scale, D: tl.constexpr, CAUSAL: tl.constexpr, MISTAKE: tl.constexpr
):
    """Takes a tile of queries past the keys, with a running maximum and a running sum."""
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    at_i, has_i = _rows(i, n, d, D)
    q = tl.load(Q + at_i, has_i, 0.0)
    lowest = 0.0 if MISTAKE == "starts the maximum at zero" else float("-inf")
    top = tl.full((TILE,), lowest, tl.float32)
    total, out = tl.zeros((TILE,), tl.float32), tl.zeros((TILE, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE if CAUSAL else n, TILE):
        j = start + tl.arange(0, TILE)
        at_j, has_j = _rows(j, n, d, D)
        scores = _scores(q, tl.load(K + at_j, has_j, 0.0), i, j, n, scale, CAUSAL, MISTAKE)
        new_top = tl.maximum(top, tl.max(scores, 1))
        fade, p = tl.exp(top - new_top), tl.exp(scores - new_top[:, None])
        total = total * fade + tl.sum(p, 1)
        if MISTAKE != "rescales only the sum":
            out *= fade[:, None]
        out += _dot(p, tl.load(V + at_j, has_j, 0.0))
        top = new_top
    tl.store(OUT + at_i, out / total[:, None], has_i)
    tl.store(LSE + tl.program_id(1) * n + i, top + tl.log(total), i < n)


@triton.jit
def _backward(
    Q, K, V, OUT, LSE, DOUT, DQ, DK, DV, n, d, scale,
    D: tl.constexpr, CAUSAL: tl.constexpr, MISTAKE: tl.constexpr,
):  # fmt: skip
    """Takes a tile of keys past the queries, and computes their probabilities again."""
    j = tl.program_id(0) * TILE + tl.arange(0, TILE)
    at_j, has_j = _rows(j, n, d, D)
    k, v = tl.load(K + at_j, has_j, 0.0), tl.load(V + at_j, has_j, 0.0)
    dk, dv = tl.zeros((TILE, D), tl.float32), tl.zeros((TILE, D), tl.float32)
    for start in range(tl.program_id(0) * TILE if CAUSAL else 0, n, TILE):
        i = start + tl.arange(0, TILE)
        at_i, has_i = _rows(i, n, d, D)
        q, dout = tl.load(Q + at_i, has_i, 0.0), tl.load(DOUT + at_i, has_i, 0.0)
        lse = tl.load(LSE + tl.program_id(1) * n + i, i < n, 0.0)
        p = tl.exp(_scores(q, k, i, j, n, scale, CAUSAL, MISTAKE) - lse[:, None])
        mean_dp = tl.sum(tl.load(OUT + at_i, has_i, 0.0).to(tl.float32) * dout, 1)
        d_scores = p * (_dot(dout, tl.trans(v)) - mean_dp[:, None])
        dv += _dot(tl.trans(p), dout)
        dk += _dot(tl.trans(d_scores), q)
        tl.atomic_add(DQ + at_i, _dot(d_scores, k) * scale, has_i)
    tl.store(DK + at_j, dk * scale, has_j)
    tl.store(DV + at_j, dv, has_j)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: FunctionCtx, q: Tensor, k: Tensor, v: Tensor, causal: bool, mistake: str
    ) -> Tensor:
        q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
        heads, n, d = q.shape
        if d > 128:
            raise ValueError(f"d must be at most 128, for the tiles to fit, but it is {d}")
        out, lse = q.new_empty(q.shape), q.new_empty(heads, n, dtype=torch.float32)
        ctx.grid = triton.cdiv(n, TILE.value), heads
        # tl.dot needs at least 16 columns.
        ctx.options = n, d, d**-0.5, max(16, triton.next_power_of_2(d)), causal, mistake
        _forward[ctx.grid](q, k, v, out, lse, *ctx.options)
        ctx.save_for_backward(q, k, v, out, lse)
        return out

    @staticmethod
    def backward(ctx: FunctionCtx, dout: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        q, k, v, out, lse = ctx.saved_tensors
        dq, dk, dv = lse.new_zeros(q.shape), k.new_empty(k.shape), v.new_empty(v.shape)
        _backward[ctx.grid](q, k, v, out, lse, dout.contiguous(), dq, dk, dv, *ctx.options)
        return dq.to(q.dtype), dk, dv, None, None


def attention(q: Tensor, k: Tensor, v: Tensor, causal: bool, mistake: str = "") -> Tensor:
    return _Attention.apply(q, k, v, causal, mistake)
