"""Rotary position embedding, which pairs each element of a head with one of its other half."""

import torch

from calibration.corpus import F32, HALVES, Problem
from calibration.parts import add_variants, fused, load, normal, rounded, store, tiles


def formula(x, cos, sin):
    a, b = x.chunk(2, -1)
    cos, sin = cos[:, None], sin[:, None]
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def example(dtype):
    angles = torch.arange(20)[:, None] * 10000 ** (-torch.arange(16) / 16)
    return normal(20, 4, 32, dtype=dtype), angles.cos().to(dtype), angles.sin().to(dtype)


rope = Problem("rope", formula, example, shapes=("s h 2*d", "s d", "s d"))


def rotated(x, cos, sin, form):
    a, b = x.chunk(2, -1)
    if form == "complex":
        z = torch.complex(a, b) * torch.complex(cos, sin)
        return torch.cat([z.real, z.imag], -1)
    if form == "fma":
        # A product in f64 is exact, as it is inside a fused multiply-add.
        return torch.cat([a.double() * cos - b * sin, b.double() * cos + a * sin], -1).float()
    if form == "swapped_halves":
        return x * cos.repeat(1, 1, 2) + torch.cat([-b, a], -1) * sin.repeat(1, 1, 2)
    if form == "tiles":
        return torch.cat([rotated(x[t], cos[t], sin[t], "pairs") for t in tiles(len(x), 8)])
    if form == "interleaved":
        a, b = x[..., ::2], x[..., 1::2]
        return torch.stack([a * cos - b * sin, b * cos + a * sin], -1).flatten(-2)
    first = a * cos - b * sin
    return torch.cat([first, b * cos + (first if form == "updated_half" else a) * sin], -1)


@fused
def kernel(x, cos, sin, *, form="pairs", mistake=None):
    cos, sin = cos.float()[:, None], sin.float()[:, None]
    if mistake in ("interleaved", "updated_half"):
        form = mistake
    if mistake == "half_tables":
        cos, sin = rounded(cos, torch.float16), rounded(sin, torch.float16)
    if mistake == "position_in_block":
        at = torch.arange(len(x)) % 128
        cos, sin = cos[at], sin[at]
    y = store(rotated(load(x, mistake), cos, sin, form), x.dtype, mistake)
    if mistake == "overwrites":
        x.data.copy_(y)

    def backward(dy):
        return (
            rotated(dy.float(), cos, sin if mistake == "backward_sign" else -sin, form),
            None,
            None,
        )

    return y, backward


add_variants(
    rope,
    kernel,
    sound={form: {"form": form} for form in ("pairs", "complex", "fma", "swapped_halves", "tiles")},
    faulty={
        "interleaved": "it pairs neighbours",
        "updated_half": "the second half is computed from the rotated first half",
        "half_tables": ("the tables are rounded to f16", F32),
        "position_in_block": "the position restarts with each block of 128",
        "overwrites": "it rotates its input in place",
        "backward_sign": "the backward pass rotates forward",
        "truncates": ("the cast of the result truncates", HALVES),
        "strides": "the input's strides are ignored",
    },
)
