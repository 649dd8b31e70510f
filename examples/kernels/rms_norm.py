"""RMSNorm over the last dim, with one program for each row. `mistake` plants one."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import FunctionCtx


@triton.jit
def _forward(X, W, Y, SCALE, n, eps, BLOCK: tl.constexpr, MISTAKE: tl.constexpr):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    at, inside = row * n + columns, columns < n
    x = tl.load(X + at, inside, 0.0)
    if MISTAKE != "squares before widening":
        x = x.to(tl.float32)
    count = n - 1 if MISTAKE == "divides by n - 1" else n
    mean_square = tl.sum((x * x).to(tl.float32)) / count
    if MISTAKE == "adds eps outside the root":
        scale = 1 / (tl.sqrt(mean_square) + eps)
    else:
        scale = tl.rsqrt(mean_square + eps)
    tl.store(SCALE + row, scale)
    tl.store(Y + at, x * scale * tl.load(W + columns, inside), inside)


@triton.jit
def _backward(X, W, SCALE, DY, DX, DW, n, BLOCK: tl.constexpr, MISTAKE: tl.constexpr):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    at, inside = row * n + columns, columns < n
    scale = tl.load(SCALE + row)
    normal = tl.load(X + at, inside, 0.0) * scale
    dy = tl.load(DY + at, inside, 0.0).to(tl.float32)
    d_normal = dy * tl.load(W + columns, inside, 0.0)
    count = BLOCK if MISTAKE == "averages over the block" else n
    tl.store(DX + at, scale * (d_normal - normal * tl.sum(d_normal * normal) / count), inside)
    tl.store(DW + at, dy * normal, inside)


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: FunctionCtx, x: Tensor, w: Tensor, eps: float, mistake: str) -> Tensor:
        x, w, n = x.contiguous(), w.contiguous(), x.shape[-1]
        y, scale = x.new_empty(x.shape), x.new_empty(x.numel() // n, dtype=torch.float32)
        _forward[scale.shape](x, w, y, scale, n, eps, triton.next_power_of_2(n), mistake)
        ctx.save_for_backward(x, w, scale)
        ctx.mistake = mistake
        return y

    @staticmethod
    def backward(ctx: FunctionCtx, dy: Tensor) -> tuple[Tensor, Tensor, None, None]:
        x, w, scale = ctx.saved_tensors
        n, block = len(w), triton.next_power_of_2(len(w))
        dx, dw_by_row = x.new_empty(x.shape), scale.new_empty(len(scale), n)
        _backward[scale.shape](x, w, scale, dy.contiguous(), dx, dw_by_row, n, block, ctx.mistake)
        return dx, dw_by_row.sum(0).to(w.dtype), None, None


def rms_norm(x: Tensor, w: Tensor, eps: float, mistake: str = "") -> Tensor:
    return _RmsNorm.apply(x, w, eps, mistake)
