"""Rows divided by their largest magnitude. They were clipped, so it is tied, in both signs.

A sound kernel shares the scale's gradient among a row's largest magnitudes, in any proportions.
"""

import torch

from calibration.corpus import HALVES, Problem
from calibration.held_out.summation import summed
from calibration.parts import add_variants, fused, padded

FLOOR = 1e-4


def formula(x):
    xf = x.float()
    return (xf / xf.abs().amax(-1, keepdim=True).clamp_min(FLOOR)).to(x.dtype)


def example(dtype):
    x = torch.randn(10, 200).clamp(-2, 2) * (0.5 + torch.rand(10, 1))
    return (x.to(dtype).requires_grad_(),)


amax_scaling = Problem("amax_scaling", formula, example)


def evenly(is_top, dim=-1):
    return is_top / is_top.sum(dim, keepdim=True).clamp_min(1)


def shares_of(is_top, x, ties):
    if ties in ("first", "last"):
        rank = is_top.cumsum(-1)
        return is_top & (rank == (1 if ties == "first" else rank[:, -1:]))
    if ties == "signs":
        # As for max(amax(x), -amin(x)).
        groups = torch.stack([is_top & (x > 0), is_top & (x < 0)])
        return (evenly(groups) * evenly(groups.any(-1, keepdim=True), 0)).sum(0)
    if ties in ("tiles", "each_tile"):
        groups = padded(is_top, 256 if ties == "each_tile" else 64)
        groups = groups.unflatten(-1, (-1, 256 if ties == "each_tile" else 64))
        outer = 1 if ties == "each_tile" else evenly(groups.any(-1, keepdim=True), 1)
        return (evenly(groups) * outer).flatten(1)[:, : x.shape[1]]
    return evenly(is_top)


@fused
def kernel(x, *, ties="evenly", order="whole", multiplies=False, mistake=None):
    xf = x.float()
    top = xf.abs().amax(-1, keepdim=True)
    scale = top.clamp_min(FLOOR)
    y = xf * scale.reciprocal() if multiplies else xf / scale

    def backward(dy):
        dy = dy.float()
        is_top = xf.abs() >= (0.99 * top if mistake == "near_ties" else top)
        shares = shares_of(is_top, xf, "each_tile" if mistake == "count_per_tile" else ties)
        if mistake == "every_tie":
            shares = is_top
        elif mistake == "counts_positive":
            shares = is_top / (xf == top).sum(-1, keepdim=True).clamp_min(1)
        along = summed(dy * y, x.dtype if mistake == "half_dot" else order)
        if mistake != "gradient_past_floor":
            along = along * (top >= FLOOR)
        dx = dy - along * shares * (1 if mistake == "no_sign" else xf.sign())
        return (dx * scale.reciprocal() if multiplies else dx / scale,)

    return y.to(x.dtype), backward


add_variants(
    amax_scaling,
    kernel,
    sound={
        "evenly": {},
        "first": {"ties": "first", "order": "runs"},
        "last": {"ties": "last", "order": "atomics", "multiplies": True},
        "signs": {"ties": "signs", "order": "lanes"},
        "tiles": {"ties": "tiles", "order": "blocks", "multiplies": True},
    },
    faulty={
        "near_ties": "magnitudes within 1% of the largest count as tied",
        # Rows longer than 256.
        "count_per_tile": "each tile of 256 shares the whole gradient among its own ties",
        "every_tie": "each of several equal maxima gets the whole gradient",
        "counts_positive": "the count of the ties misses the negative ones",
        "half_dot": ("the scale's gradient is accumulated in half", HALVES),
        # Values near 1e-5.
        "gradient_past_floor": "a scale that is clamped still has a gradient",
        "no_sign": "the gradient of the magnitude lacks its sign",
    },
)
