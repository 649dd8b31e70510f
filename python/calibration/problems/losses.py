"""Cross-entropy with ignored targets, binary cross-entropy, and distillation. Each is a scalar."""

import torch
import torch.nn.functional as F

from calibration.corpus import F16, HALVES, Problem
from calibration.parts import (
    add_variants,
    exp_by_exp2,
    fused,
    load,
    max_and_sum,
    normal,
    padded,
    rounded,
    total,
    whole_tiles,
)

IGNORED = -100
TEMPERATURE = 2.0


def cross_entropy_example(dtype):
    targets = torch.randint(320, (14,))
    targets[3::5] = IGNORED
    return normal(14, 320, dtype=dtype, scale=2), targets


cross_entropy = Problem(
    "cross_entropy",
    lambda logits, targets: F.cross_entropy(logits.float(), targets),
    cross_entropy_example,
)


@fused
def cross_entropy_kernel(
    logits, targets, *, order="whole", exp=torch.exp, saves="statistics", mistake=None
):
    x, is_kept = logits.float(), (targets != IGNORED)[:, None]
    at = targets.clamp_min(0)[:, None]
    top, mass = max_and_sum(padded(x, 64) if mistake == "zero_padding" else x, order, exp)
    if mistake == "no_maximum":
        top, mass = 0, total(x.exp())
    losses = (
        (top + mass.log()) - x.gather(1, at)
        if saves == "logsumexp"
        else mass.log() - (x.gather(1, at) - top)
    )
    if mistake == "eps_in_log":
        losses = -torch.log(exp(-losses) + 1e-9)
    if mistake == "half_losses":
        losses = rounded(losses, logits.dtype)
    count = len(targets) if mistake == "counts_ignored" else is_kept.sum()

    def backward(dloss):
        p = exp(x - (top + mass.log())) if saves == "logsumexp" else exp(x - top) / mass
        p = p.scatter_add(1, at, torch.full(at.shape, -1.0))
        if mistake != "ignored_gradient":
            p = p.where(is_kept, 0)
        if mistake == "overwrites":
            logits.data.copy_(p)
        return p * ((1 if mistake == "no_upstream" else dloss) / count), None

    return total(losses.where(is_kept, 0)[:, 0], "serial" if order == "online" else order)[
        0
    ] / count, backward


add_variants(
    cross_entropy,
    cross_entropy_kernel,
    sound={
        "two_pass": {},
        "online": {"order": "online"},
        "exp2": {"exp": exp_by_exp2, "order": "blocks"},
        "lanes": {"order": "lanes"},
        "saved_logsumexp": {"saves": "logsumexp", "order": "online"},
    },
    faulty={
        "zero_padding": "a tile of 64 is padded with 0 for -inf",
        "no_maximum": "no maximum is subtracted",
        "eps_in_log": "1e-9 is added to the probability before its log",
        "half_losses": ("each row's loss is stored in half, though the result is f32", HALVES),
        "counts_ignored": "the mean counts the ignored rows",
        "ignored_gradient": "ignored rows get a gradient",
        "overwrites": "the gradient is written over the logits",
        "no_upstream": "the upstream gradient is taken to be 1",
    },
)

binary = Problem(
    "binary_cross_entropy",
    lambda x, targets: F.binary_cross_entropy_with_logits(x, targets),
    lambda dtype: (normal(8, 256, dtype=dtype), (torch.rand(8, 256) < 0.3).to(dtype)),
)


