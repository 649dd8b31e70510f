"""Rotary position embedding in complex numbers, with its angles computed from the positions."""

import torch

from calibration.corpus import F32, HALVES, Problem
from calibration.parts import add_variants, fused, load, normal, rounded, store


def formula(x, positions, frequencies):
    angles = torch.outer(positions.float(), frequencies)
    turns = torch.polar(torch.ones_like(angles), angles)[:, None]
    z = torch.view_as_complex(x.float().contiguous().unflatten(-1, (-1, 2)))
    return torch.view_as_real(z * turns).flatten(-2).type_as(x)


def example(dtype):
    return normal(28, 3, 24, dtype=dtype), torch.arange(28), 10000 ** (-torch.arange(12) / 12)


rope = Problem("complex_rope", formula, example, shapes=("s h 2*d", "s", "d"))


def rotated(x, angles, form="pairs"):
    cos, sin = angles.cos().float()[:, None], angles.sin().float()[:, None]
    a, b = x[..., ::2], x[..., 1::2]
    if form == "complex":
        return torch.view_as_real(torch.complex(a, b) * torch.complex(cos, sin)).flatten(-2)
    if form == "swapped":
        swapped = torch.stack([-b, a], -1).flatten(-2)
        return x * cos.repeat_interleave(2, -1) + swapped * sin.repeat_interleave(2, -1)
    return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2)


@fused
def kernel(x, positions, frequencies, *, form="pairs", wide_angles=False, mistake=None):
    at = positions.float() + (mistake == "counts_from_1")
    if mistake == "row_as_position":
        at = torch.arange(len(x)).float()
    if mistake == "half_positions":
        at = rounded(at, x.dtype)
    if mistake == "half_frequencies":
        frequencies = rounded(frequencies, x.dtype)
    angles = (at.double() if wide_angles else at)[:, None] * frequencies
    if mistake == "short_period":
        angles = angles.fmod(6.2832)
    y = rotated(load(x, mistake), -angles if mistake == "conjugate" else angles, form)

    def backward(dy):
        back = angles if mistake == "backward_not_conjugate" else -angles
        return rotated(dy.float(), back, form), None, None

    return store(y, x.dtype, mistake), backward


add_variants(
    rope,
    kernel,
    sound={
        **{form: {"form": form} for form in ("pairs", "complex", "swapped")},
        "angles_in_f64": {"wide_angles": True},
    },
    faulty={
        # Shuffled positions.
        "row_as_position": "the row's number is taken for its position",
        # Positions over 2048.
        "half_positions": ("the positions are converted to half", HALVES),
        "half_frequencies": ("the frequencies are rounded to half", HALVES),
        "short_period": ("the angles are reduced by 6.2832 for 2 pi", F32),
        "counts_from_1": "each position is 1 too large",
        "conjugate": "it rotates the other way",
        "backward_not_conjugate": "the backward pass rotates forward",
        # A transposed x.
        "strides": "the input's strides are ignored",
    },
)


@rope.sound
def autograd(x, positions, frequencies):
    return rotated(x.float(), positions[:, None] * frequencies).to(x.dtype)
