"""The backward pass of LayerNorm, which is handed the mean and 1 / std of the rows of `x`.

The labels hold where those are the statistics of `x`. Two sound kernels rely on that.
"""

import torch

from calibration.corpus import HALVES, Problem
from calibration.held_out.summation import summed
from calibration.parts import add_variants, load, moments, normal, rounded

EPS = 1e-5


def formula(dy, x, w, mean, rstd):
    unit = (x.float() - mean[:, None]) * rstd[:, None]
    g = dy.float() * w.float()
    dx = (g - g.mean(-1, keepdim=True) - unit * (g * unit).mean(-1, keepdim=True)) * rstd[:, None]
    return dx.to(x.dtype), (dy.float() * unit).sum(0).to(w.dtype), dy.float().sum(0).to(w.dtype)


def example(dtype):
    dy, x = (normal(24, 128, dtype=dtype, mean=mean, grad=False) for mean in (0, 0.5))
    w = normal(128, dtype=dtype, mean=1, scale=0.2, grad=False)
    variance, mean = torch.var_mean(x.float(), -1, correction=0)
    return dy, x, w, mean, (variance + EPS).rsqrt()


layer_norm_backward = Problem("layer_norm_backward", formula, example)


def kernel(dy, x, w, mean, rstd, *, order="whole", form="direct", mistake=None):
    dyf, xf, n = load(dy, mistake), x.float(), x.shape[-1]
    mean, rstd = mean[:, None], rstd[:, None]
    if form == "recomputes":
        mean, squares = moments(xf, "corrected")
        rstd = (squares / n + EPS).rsqrt()
    if mistake == "half_statistics":
        mean, rstd = rounded(mean, x.dtype), rounded(rstd, x.dtype)
    if mistake == "eps_twice":
        rstd = (rstd**-2 + EPS).rsqrt()
    unit, g = (xf - mean) * rstd, dyf * w.float()
    count = {"n_minus_1": max(n - 1, 1), "block_size": 1 << (n - 1).bit_length()}.get(mistake, n)
    shift = summed(g, order) / count
    if form == "centres_first":
        # The same, since `unit` sums to 0.
        along = summed((g - shift) * unit, order) * (1 / n)
    else:
        along = summed(g * unit, order) / count
    if form == "folded":
        dx = g * rstd - ((xf - mean) * (along * rstd * rstd) + shift * rstd)
    else:
        dx = (g - shift - unit * along) * rstd
    rows = slice(64 if mistake == "one_row_each" else None)
    order = x.dtype if mistake == "half_atomics" else order
    dw, db = (summed(terms[rows], order, 0)[0].to(w.dtype) for terms in (dyf * unit, dyf))
    return dx.to(x.dtype), dw, db


add_variants(
    layer_norm_backward,
    kernel,
    sound={
        "serial": {"order": "runs"},
        "atomics": {"order": "atomics"},
        "folded": {"form": "folded", "order": "split"},
        "centres_first": {"form": "centres_first", "order": "lanes"},
        "recomputes": {"form": "recomputes"},
    },
    faulty={
        # An offset.
        "half_statistics": ("the statistics are loaded in half", HALVES),
        # Small values.
        "eps_twice": "eps is added again to the variance",
        # Short rows.
        "n_minus_1": "the means divide by n - 1",
        # 100 columns.
        "block_size": "the means divide by the next power of 2",
        # More than 64 rows.
        "one_row_each": "each of 64 programs adds only its first row to the parameters' gradients",
        "half_atomics": ("the parameters' gradients are accumulated in half", HALVES),
        # A transposed dy.
        "strides": "the upstream gradient's strides are ignored",
    },
)