@fused
def binary_kernel(x, targets, *, order="whole", form="by_sign", mistake=None):
    xf, t, n = x.float(), load(targets, mistake), x.numel()
    p = torch.sigmoid(xf)
    tail = (exp_by_exp2 if form == "exp2" else torch.exp)(-xf.abs()).log1p()
    if mistake == "clamped_probability":
        safe = p.clamp(1e-7, 1 - 1e-7)
        losses = -(t * safe.log() + (1 - t) * (-safe).log1p())
    elif mistake == "exp_overflows":
        losses = (1 - t) * xf + torch.exp(-xf).log1p()
    elif form == "two_sided":
        losses = t * ((-xf).clamp_min(0) + tail) + (1 - t) * (xf.clamp_min(0) + tail)
    else:
        losses = xf.clamp_min(0) - xf * t + tail
    losses = whole_tiles(losses.flatten(), 128) if mistake == "last_tile" else losses.flatten()
    if form == "scaled_terms":
        loss = total(losses * (1 / n), order)
    else:
        loss = total(losses, order)
        loss = (rounded(loss, x.dtype) if mistake == "half_total" else loss) / n

    def backward(dloss):
        error = (1 - t) * p - t * torch.sigmoid(-xf) if form == "two_sided" else p - t
        count = {"row_count": len(x), "n_minus_1": max(n - 1, 1)}.get(mistake, n)
        return error * (dloss.float() / count), None

    return loss[0].to(x.dtype), backward


add_variants(
    binary,
    binary_kernel,
    sound={
        "by_sign": {},
        "two_sided": {"form": "two_sided", "order": "blocks"},
        "exp2": {"form": "exp2", "order": "serial"},
        "scaled_terms": {"form": "scaled_terms"},
        "lanes": {"order": "lanes"},
    },
    faulty={
        "clamped_probability": "it takes the logs of a sigmoid clamped at 1e-7",
        "exp_overflows": "exp(-x) overflows for a very negative logit",
        "last_tile": "a last, partial tile of 128 is dropped",
        "half_total": ("the total is stored in f16 before it is divided, and overflows", F16),
        "row_count": "the gradient divides by the number of rows",
        "n_minus_1": "the gradient divides by n - 1",
        "strides": "the targets' strides are ignored",
    },
)


def distillation_formula(student, teacher):
    log_q, log_p = (F.log_softmax(x.float() / TEMPERATURE, -1) for x in (student, teacher))
    return F.kl_div(log_q, log_p, reduction="batchmean", log_target=True) * TEMPERATURE**2


distillation = Problem(
    "distillation",
    distillation_formula,
    lambda dtype: (
        normal(6, 400, dtype=dtype, scale=2),
        normal(6, 400, dtype=dtype, scale=2, grad=False),
    ),
)


@fused
def distillation_kernel(
    student, teacher, *, order="whole", exp=torch.exp, divides=False, mistake=None
):
    def distribution(logits):
        x = logits.float() / TEMPERATURE
        top, mass = max_and_sum(x[:, :2048] if mistake == "one_block" else x, order, exp)
        logs = x - top - mass.log()
        if mistake == "half_logs":
            logs = rounded(logs, logits.dtype)
        return exp(x - top) / mass if divides else exp(logs), logs

    (q, log_q), (p, log_p), rows = distribution(student), distribution(teacher), len(student)
    if mistake == "log_of_quotient":
        terms = p * torch.log(p / q)
    elif mistake == "reversed":
        terms = q * (log_q - log_p)
    else:
        terms = p * (log_p - (log_q.clamp_min(-30) if mistake == "clamped" else log_q))
    loss = total(terms, "serial" if order == "online" else order).sum() * (TEMPERATURE**2 / rows)

    def backward(dloss):
        factor = TEMPERATURE**2 if mistake == "temperature" else TEMPERATURE
        return (q - p) * (dloss * factor / rows), None

    return loss, backward


add_variants(
    distillation,
    distillation_kernel,
    sound={
        "two_pass": {},
        "online": {"order": "online"},
        "exp2": {"exp": exp_by_exp2, "order": "blocks"},
        "divide": {"divides": True, "order": "serial"},
        "lanes": {"order": "lanes"},
    },
    faulty={
        "one_block": "the denominators sum only the first 2048 columns",
        "half_logs": ("the log-probabilities are stored in half", HALVES),
        "log_of_quotient": "it takes the log of a quotient of probabilities, which underflow",
        "reversed": "the loss has the two distributions swapped",
        "clamped": "the student's log-probabilities are clamped at -30",
        "temperature": "the gradient lacks the inner derivative, 1 / temperature",
    },
)
