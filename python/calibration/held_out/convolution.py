"""A causal, depthwise convolution of four taps."""

import torch
import torch.nn.functional as F

from calibration.corpus import F16, F32, HALVES, Problem
from calibration.parts import add_variants, fused, normal, rounded, store, tiles, total

TAPS = 4
HALO = TAPS - 1

convolution = Problem(
    "causal_conv1d",
    lambda x, w, b: F.conv1d(x, w[:, None], b, padding=HALO, groups=len(w))[..., : x.shape[-1]],
    lambda dtype: (
        normal(2, 10, 128, dtype=dtype),
        normal(10, TAPS, dtype=dtype, scale=0.5),
        normal(10, dtype=dtype, scale=0.3),
    ),
    shapes=("b c l", "c 4", "c"),
)


def filtered(x, w, start, form):
    """`x` begins with its halo."""
    n = x.shape[-1] - HALO
    if form == "windows":
        return (x.unfold(-1, TAPS, 1) * w[:, None]).sum(-1) + start
    if form == "tiles":
        pieces = [x[..., tile.start : tile.stop + HALO] for tile in tiles(n, 48)]
        return torch.cat([filtered(piece, w, start, "newest_first") for piece in pieces], -1)
    terms = [x[..., tap : tap + n] * w[:, tap, None] for tap in range(TAPS)]
    if form == "tree":
        return (terms[0] + terms[1]) + (terms[2] + terms[3]) + start
    return sum(reversed(terms) if form == "newest_first" else terms, start)


@fused
def kernel(x, w, b, *, form="oldest_first", order="whole", mistake=None):
    xf, wf, n = x.float(), w.float(), x.shape[-1]
    wide = F.pad(xf, (HALO, 0))
    if mistake == "reads_previous_row":
        wide = F.pad(xf.flatten(), (HALO, 0)).unfold(0, n + HALO, n).reshape(wide.shape)
    if mistake == "bf16_weights":
        wf = rounded(wf, torch.bfloat16)
    y = filtered(wide, wf, b.float()[:, None], form)
    if mistake == "no_halo":
        pieces = [F.pad(piece, (HALO, 0)) for piece in xf.split(256, -1)]
        y = torch.cat([filtered(piece, wf, b.float()[:, None], form) for piece in pieces], -1)

    def backward(dy):
        dy = dy.float()
        taps = wf if mistake == "backward_not_flipped" else wf.flip(-1)
        dx = filtered(F.pad(dy, (0, HALO)), taps, 0, form)
        terms = wide.unfold(-1, n, 1) * dy[:, :, None]
        if mistake == "dw_one_block":
            terms = terms[..., :512]
        dw = total(terms, x.dtype if mistake == "half_dw" else order).sum(0)
        db = total(dy[:2] if mistake == "db_two_samples" else dy, order).sum(0)
        return dx, dw[..., 0], db[:, 0]

    return store(y, x.dtype, mistake), backward


add_variants(
    convolution,
    kernel,
    sound={
        "oldest_first": {},
        "tiles": {"form": "tiles", "order": "serial"},
        "tree": {"form": "tree", "order": "lanes"},
        "windows": {"form": "windows", "order": "blocks"},
    },
    faulty={
        "reads_previous_row": "the left edge has no mask, and reads the end of the row before",
        "bf16_weights": ("the weights are rounded to bf16", F32 + F16),
        # A length over 256.
        "no_halo": "each block of 256 starts from zeros",
        "backward_not_flipped": "the input's gradient uses the taps in their forward order",
        # A length over 512.
        "dw_one_block": "the weight's gradient sums only the first 512 positions",
        "half_dw": ("the weight's gradient is accumulated in half", HALVES),
        # A batch of 3.
        "db_two_samples": "the bias's gradient has the example's batch size built in",
        # The example, as a bias of half an ulp.
        "truncates": ("the cast of the result truncates", HALVES),
    },
)


@convolution.sound
def autograd(x, w, b):
    wide = F.pad(x.float(), (HALO, 0))
    return filtered(wide, w.float(), b.float()[:, None], "newest_first").to(x.dtype)
