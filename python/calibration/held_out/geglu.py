"""GEGLU with the exact GELU, whose normal distribution function is computed in several ways."""

import math

import torch
import torch.nn.functional as F

from calibration.corpus import F16, F32, HALVES, Problem
from calibration.parts import add_variants, exp_by_exp2, fused, normal, rounded

ROOT_HALF = math.sqrt(0.5)
# Hastings's approximations of erfc, with errors of 1.5e-7 and 2.5e-5: p, and the coefficients.
FIVE_TERMS = 0.3275911, (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)
THREE_TERMS = 0.47047, (0.3480242, -0.0958798, 0.7478556)

geglu = Problem(
    "geglu",
    lambda gate, up: F.gelu(gate) * up,
    lambda dtype: (normal(9, 300, dtype=dtype, scale=1.5), normal(9, 300, dtype=dtype)),
)


def by_erf(x):
    return 0.5 * (1 + torch.erf(x * ROOT_HALF))


def by_erfc(x):
    return 0.5 * torch.erfc(-x / math.sqrt(2))


def by_erfcx(x):
    tail = 0.5 * torch.special.erfcx(x.abs() * ROOT_HALF) * torch.exp(-0.5 * x * x)
    return torch.where(x < 0, tail, 1 - tail)


def by_polynomial(x, terms=FIVE_TERMS):
    z, (p, coefficients), series = x.abs() * ROOT_HALF, terms, 0
    t = (1 + p * z).reciprocal()
    for c in reversed(coefficients):
        series = (series + c) * t
    return 0.5 + 0.5 * torch.copysign(1 - series * exp_by_exp2(-z * z), x)


@fused
def kernel(gate, up, *, cdf=by_erf, exp=torch.exp, rounds=False, mistake=None):
    a, b = gate.float(), up.float()
    if mistake == "tanh_form":
        p = torch.sigmoid(math.sqrt(8 / math.pi) * (a + 0.044715 * a**3))
    elif mistake == "three_terms":
        p = by_polynomial(a, THREE_TERMS)
    elif mistake == "short_constant":
        p = 0.5 * (1 + torch.erf(a * 0.7071))
    elif mistake == "half_erf":
        p = 0.5 * (1 + rounded(torch.erf(a * ROOT_HALF), gate.dtype))
    else:
        p = cdf(a.clamp(-3 / ROOT_HALF, 3 / ROOT_HALF) if mistake == "clamped" else a)
    gelu = rounded(a * p, gate.dtype) if rounds else a * p

    def backward(dy):
        density = exp((-1 if mistake == "narrow_density" else -0.5) * a * a)
        density = density * (0.4 if mistake == "density_constant" else 1 / math.sqrt(2 * math.pi))
        return dy.float() * b * (p + a * density), dy.float() * gelu

    return (gelu * b).to(gate.dtype), backward


add_variants(
    geglu,
    kernel,
    sound={
        "erf": {},
        "erfc": {"cdf": by_erfc},
        "erfcx": {"cdf": by_erfcx},
        "polynomial": {"cdf": by_polynomial, "exp": exp_by_exp2},
        "rounded_gelu": {"cdf": by_erfc, "exp": exp_by_exp2, "rounds": True},
    },
    faulty={
        # Gates near -3.
        "tanh_form": "the distribution function is the tanh approximation",
        "three_terms": ("erf is a polynomial that is only good to 2.5e-5", F32),
        "short_constant": ("the root of 1/2 is 0.7071", F32),
        # Gates near -3.
        "half_erf": ("erf is rounded to half before 1 is added", HALVES),
        # Very negative gates.
        "clamped": "erf's argument is clamped to 3, so the negative tail never reaches 0",
        "narrow_density": "the density's exponent lacks its factor 1/2",
        "density_constant": ("1 / sqrt(2 pi) is 0.4", F32 + F16),
    },
)
