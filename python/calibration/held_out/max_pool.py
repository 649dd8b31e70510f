"""Max pooling in overlapping 3 x 3 windows, of values so coarse that many maxima are tied.

A sound kernel shares each window's gradient among its maxima, in any proportions.
"""

import torch
import torch.nn.functional as F

from calibration.corpus import F16, F32, Problem
from calibration.parts import add_variants, fused, load, rounded

max_pool = Problem(
    "max_pool",
    lambda x: F.max_pool2d(x.float(), 3, 2, 1).to(x.dtype),
    lambda dtype: (((2 * torch.randn(5, 18, 23)).round() / 2).relu().to(dtype).requires_grad_(),),
)

TAPS = [
    (..., slice(i, i - 2 or None, 2), slice(j, j - 2 or None, 2))
    for i in range(3)
    for j in range(3)
]


def first(is_top):
    return (is_top & (is_top.cumsum(0) == 1)).float()


def evenly(is_top, dim=0):
    return is_top / is_top.sum(dim, keepdim=True).clamp_min(1)


def by_columns(is_top):
    order = [0, 3, 6, 1, 4, 7, 2, 5, 8]
    return first(is_top[order])[order]


def separably(is_top):
    rows = is_top.unflatten(0, (3, 3))
    return (evenly(rows, 1) * evenly(rows.any(1, keepdim=True))).flatten(0, 1)


@fused
def kernel(x, *, share=first, mistake=None):
    frame = F.pad(
        load(x, mistake), (1, 1, 1, 1), value=0 if mistake == "zero_padding" else -torch.inf
    )
    windows = torch.stack([frame[tap] for tap in TAPS])
    keys = rounded(windows, torch.bfloat16) if mistake == "bf16_keys" else windows
    is_top = keys == keys.amax(0)

    def backward(dy):
        count, shares = is_top.sum(0), share(is_top)
        if mistake == "every_tie":
            shares = is_top
        elif mistake == "ties_get_nothing":
            shares = is_top & (count == 1)
        elif mistake == "ties_get_half":
            shares = is_top / count.clamp_max(2)
        dx = torch.zeros_like(frame)
        for tap, own in zip(TAPS, shares, strict=True):
            before = dx[tap].masked_fill(own > 0, 0) if mistake == "stores" else dx[tap]
            dx[tap] = before + own * dy.float()
        return (dx[..., 1:-1, 1:-1],)

    return windows.amax(0).to(x.dtype), backward


add_variants(
    max_pool,
    kernel,
    sound={
        "first": {},
        "last": {"share": lambda is_top: first(is_top.flip(0)).flip(0)},
        "by_columns": {"share": by_columns},
        "evenly": {"share": evenly},
        "separably": {"share": separably},
    },
    faulty={
        "zero_padding": "the border is padded with 0 for -inf",
        # Values that differ only past bf16's last bit.
        "bf16_keys": ("the backward pass finds the maxima in a copy saved in bf16", F32 + F16),
        "every_tie": "each of several equal maxima gets the whole gradient",
        "ties_get_nothing": "only a strict maximum gets a gradient",
        "ties_get_half": "each of several equal maxima gets half, though there are more than two",
        "stores": "where windows overlap, the gradient is stored instead of added",
        # A transposed x.
        "strides": "the input's strides are ignored",
    },
)
