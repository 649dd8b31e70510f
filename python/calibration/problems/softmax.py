"""Softmax of many rows, and log-softmax of one long row."""

import torch
import torch.nn.functional as F

from calibration.corpus import HALVES, Problem
from calibration.parts import (
    LN_2,
    add_variants,
    exp_by_exp2,
    fused,
    load,
    max_and_sum,
    normal,
    padded,
    rounded,
    store,
    tiles,
    total,
    whole_tiles,
    with_bits,
)

softmax = Problem(
    "softmax",
    lambda x: torch.softmax(x, -1),
    lambda dtype: (normal(12, 256, dtype=dtype, scale=2),),
)


@fused
def softmax_kernel(
    x, *, order="whole", exp=torch.exp, reciprocal=False, reuses=False, mistake=None
):
    xf = load(x, mistake)
    seen = padded(xf, 64) if mistake == "zero_padding" else xf
    top, mass = max_and_sum(seen, x.dtype if mistake == "half_sum" else order, exp)
    if mistake in ("no_maximum", "maximum_from_0"):
        top = top.clamp_min(0) if mistake == "maximum_from_0" else 0
        mass = total(exp(xf - top))
    y = exp(xf - top) * (1 / mass) if reciprocal else exp(xf - top) / mass
    out = store(y, x.dtype, mistake)

    def backward(dy):
        p, dy = out.float() if reuses else y, dy.float()
        if mistake == "saved_in_8_bits":
            p = with_bits(p, 3)
        if mistake == "diagonal_only":
            return (dy * p * (1 - p),)
        return (p * (dy - total(p * dy, "blocks" if order == "online" else order)),)

    return out, backward


add_variants(
    softmax,
    softmax_kernel,
    sound={
        "three_pass": {},
        "online": {"order": "online"},
        "exp2": {"exp": exp_by_exp2, "order": "blocks"},
        "reciprocal": {"reciprocal": True, "order": "serial"},
        "rounded_output": {"reuses": True, "order": "lanes"},
        "online_exp2": {"order": "online", "exp": exp_by_exp2, "reciprocal": True, "reuses": True},
    },
    faulty={
        "no_maximum": "no maximum is subtracted",
        "maximum_from_0": "the maximum starts at 0",
        "zero_padding": "a tile of 64 is padded with 0 for -inf",
        "half_sum": ("the denominator is accumulated in half", HALVES),
        "saved_in_8_bits": "the probabilities are saved in 8 bits for the backward pass",
        "diagonal_only": "the gradient has only the Jacobian's diagonal",
        "truncates": ("the cast of the result truncates", HALVES),
        "strides": "the input's strides are ignored",
    },
)

log_softmax = Problem(
    "log_softmax",
    lambda x: F.log_softmax(x, -1),
    lambda dtype: (normal(1, 3000, dtype=dtype, scale=2),),
    shapes=("rows n",),
)


@fused
def log_softmax_kernel(x, *, order="whole", base_2=False, reuses=False, mistake=None):
    xf, exp = x.float(), exp_by_exp2 if base_2 else torch.exp
    top, mass = max_and_sum(xf, order, exp)
    if mistake == "last_tile":
        mass = total(exp(whole_tiles(xf, 128) - top))
    if mistake == "no_rescale":
        running, mass = xf[:, :1], 0
        for tile in tiles(x.shape[-1], 64):
            running = torch.maximum(running, xf[:, tile].amax(-1, keepdim=True))
            mass = mass + total(exp(xf[:, tile] - running))
    y = (xf - top) - (mass.log2() * LN_2 if base_2 else mass.log())
    if mistake == "log_of_softmax":
        y = (exp(xf - top) / mass).log()
    if mistake == "clamped":
        y = y.clamp_min(-100)
    if mistake == "half_logsumexp":
        y = xf - rounded(top + mass.log(), x.dtype)
    out = y.to(x.dtype)

    def backward(dy):
        p, dy = exp(out.float() if reuses else y), dy.float()
        how = (
            x.dtype if mistake == "half_upstream_sum" else "blocks" if order == "online" else order
        )
        return (dy - p * total(dy * p if mistake == "weighted_sum" else dy, how),)

    return out, backward


add_variants(
    log_softmax,
    log_softmax_kernel,
    sound={
        "three_pass": {},
        "online": {"order": "online"},
        "base_2": {"base_2": True, "order": "blocks"},
        "lanes": {"order": "lanes"},
        "rounded_output": {"reuses": True, "order": "serial"},
    },
    faulty={
        "last_tile": "the sum misses the last, partial tile of 128",
        "no_rescale": "the running sum is not rescaled when the maximum moves",
        "log_of_softmax": "it takes the log of probabilities, which underflow",
        "clamped": "the result is clamped at -100",
        "half_logsumexp": ("the logsumexp is rounded to half before it is subtracted", HALVES),
        "half_upstream_sum": ("the upstream gradient is accumulated in half", HALVES),
        "weighted_sum": "the gradient weights its sum by the probabilities, as softmax's does",
    },
)
