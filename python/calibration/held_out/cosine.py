"""The cosine similarity of each pair of rows."""

import torch
import torch.nn.functional as F

from calibration.corpus import F16, HALVES, Problem
from calibration.parts import add_variants, fused, normal, rounded, total, whole_tiles, with_bits

EPS = 1e-12

cosine = Problem(
    "cosine_similarity",
    lambda a, b: (F.normalize(a.float(), dim=-1) * F.normalize(b.float(), dim=-1)).sum(-1).to(a),
    lambda dtype: (normal(7, 384, dtype=dtype), normal(7, 384, dtype=dtype)),
)


@fused
def kernel(a, b, *, order="whole", form="dot_first", mistake=None):
    af, bf = a.float(), b.float()

    def inverse_norm(x):
        squares = total(whole_tiles(x * x, 128) if mistake == "last_tile" else x * x, order)
        if mistake == "f16_squares":
            squares = rounded(squares, torch.float16)
        if mistake == "eps_under_root":
            return torch.rsqrt(squares + EPS)
        if form == "rsqrt":
            return torch.rsqrt(squares.clamp_min(EPS**2))
        return 1 / squares.sqrt().clamp_min(0 if mistake == "no_eps" else EPS)

    ra, rb = inverse_norm(af), inverse_norm(bf)
    ua, ub = af * ra, bf * rb
    if form == "units_first":
        y = total(ua * ub, order)
    else:
        y = total(af * bf, a.dtype if mistake == "half_dot" else order) * ra * rb

    def backward(dy):
        dy, along = dy.float()[:, None], 0 if mistake == "norms_are_constant" else y
        sa, sb = (with_bits(u, 3) if mistake == "saved_in_8_bits" else u for u in (ua, ub))
        # A norm that is clamped has no gradient.
        da = sb - along * sa * (af.norm(dim=-1, keepdim=True) >= EPS)
        db = sa - along * sb * (bf.norm(dim=-1, keepdim=True) >= EPS)
        return da * (dy * ra), db * (dy * (ra if mistake == "other_norm" else rb))

    return y[:, 0].to(a.dtype), backward


add_variants(
    cosine,
    kernel,
    sound={
        "dot_first": {},
        "units_first": {"form": "units_first", "order": "blocks"},
        "rsqrt": {"form": "rsqrt", "order": "lanes"},
        "serial": {"order": "serial"},
    },
    faulty={
        # 300 columns.
        "last_tile": "the norms drop a last, partial tile of 128",
        # Large values.
        "f16_squares": ("the sum of squares is stored in f16, where it overflows", F16),
        # Values near 1e-7.
        "eps_under_root": "eps is added to the sum of squares",
        # A row of zeros.
        "no_eps": "a norm of 0 is not guarded",
        "half_dot": ("the dot product is accumulated in half", HALVES),
        "norms_are_constant": "no gradient flows through the norms",
        "saved_in_8_bits": "the unit vectors are saved in 8 bits",
        "other_norm": "the second gradient divides by the first row's norm",
    },
)


@cosine.sound
def autograd(a, b):
    af, bf = a.float(), b.float()
    na, nb = (torch.linalg.vector_norm(x, dim=-1).clamp_min(EPS) for x in (af, bf))
    return ((af * bf).sum(-1) / na / nb).to(a.dtype)
