"""A linear layer fused with label-smoothed cross-entropy, a chunk of rows at a time."""

import torch
import torch.nn.functional as F

from calibration.corpus import F32, Problem
from calibration.parts import (
    add_variants,
    exp_by_exp2,
    fused,
    max_and_sum,
    normal,
    padded,
    product,
    rounded,
    tiles,
    total,
    with_bits,
)

SMOOTHING = 0.1

linear_cross_entropy = Problem(
    "linear_cross_entropy",
    lambda h, w, targets: F.cross_entropy((h @ w.T).float(), targets, label_smoothing=SMOOTHING),
    lambda dtype: (
        normal(16, 24, dtype=dtype),
        normal(128, 24, dtype=dtype, scale=0.3),
        torch.randint(128, (16,)),
    ),
)


@fused
def kernel(
    h, w, targets, *, chunk=8, order="whole", dots="whole", exp=torch.exp, rounds=(), mistake=None
):
    hf, wf, classes = h.float(), w.float(), len(w)
    chunks = tiles(len(h), chunk, 4)
    loss, dh, dw = 0, torch.zeros(h.shape), 0
    for rows in chunks:
        own, at = hf[rows], targets[rows, None]
        share = 1 / (len(chunks) * len(own)) if mistake == "mean_of_means" else 1 / len(h)
        if mistake == "tf32":
            x = with_bits(own, 10) @ with_bits(wf, 10).T
        else:
            x = product(own, wf.T, dots)
        if "logits" in rounds:
            x = rounded(x, h.dtype)
        top, mass = max_and_sum(padded(x, 128) if mistake == "zero_padding" else x, order, exp)
        if mistake == "maximum_of_first_tile":
            top = x[:, :32].amax(-1, keepdim=True)
            mass = total(exp(x - top))
        below = top - x
        spread = classes - 1 if mistake == "other_classes" and classes > 1 else classes
        losses = (1 - SMOOTHING) * below.gather(1, at) + SMOOTHING / spread * total(below)
        loss = loss + (losses + mass.log()).sum() * share
        # The gradients are formed at once, so that the logits need not be kept.
        smoothing = 0 if mistake == "gradient_not_smoothed" else SMOOTHING
        dx = exp(-below) / mass - smoothing / classes
        dx = dx.scatter_add(1, at, torch.full(at.shape, smoothing - 1.0))
        if "gradient" in rounds:
            dx = rounded(dx, h.dtype)
        if mistake == "small_gradients_skipped":
            dx = dx.where(dx.abs() >= 2**-12, 0)
        dh[rows] = product(dx, wf, dots) * share
        dw = (0 if mistake == "dw_overwritten" else dw) + (dx.T @ own) * share

    def backward(dloss):
        return dh * dloss, dw if mistake == "dw_no_upstream" else dw * dloss, None

    return loss, backward


add_variants(
    linear_cross_entropy,
    kernel,
    sound={
        "chunks": {},
        "online": {"order": "online", "dots": "tiles", "chunk": 4},
        "rounded_logits": {"rounds": ("logits",), "exp": exp_by_exp2, "dots": "split"},
        "rounded_operands": {"rounds": ("logits", "gradient"), "order": "lanes"},
    },
    faulty={
        # 37 rows.
        "mean_of_means": "the chunks' means are averaged, though the last chunk is shorter",
        "tf32": ("the logits are computed in TF32", F32),
        # 37 classes.
        "zero_padding": "a tile of 128 classes is padded with 0 for -inf",
        # Large h.
        "maximum_of_first_tile": "the maximum is that of the first 32 classes",
        "other_classes": ("the loss spreads the smoothing over one class too few", F32),
        "gradient_not_smoothed": "the gradient leaves out the smoothing",
        "small_gradients_skipped": ("logits' gradients below 2^-12 are skipped", F32),
        "dw_overwritten": "each chunk overwrites the weight's gradient",
        "dw_no_upstream": "the weight's gradient is not scaled by the upstream one",
    },
)


@linear_cross_entropy.sound
def autograd(h, w, targets):
    logs = (h.float() @ w.float().T).log_softmax(-1)
    picked = logs.gather(1, targets[:, None])[:, 0]
    return -((1 - SMOOTHING) * picked + SMOOTHING * logs.mean(-1)).mean()
