"""The Jensen-Shannon divergence of each row of two sets of logits."""

import torch

from calibration.corpus import HALVES, Problem
from calibration.parts import (
    LN_2,
    add_variants,
    exp_by_exp2,
    fused,
    max_and_sum,
    normal,
    rounded,
    total,
    whole_tiles,
)


def formula(a, b):
    log_p, log_q = a.float().log_softmax(-1), b.float().log_softmax(-1)
    log_m = torch.logaddexp(log_p, log_q) - LN_2
    return 0.5 * (log_p.exp() * (log_p - log_m) + log_q.exp() * (log_q - log_m)).sum(-1)


divergence = Problem(
    "jensen_shannon",
    formula,
    lambda dtype: (normal(5, 256, dtype=dtype), normal(5, 256, dtype=dtype)),
)


@fused
def kernel(a, b, *, order="whole", exp=torch.exp, form="logaddexp", mistake=None):
    sums = "serial" if order == "online" else order

    def distribution(logits):
        x = logits.float()
        top, mass = max_and_sum(x, order, exp)
        if mistake == "maximum_from_0":
            top = top.clamp_min(0)
            mass = total(exp(x - top))
        p = exp(x - top) / mass
        return rounded(p, a.dtype) if mistake == "half_probabilities" else p, x - top - mass.log()

    (p, log_p), (q, log_q) = distribution(a), distribution(b)
    gap, ln_2 = log_p - log_q, 0.693 if mistake == "short_constant" else LN_2
    tail = exp(-gap.abs()).log1p()
    if mistake == "mixture_of_logs":
        log_m = (log_p + log_q) / 2
    else:
        log_m = torch.maximum(log_p, log_q) + tail - ln_2
    if mistake == "log_of_quotient":
        ratios = (2 * p / (p + q)).log(), (2 * q / (p + q)).log()
    elif form == "softplus":
        ratios = ln_2 + gap.clamp_max(0) - tail, ln_2 - gap.clamp_min(0) - tail
    else:
        ratios = log_p - log_m, log_q - log_m
    terms = p * ratios[0], q * ratios[1]
    kls = [total(whole_tiles(t, 64) if mistake == "last_tile" else t, sums) for t in terms]

    def backward(dy):
        half = dy[:, None] / 2
        if mistake == "no_projection":
            return half * terms[0], half * terms[1]
        return half * p * (ratios[0] - kls[0]), half * q * (ratios[1] - kls[1])

    return (kls[0] + kls[1])[:, 0] / 2, backward


add_variants(
    divergence,
    kernel,
    sound={
        "two_pass": {},
        "online": {"order": "online"},
        "exp2": {"exp": exp_by_exp2, "order": "blocks"},
        "softplus": {"form": "softplus", "order": "lanes"},
    },
    faulty={
        # Logits near -1000.
        "maximum_from_0": "the maximum starts at 0",
        "half_probabilities": ("the probabilities are stored in half", HALVES),
        "short_constant": "ln 2 is 0.693",
        # Large logits.
        "log_of_quotient": "it takes the logs of quotients of probabilities, which underflow",
        "mixture_of_logs": "the mixture averages the logs",
        # 37 columns.
        "last_tile": "a last, partial tile of 64 is dropped",
        "no_projection": "the gradient lacks the term of softmax's denominator",
    },
)


@divergence.sound
def autograd(a, b):
    logs = torch.stack([a, b]).float().log_softmax(-1)
    ratios = logs.log_softmax(0) + LN_2
    return (logs.exp() * ratios).sum(-1).mean(0)
