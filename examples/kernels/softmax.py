"""Softmax over the last dim, with one program for each row. `mistake` plants one."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import FunctionCtx


@triton.jit
def _forward(X, Y, n, BLOCK: tl.constexpr, MISTAKE: tl.constexpr):
    inside = tl.arange(0, BLOCK) < n
    at = tl.program_id(0).to(tl.int64) * n + tl.arange(0, BLOCK)
    padding = 0.0 if MISTAKE == "pads with zero" else float("-inf")
    x = tl.load(X + at, inside, padding).to(tl.float32)
    if MISTAKE != "subtracts no maximum":
        x -= tl.max(x)
    log2_e = 1.44 if MISTAKE == "rounds log2(e)" else 1.4426950408889634
    powers = tl.exp2(x * log2_e)
    tl.store(Y + at, powers / tl.sum(powers), inside)


@triton.jit
def _backward(Y, DY, DX, n, BLOCK: tl.constexpr):
    inside = tl.arange(0, BLOCK) < n
    at = tl.program_id(0).to(tl.int64) * n + tl.arange(0, BLOCK)
    y = tl.load(Y + at, inside, 0.0).to(tl.float32)
    dy = tl.load(DY + at, inside, 0.0).to(tl.float32)
    tl.store(DX + at, y * (dy - tl.sum(y * dy)), inside)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: FunctionCtx, x: Tensor, mistake: str) -> Tensor:
        n, y = x.shape[-1], x.new_empty(x.shape)
        _forward[(x.numel() // n,)](x.contiguous(), y, n, triton.next_power_of_2(n), mistake)
        ctx.save_for_backward(y)
        ctx.mistake = mistake
        return y

    @staticmethod
    def backward(ctx: FunctionCtx, dy: Tensor) -> tuple[Tensor, None]:
        (y,) = ctx.saved_tensors
        n = y.shape[-1]
        dx = torch.empty_like(dy if ctx.mistake == "inherits the upstream's strides" else y)
        _backward[(y.numel() // n,)](y, dy.contiguous(), dx, n, triton.next_power_of_2(n))
        return dx, None


def softmax(x: Tensor, mistake: str = "") -> Tensor:
    return _Softmax.apply(x, mistake)
