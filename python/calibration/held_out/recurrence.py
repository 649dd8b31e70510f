"""A gated linear recurrence from a given state: h = a h + (1 - a) x, where a is a sigmoid."""

import torch

from calibration.corpus import HALVES, Problem
from calibration.parts import add_variants, fused, normal, rounded, store


def formula(gates, x, state):
    a, wide, h, states = gates.float().sigmoid(), x.float(), state.float(), []
    for a_t, x_t in zip(a.unbind(), wide.unbind(), strict=True):
        h = a_t * h + (1 - a_t) * x_t
        states.append(h)
    return torch.stack(states).to(x.dtype)


recurrence = Problem(
    "gated_recurrence",
    formula,
    lambda dtype: (
        normal(16, 96, dtype=dtype, mean=2),
        normal(16, 96, dtype=dtype),
        normal(96, dtype=dtype),
    ),
    # The formula is a Python loop over time, so that stays short.
    shapes=("16 d", "16 d", "d"),
)


def scan(a, u, h, form):
    """The states of h = a h + u. If `form` is a dtype, the state is held in that."""
    if form == "doubling":
        step = 1
        while step < len(a):
            u = torch.cat([u[:step], u[step:] + a[step:] * u[:-step]])
            a = torch.cat([a[:step], a[step:] * a[:-step]])
            step *= 2
        return a * h + u
    if form == "divides":
        decay = a.cumprod(0)
        return decay * (h + (u / decay).cumsum(0))
    states = []
    if form in ("chunks", "no_carry"):
        for a_t, u_t in zip(a.split(6), u.split(6), strict=True):
            states.append(scan(a_t, u_t, h, "doubling"))
            h = 0 if form == "no_carry" else states[-1][-1]
        return torch.cat(states)
    for a_t, u_t in zip(a, u, strict=True):
        h = a_t * h + u_t
        h = rounded(h, form) if isinstance(form, torch.dtype) else h
        states.append(h)
    return torch.stack(states)


@fused
def kernel(gates, x, state, *, form="serial", mirrors=False, mistake=None):
    g, xf, first = gates.float(), x.float(), state.float()
    a = g.exp() / (1 + g.exp()) if mistake == "exp_overflows" else g.sigmoid()
    if mistake == "half_gates":
        a = rounded(a, x.dtype)
    if mistake == "clamped_gates":
        a = a.clamp(1e-4, 1 - 1e-4)
    rest = (-g).sigmoid() if mirrors else 1 - a
    forward = {"half_state": x.dtype, "divides": "divides"}.get(mistake, form)
    h = scan(a, rest * xf, 0 if mistake == "starts_at_0" else first, forward)

    def backward(dy):
        later = torch.cat([a[1:], torch.zeros_like(a[:1])])
        reverse = "no_carry" if mistake == "backward_no_carry" else form
        dh = scan(later.flip(0), dy.float().flip(0), 0, reverse).flip(0)
        before = h if mistake == "state_off_by_1" else torch.cat([first[None], h[:-1]])
        dstate = dh[0] if mistake == "dstate_not_gated" else dh[0] * a[0]
        return dh * (before - xf) * (a * rest), dh * rest, dstate

    return store(h, x.dtype, mistake), backward


add_variants(
    recurrence,
    kernel,
    sound={
        "serial": {},
        "doubling": {"form": "doubling"},
        "chunks": {"form": "chunks"},
        "mirrored_sigmoid": {"mirrors": True},
    },
    faulty={
        # Large gates.
        "exp_overflows": "the sigmoid is exp(g) / (1 + exp(g))",
        "half_gates": ("the sigmoid is rounded to half before it is taken from 1", HALVES),
        # Large gates, with large x and a small state.
        "clamped_gates": "the sigmoid is kept 1e-4 from 0 and 1",
        # Gates near 7, so that a step is less than the state's last bit.
        "half_state": ("the state is held in half", HALVES),
        # Very negative gates.
        "divides": "it divides by the gates' running product, which underflows",
        "starts_at_0": "the first state is ignored",
        "backward_no_carry": "the backward pass carries nothing between chunks",
        "state_off_by_1": "the gates' gradient uses the state after the step",
        "dstate_not_gated": "the first state's gradient lacks the first gate",
    },
)


@recurrence.sound
def autograd(gates, x, state):
    a = gates.float().sigmoid()
    return scan(a, (1 - a) * x.float(), state.float(), "chunks").to(x.dtype)
