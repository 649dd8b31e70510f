"""The mean, standard deviation and kurtosis of a few long rows, in their dtype."""

import torch

from calibration.corpus import F16, HALVES, Problem
from calibration.held_out.summation import summed
from calibration.parts import add_variants, normal, padded, rounded, store

EPS = 1e-10


def formula(x):
    variance, mean = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
    std = (variance + EPS).sqrt()
    kurtosis = (((x.float() - mean) / std) ** 4).mean(-1)
    return mean[:, 0].to(x.dtype), std[:, 0].to(x.dtype), kurtosis.to(x.dtype)


kurtosis = Problem(
    "kurtosis", formula, lambda dtype: (normal(4, 896, dtype=dtype, mean=0.5, grad=False),)
)


def kernel(x, *, order="whole", multiplies=False, mistake=None):
    xf, n = x.float(), x.shape[-1]

    def average(terms):
        result = summed(terms, x.dtype if mistake == "half_sums" else order)
        return result * (1 / n) if multiplies else result / n

    # The second pass takes out what the first has lost to a large offset.
    mean = average(xf)
    mean = mean + average(xf - mean)
    d = (padded(xf, 128) if mistake == "unmasked_padding" else xf) - mean
    variance = (average(xf * xf) - mean**2).clamp_min(0) if mistake == "one_pass" else average(d**2)
    if mistake == "unbiased":
        variance = variance * (n / max(n - 1, 1))
    std = variance.sqrt() + EPS if mistake == "eps_outside" else (variance + EPS).sqrt()
    if mistake == "f16_powers":
        fourth = average(rounded(d**4, x.dtype)) / std**4
    else:
        z = d * (variance + EPS).rsqrt() if multiplies else d / std
        fourth = average((z * z) ** 2)
    return tuple(store(y[:, 0], x.dtype, mistake) for y in (mean, std, fourth))


add_variants(
    kurtosis,
    kernel,
    sound={
        "serial": {"order": "runs"},
        "atomics": {"order": "atomics"},
        "stored_partials": {"order": "split", "multiplies": True},
        "lanes": {"order": "lanes", "multiplies": True},
        "blocks": {"order": "blocks"},
    },
    faulty={
        "half_sums": ("the sums are accumulated in half", HALVES),
        # 1000 columns.
        "unmasked_padding": "the zeros that pad a tile of 128 count as deviations",
        # A large offset.
        "one_pass": "the variance is the mean square less the squared mean",
        # Short rows.
        "unbiased": "the variance divides by n - 1",
        # Values near 1e-6.
        "eps_outside": "eps is added outside the root",
        # Values above 16.
        "f16_powers": ("the fourth powers are stored in f16, where they overflow", F16),
        "truncates": ("the casts of the results truncate", HALVES),
    },
)
