"""A product of matrices of any strides, in tiles. `mistake` plants one."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import FunctionCtx

TILE = 32


@triton.jit
def _tile(A, B, C, m, n, k, a_row, a_col, b_row, b_col, TILE: tl.constexpr, MISTAKE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    j = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    end = k // TILE * TILE if MISTAKE == "drops a partial tile" else k
    for start in range(0, end, TILE):
        t = start + tl.arange(0, TILE)
        a = tl.load(A + i * a_row + t[None, :] * a_col, (i < m) & (t[None, :] < k), 0.0)
        b = tl.load(B + t[:, None] * b_row + j * b_col, (t[:, None] < k) & (j < n), 0.0)
        # Triton's default rounds f32 to TF32. Assay fails that, unless it gets precision="tf32".
        total = tl.dot(a, b, total, input_precision="ieee")
        if MISTAKE == "accumulates in f16":
            total = total.to(tl.float16).to(tl.float32)
    last_row = m if MISTAKE == "stores a row too many" else m - 1
    tl.store(C + i * n + j, total, (i <= last_row) & (j < n))


def _product(a: Tensor, b: Tensor, mistake: str) -> Tensor:
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    grid = triton.cdiv(m, TILE), triton.cdiv(n, TILE)
    _tile[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), TILE, mistake)
    return c


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: FunctionCtx, a: Tensor, b: Tensor, mistake: str) -> Tensor:
        ctx.save_for_backward(a, b)
        ctx.mistake = mistake
        return _product(a, b, mistake)

    @staticmethod
    def backward(ctx: FunctionCtx, dc: Tensor) -> tuple[Tensor, Tensor, None]:
        a, b = ctx.saved_tensors
        a_t = a.reshape(a.T.shape) if ctx.mistake == "reshapes to transpose" else a.T
        return _product(dc, b.T, ctx.mistake), _product(a_t, dc, ctx.mistake), None


def matmul(a: Tensor, b: Tensor, mistake: str = "") -> Tensor:
    return _Matmul.apply(a, b, mistake)
