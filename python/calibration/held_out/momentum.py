"""Steps in place, with the momentum in f32: Lion, and Nesterov's SGD with a clipped gradient."""

import torch

from calibration.corpus import F16, HALVES, Problem
from calibration.parts import add_variants, load, normal, rounded, store, total

RATE, BETA_1, BETA_2, DECAY, MAX_NORM = 1e-2, 0.9, 0.99, 2.0, 10.0


def example(dtype):
    p, g = (normal(20, 128, dtype=dtype, scale=scale, grad=False) for scale in (0.05, 1))
    return p, g, 0.3 * torch.randn(20, 128)


def lion_formula(p, g, m):
    g = g.float()
    direction = torch.sign(BETA_1 * m + (1 - BETA_1) * g)
    p.copy_(p.float() * (1 - RATE * DECAY) - RATE * direction)
    m.mul_(BETA_2).add_(g, alpha=1 - BETA_2)


lion = Problem("lion", lion_formula, example)


def lion_kernel(p, g, m, *, lerps=False, compares=False, joint_decay=False, mistake=None):
    pf, gf = p.float(), g.float()

    def mixed(old, beta):
        return old + (1 - beta) * (gf - old) if lerps else beta * old + (1 - beta) * gf

    new = mixed(m, BETA_1 if mistake == "one_beta" else BETA_2)
    mix = mixed(new if mistake == "momentum_first" else m, BETA_1)
    if mistake == "sign_of_0":
        direction = torch.where(mix >= 0, 1.0, -1.0)
    elif mistake == "smooth_sign":
        direction = mix / (mix.abs() + 1e-8)
    else:
        direction = (mix > 0).float() - (mix < 0).float() if compares else mix.sign()
    if mistake == "decay_after_step":
        pf = (pf - RATE * direction) * (1 - RATE * DECAY)
    elif joint_decay:
        pf = pf - RATE * (direction + DECAY * pf)
    else:
        pf = pf * (1 - RATE * DECAY) - RATE * direction
    rows = slice(1024 if mistake == "grid_limit" else None)
    p[rows] = pf[rows].to(p.dtype)
    m[rows] = (rounded(new, p.dtype) if mistake == "half_momentum" else new)[rows]


add_variants(
    lion,
    lion_kernel,
    sound={
        "plain": {},
        "lerp": {"lerps": True},
        "comparisons": {"compares": True, "joint_decay": True},
        "lerp_joint_decay": {"lerps": True, "joint_decay": True},
    },
    faulty={
        "one_beta": "the momentum is updated with the first beta",
        "momentum_first": "the direction comes from the updated momentum",
        # A gradient and a momentum of 0.
        "sign_of_0": "the sign of 0 is 1",
        # A gradient and a momentum near 1e-7.
        "smooth_sign": "the sign is x / (|x| + 1e-8)",
        # A small parameter.
        "decay_after_step": "the decay also shrinks the step",
        # More than 1024 rows.
        "grid_limit": "the grid is capped at 1024 rows, with no loop over the rest",
        "half_momentum": ("the momentum passes through the parameter's dtype", HALVES),
    },
)


def sgd_formula(p, g, m):
    norm = torch.linalg.vector_norm(g, dtype=torch.float32)
    g = g.float() * (MAX_NORM / (norm + 1e-6)).clamp(max=1)
    m.mul_(BETA_1).add_(g)
    p.copy_(p.float() - RATE * (g + BETA_1 * m))
    return norm


sgd = Problem("clipped_sgd", sgd_formula, example)


def sgd_kernel(p, g, m, *, order="whole", by_rows=False, form="plain", mistake=None):
    gf = load(g, mistake)
    squares = rounded(gf * gf, torch.float16) if mistake == "f16_squares" else gf * gf
    norm = total(total(squares, order)[:, 0] if by_rows else squares.flatten(), order)[0].sqrt()
    if form == "divide":
        gf = gf / ((norm + 1e-6) / MAX_NORM).clamp_min(1)
    else:
        gf = gf * (MAX_NORM / (norm + 1e-6)).clamp(max=1e30 if mistake == "always_scales" else 1)
    if mistake == "overwrites":
        g.copy_(gf)
    new = BETA_1 * m + gf * (1 - BETA_1 if mistake == "dampened" else 1)
    if form == "expanded":
        step = RATE * (1 + BETA_1) * gf + RATE * BETA_1**2 * m
    else:
        step = RATE * (gf + BETA_1 * (m if mistake == "old_momentum" else new))
    p.copy_(store(p.float() - step, p.dtype, mistake))
    m.copy_(new)
    return norm


add_variants(
    sgd,
    sgd_kernel,
    sound={
        "plain": {},
        "divide": {"form": "divide", "order": "blocks"},
        "expanded": {"form": "expanded", "order": "serial"},
        "lanes": {"order": "lanes"},
        "by_rows": {"by_rows": True},
    },
    faulty={
        # A large gradient.
        "f16_squares": ("the squares are formed in f16, where they overflow", F16),
        # A small gradient.
        "always_scales": "a gradient below the limit is scaled up to it",
        "overwrites": "the clipped gradient is written over the gradient",
        "dampened": "the momentum is a moving average",
        "old_momentum": "the step looks ahead with the old momentum",
        # The example, as a bias of half an ulp.
        "truncates": ("the cast of the parameter truncates", HALVES),
        # A transposed gradient.
        "strides": "the gradient's strides are ignored",
    },
)
