"""One step of AdamW in place, with its moments in f32."""

import torch

from calibration.corpus import HALVES, Problem
from calibration.parts import add_variants, load, normal, rounded, store, whole_tiles

RATE, BETA_1, BETA_2, EPS, DECAY = 1e-2, 0.9, 0.999, 1e-8, 0.1


def formula(p, g, m, v, step):
    g = g.float()
    m.mul_(BETA_1).add_(g, alpha=1 - BETA_1)
    v.mul_(BETA_2).addcmul_(g, g, value=1 - BETA_2)
    update = (m / (1 - BETA_1**step)) / ((v / (1 - BETA_2**step)).sqrt() + EPS)
    p.copy_(p.float() * (1 - RATE * DECAY) - RATE * update)


def example(dtype):
    p, g = (normal(16, 128, dtype=dtype, scale=scale, grad=False) for scale in (0.05, 1))
    return p, g, 0.2 * torch.randn(16, 128), 1e-3 * (1 + torch.randn(16, 128) ** 2), 3


adamw = Problem("adamw", formula, example)


def kernel(p, g, m, v, step, *, form="plain", mistake=None):
    pf, gf = p.float(), load(g, mistake)
    if mistake == "coupled_decay":
        gf = gf + DECAY * pf
    square = rounded(gf * gf, g.dtype) if mistake == "half_square" else gf * gf
    if form == "lerp":
        first, second = m + (1 - BETA_1) * (gf - m), v + (1 - BETA_2) * (square - v)
    else:
        first, second = BETA_1 * m + (1 - BETA_1) * gf, BETA_2 * v + (1 - BETA_2) * square
    step += mistake == "step_off_by_1"
    c1, c2 = 1 - BETA_1**step, 1 - BETA_2**step
    if mistake == "eps_inside":
        update = (first / c1) * torch.rsqrt(second / c2 + EPS)
    elif mistake == "eps_uncorrected":
        update = (c2**0.5 / c1) * first / (second.sqrt() + EPS)
    elif form == "folded":
        update = (c2**0.5 / c1) * first / (second.sqrt() + EPS * c2**0.5)
    elif form == "reciprocal":
        update = (first * (1 / c1)) * (second.sqrt() * c2**-0.5 + EPS).reciprocal()
    else:
        update = (first / c1) / ((second / c2).sqrt() + EPS)
    decay = 0 if mistake == "coupled_decay" else DECAY
    new = (
        pf - RATE * (update + decay * pf)
        if form == "joint_decay"
        else pf * (1 - RATE * decay) - RATE * update
    )
    for old, value in ((p, store(new, p.dtype, mistake)), (m, first), (v, second)):
        if mistake == "last_tile":
            whole_tiles(old, 64).copy_(whole_tiles(value, 64))
        elif not (mistake == "moment_not_stored" and old is v):
            old.copy_(value)


add_variants(
    adamw,
    kernel,
    sound={
        form: {"form": form} for form in ("plain", "lerp", "folded", "reciprocal", "joint_decay")
    },
    faulty={
        "coupled_decay": "the decay is added to the gradient",
        "half_square": ("the gradient is squared in half", HALVES),
        "step_off_by_1": "the corrections are those of the next step",
        "eps_inside": "eps is added under the root",
        "eps_uncorrected": "eps is added before the second moment is corrected",
        "last_tile": "a last, partial tile of 64 is not updated",
        "moment_not_stored": "the second moment is not written back",
        "truncates": ("the cast of the parameter truncates", HALVES),
        "strides": "the gradient's strides are ignored",
    },
)
