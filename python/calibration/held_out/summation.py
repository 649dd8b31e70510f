"""Orders of summation in which one f32 total takes many terms in turn."""

import torch

from calibration.parts import padded, total


def in_turn(x):
    # NumPy's running sum stays in f32, where torch's is held in f64.
    return torch.from_numpy(x.numpy(force=True).cumsum(-1))[..., -1]


def summed(x, order="whole", dim=-1):
    """As `total`, with more orders."""
    if order not in ("runs", "atomics", "split"):
        return total(x, order, dim)
    x = x.movedim(dim, -1)
    if order == "runs":
        # Each thread adds up to 1024 neighbours.
        size = min(1024, x.shape[-1])
        partials = in_turn(padded(x, size).unflatten(-1, (-1, size)))
    elif order == "split":
        # 24 programs store their partial sums in f32.
        partials = padded(x, 24).unflatten(-1, (24, -1)).sum(-1)
    else:
        # Warps finish in any order. It is seeded, so that an alarm can be repeated.
        size = 32 if x.shape[-1] > 256 else 1
        partials = padded(x, size).unflatten(-1, (-1, size)).sum(-1)
        generator = torch.Generator().manual_seed(x.shape[-1])
        partials = partials[..., torch.randperm(partials.shape[-1], generator=generator)]
    return in_turn(partials).unsqueeze(dim)
