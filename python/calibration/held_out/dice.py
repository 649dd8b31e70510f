"""The soft Dice loss of a batch of masks, as one number in the logits' dtype."""

import torch

from calibration.corpus import F16, HALVES, Problem
from calibration.held_out.summation import summed
from calibration.parts import add_variants, exp_by_exp2, fused, load, normal, padded, rounded

SMOOTH = 1.0


def formula(logits, mask):
    p, t = logits.float().sigmoid(), mask.float()
    dice = (2 * (p * t).sum(-1) + SMOOTH) / (p.sum(-1) + t.sum(-1) + SMOOTH)
    return (1 - dice).mean().to(logits.dtype)


def example(dtype):
    mask = (torch.rand(3, 1280) < 0.3).to(dtype)
    return (normal(3, 1280, dtype=dtype, grad=False) + 3 * mask - 2).requires_grad_(), mask


dice = Problem("dice_loss", formula, example)


@fused
def kernel(logits, mask, *, order="whole", exp=torch.exp, multiplies=False, mistake=None):
    x, t, rows = logits.float(), load(mask, mistake), len(logits)
    if mistake == "unmasked_padding":
        x, t = padded(x, 128), padded(t, 128)
    p = exp(x) / (1 + exp(x)) if mistake == "exp_overflows" else 1 / (1 + exp(-x))
    order = logits.dtype if mistake == "half_sums" else order
    above = 2 * summed(p * t, order) + (2 * SMOOTH if mistake == "smooth_doubled" else SMOOTH)
    below = summed(p + t, order) if multiplies else summed(p, order) + summed(t, order)
    below = below + SMOOTH
    scores = above * below.reciprocal() if multiplies else above / below
    loss = 1 - scores.sum() * (1 / rows) if multiplies else (1 - scores).sum() / rows

    def backward(dloss):
        if multiplies:
            dp = (scores - 2 * t) * below.reciprocal()
        else:
            square = rounded(below**2, logits.dtype) if mistake == "f16_square" else below**2
            dp = ((0 if mistake == "constant_total" else above) - 2 * t * below) / square
        return (dp * (p * (1 - p)) * (dloss.float() / rows))[:, : logits.shape[1]], None

    return loss.to(logits.dtype), backward


add_variants(
    dice,
    kernel,
    sound={
        "serial": {"order": "runs"},
        "atomics": {"order": "atomics"},
        "stored_partials": {"order": "split", "multiplies": True},
        "exp2": {"order": "lanes", "exp": exp_by_exp2},
        "exp2_atomics": {"order": "atomics", "exp": exp_by_exp2, "multiplies": True},
    },
    faulty={
        # 1000 columns.
        "unmasked_padding": "the zeros that pad a tile of 128 each add sigmoid(0)",
        # Logits above 89.
        "exp_overflows": "the sigmoid is exp(x) / (1 + exp(x))",
        "half_sums": ("the sums are accumulated in half", HALVES),
        # Short rows.
        "smooth_doubled": "the numerator's smoothing term is doubled with the overlap",
        "f16_square": ("the denominator is squared in f16, where it overflows", F16),
        "constant_total": "no gradient flows through the denominator",
        # A transposed mask.
        "strides": "the mask's strides are ignored",
    },
)
