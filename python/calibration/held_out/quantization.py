"""Symmetric quantization of each row to int8, with its scale in f32."""

import torch

from calibration.corpus import HALVES, Problem
from calibration.parts import add_variants, load, normal, rounded, tiles

FLOOR = 1e-10
# Adding this to a small f32 leaves no bits after the point.
ROUNDER = 1.5 * 2**23


def formula(x):
    x = x.float()
    scale = x.abs().amax(-1, keepdim=True).clamp_min(FLOOR) / 127
    return (x / scale).round().clamp(-127, 127).to(torch.int8), scale


quantization = Problem(
    "int8_quantization", formula, lambda dtype: (normal(12, 256, dtype=dtype, grad=False),)
)


def kernel(x, *, form="divide", peak="abs", adds=False, mistake=None):
    xf = load(x, mistake)
    seen = xf[:, :1024] if mistake == "one_block" else xf
    if mistake == "no_abs":
        top = seen.amax(-1, keepdim=True)
    elif peak == "both_ends":
        top = torch.maximum(seen.amax(-1, keepdim=True), -seen.amin(-1, keepdim=True))
    elif peak == "tiles":
        tops = [seen[:, tile].abs().amax(-1, keepdim=True) for tile in tiles(x.shape[-1], 64)]
        top = torch.stack(tops).amax(0)
    else:
        top = seen.abs().amax(-1, keepdim=True)
    top = top.clamp_min(1e-5 if mistake == "high_floor" else FLOOR)
    scale = top / 127 if form == "divide" else top * (1 / 127)
    if mistake == "half_scale":
        scale = rounded(scale, x.dtype)
    if form == "divide":
        steps = xf / scale
    elif form == "normalized":
        steps = xf / top * 127
    else:
        steps = xf * (scale.reciprocal() if form == "reciprocal" else 127 / top)
    if mistake == "half_quotient":
        steps = rounded(steps, x.dtype)
    if mistake == "truncates":
        steps = steps.trunc()
    elif mistake == "adds_half":
        steps = (steps + 0.5).trunc()
    else:
        steps = (steps + ROUNDER) - ROUNDER if adds else steps.round()
    return steps.clamp(-127, 127).to(torch.int8), scale


add_variants(
    quantization,
    kernel,
    sound={
        "divide": {},
        "reciprocal": {"form": "reciprocal", "peak": "tiles"},
        "multiplier": {"form": "multiplier", "peak": "both_ends"},
        "normalized": {"form": "normalized"},
        "rounds_by_adding": {"adds": True, "peak": "tiles"},
    },
    faulty={
        # Rows longer than 1024.
        "one_block": "the maximum is that of the first 1024 columns",
        "no_abs": "the maximum is that of the values, not of their magnitudes",
        # Values near 1e-7.
        "high_floor": "the maximum's floor is 1e-5 for 1e-10",
        "half_scale": ("the scale is rounded to half", HALVES),
        "half_quotient": ("the quotient is rounded to half, and then to an integer", HALVES),
        "truncates": "the cast to int8 truncates",
        "adds_half": "it rounds by adding 0.5 and truncating, which is wrong below 0",
        # A transposed x.
        "strides": "the input's strides are ignored",
    },
)
