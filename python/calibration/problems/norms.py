"""RMSNorm, RMSNorm after a residual, and LayerNorm."""

import torch
import torch.nn.functional as F

from calibration.corpus import F16, HALVES, Problem
from calibration.parts import (
    add_variants,
    fused,
    load,
    moments,
    normal,
    padded,
    rounded,
    store,
    total,
)

EPS = 1e-5

rms_norm = Problem(
    "rms_norm",
    lambda x, w: F.rms_norm(x, w.shape, w, EPS),
    lambda dtype: (normal(24, 128, dtype=dtype), normal(128, dtype=dtype, mean=1, scale=0.2)),
)


@fused
def rms_kernel(x, w, *, order="whole", form="rsqrt", mistake=None):
    xf, wf, n = load(x, mistake), w.float(), x.shape[-1]
    squares = (x * x).float() if mistake == "half_squares" else xf * xf
    if mistake == "one_block":
        squares = squares[:, :1024]
    mean = total(squares, order) / (n - 1 if mistake == "n_minus_1" else n)
    root = mean.sqrt() + EPS if mistake == "eps_outside" else (mean + EPS).sqrt()
    r = torch.rsqrt(mean + EPS) if form == "rsqrt" and mistake != "eps_outside" else 1 / root
    unit = xf / root if form == "divide" else xf * r
    y = xf * (r * wf) if form == "folded" else unit * wf

    def backward(dy):
        g = dy.float() * wf
        along = total((dy.float() if mistake == "weight_dropped" else g) * unit, order) / n
        dw = total(dy.float() * unit, x.dtype if mistake == "half_dw" else order, 0)
        return r * (g - unit * along), dw[0]

    return store(y, x.dtype, mistake), backward


add_variants(
    rms_norm,
    rms_kernel,
    sound={
        "rsqrt": {},
        "divide": {"form": "divide", "order": "blocks"},
        "reciprocal": {"form": "reciprocal", "order": "serial"},
        "folded_scale": {"form": "folded"},
        "lanes": {"order": "lanes"},
    },
    faulty={
        "eps_outside": "eps is added outside the root",
        "n_minus_1": "the mean square divides by n - 1",
        "half_squares": ("the squares are formed in f16, where they overflow", F16),
        "one_block": "only the first 1024 columns are summed",
        "weight_dropped": "the projection in the gradient leaves out the weight",
        "half_dw": ("the weight's gradient is accumulated in half", HALVES),
        "truncates": ("the cast of the result truncates", HALVES),
        "strides": "the input's strides are ignored",
    },
)


def add_rms_formula(x, residual, w):
    h = x + residual
    wide = h.float()
    return w * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype), h


add_rms_norm = Problem(
    "add_rms_norm",
    add_rms_formula,
    lambda dtype: (
        normal(10, 192, dtype=dtype),
        normal(10, 192, dtype=dtype),
        normal(192, dtype=dtype, mean=1, scale=0.2),
    ),
)


@fused
def add_rms_kernel(x, residual, w, *, order="whole", rounds=(), mistake=None):
    h, wf, n = x.float() + load(residual, mistake), w.float(), x.shape[-1]
    stored = h.to(x.dtype)
    if mistake == "overwrites":
        residual.data.copy_(stored)
    if "sum" in rounds:
        h = stored.float()
    count = n + -n % 64 if mistake == "padded_count" else n
    eps = 1e-5 if mistake == "other_eps" else 1e-6
    r = torch.rsqrt(total(h * h, order) / count + eps)
    unit = rounded(h * r, x.dtype) if "unit" in rounds else h * r

    def backward(dy, dh):
        g = dy.float() * wf
        again = (stored.float() if "saved" in rounds else h) * r
        dx = r * (g - again * total(g * again, order) / n)
        if mistake != "residual_gradient":
            dx = dx + dh.float()
        terms = dy.float() * unit
        return dx, dx.clone(), total(terms[:-1] if mistake == "last_row" else terms, order, 0)[0]

    return ((unit * wf).to(x.dtype), h if mistake == "wide_sum" else stored), backward


add_variants(
    add_rms_norm,
    add_rms_kernel,
    sound={
        "all_in_f32": {},
        "rounded_sum": {"rounds": ("sum",), "order": "blocks"},
        "rounded_as_written": {"rounds": ("sum", "unit")},
        "backward_from_stored_sum": {"rounds": ("saved",), "order": "serial"},
        "lanes": {"order": "lanes"},
    },
    faulty={
        "overwrites": "the sum is written over the residual",
        "padded_count": "the mean divides by the length padded to 64",
        "other_eps": "eps is 1e-5 for 1e-6",
        "residual_gradient": "the gradient that arrives at the sum is dropped",
        "last_row": "the weight's gradient misses the last row",
        "wide_sum": ("the sum is returned in f32", HALVES),
        "strides": "the residual's strides are ignored",
    },
)

layer_norm = Problem(
    "layer_norm",
    lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPS),
    lambda dtype: (
        normal(32, 96, dtype=dtype),
        normal(96, dtype=dtype, mean=1, scale=0.2),
        normal(96, dtype=dtype, scale=0.2),
    ),
)


@fused
def layer_kernel(x, w, b, *, statistics="whole", order="whole", divides=False, mistake=None):
    xf, wf, n = x.float(), w.float(), x.shape[-1]
    mean, squares = moments(xf, statistics)
    if mistake == "one_pass":
        squares = (total(xf * xf) - n * mean * mean).clamp_min(0)
    if mistake == "unmasked_padding":
        squares = total((padded(xf, 32) - mean) ** 2)
    if mistake == "half_mean":
        mean = rounded(mean, x.dtype)
    variance = squares / (n - 1 if mistake == "unbiased" else n)
    r = torch.rsqrt(variance.clamp_min(EPS) if mistake == "eps_as_floor" else variance + EPS)
    unit = (xf - mean) / (variance + EPS).sqrt() if divides else (xf - mean) * r

    def backward(dy):
        dy = load(dy, mistake)
        g = dy * wf
        level = 0 if mistake == "mean_term" else total(g, order) / n
        dx = r * (g - level - unit * (total(g * unit, order) / n))
        db = total(dy, x.dtype if mistake == "half_db" else order, 0)
        return dx, total(dy * unit, order, 0)[0], db[0]

    return (unit * wf + b.float()).to(x.dtype), backward


add_variants(
    layer_norm,
    layer_kernel,
    sound={
        "two_pass": {},
        "welford": {"statistics": "welford", "order": "blocks"},
        "corrected_mean": {"statistics": "corrected"},
        "lanes": {"statistics": "lanes", "order": "lanes"},
        "divide": {"statistics": "serial", "order": "serial", "divides": True},
    },
    faulty={
        "one_pass": "the variance is the mean square less the squared mean",
        "unmasked_padding": "the zeros that pad a tile of 32 count in the variance",
        "half_mean": ("the mean is rounded to half before it is subtracted", HALVES),
        "unbiased": "the variance divides by n - 1",
        "eps_as_floor": "eps is the variance's floor, and is not added",
        "mean_term": "the gradient lacks the term of the mean",
        "half_db": ("the bias's gradient is accumulated in half", HALVES),
        "strides": "the upstream gradient's strides are ignored",
    },
)
