"""The L2 norm of several tensors together, as one f32 number."""

import torch

from calibration.corpus import F16, F32, HALVES, Problem
from calibration.held_out.summation import summed
from calibration.parts import add_variants, normal, rounded, whole_tiles, with_bits

gradient_norm = Problem(
    "gradient_norm",
    lambda *tensors: torch.stack([x.float().norm() for x in tensors]).norm(),
    lambda dtype: [normal(*s, dtype=dtype, grad=False) for s in ((48, 40), (704,), (3, 8, 32))],
)


def kernel(*tensors, order="whole", form="squares", mistake=None):
    dtype, flat = tensors[0].dtype, [x.float().flatten() for x in tensors]
    if form == "scaled":
        top = torch.cat(flat).abs().max().clamp_min(1e-30)
        return top * summed((torch.cat(flat) * top.reciprocal()) ** 2, order)[0].sqrt()

    def squares(x):
        x = whole_tiles(x, 64) if mistake == "last_tile" else x
        x = x[:4096] if mistake == "one_chunk" else x
        x = with_bits(x, 7) if mistake == "bf16_operands" else x
        terms = rounded(x * x, dtype) if mistake == "f16_squares" else x * x
        if mistake == "half_partials":
            terms = rounded(torch.stack([t.sum() for t in terms.tensor_split(8)]), dtype)
        result = summed(terms, order)
        return rounded(result.sqrt(), dtype) ** 2 if mistake == "half_norms" else result

    each = [squares(torch.cat(flat))] if form == "one_buffer" else [squares(x) for x in flat]
    result = sum(each)[0] + (1e-6 if mistake == "eps_under_root" else 0)
    return result * result.clamp_min(1e-37).rsqrt() if form == "rsqrt" else result.sqrt()


add_variants(
    gradient_norm,
    kernel,
    sound={
        "serial": {"order": "runs"},
        "atomics": {"order": "atomics", "form": "one_buffer"},
        "stored_partials": {"order": "split"},
        "rsqrt": {"order": "lanes", "form": "rsqrt"},
        "scaled": {"order": "blocks", "form": "scaled"},
    },
    faulty={
        # A size that is no multiple of 64.
        "last_tile": "a last, partial tile of 64 is dropped",
        # More than 4096 elements.
        "one_chunk": "only the first 4096 elements of each tensor are read",
        "bf16_operands": ("the values are rounded to bf16", F32 + F16),
        # Values above 256.
        "f16_squares": ("the squares are taken in f16, where they overflow", F16),
        "half_partials": ("the partial sums are stored in half", HALVES),
        "half_norms": ("each tensor's norm is stored in half, though the result is f32", HALVES),
        # Small values.
        "eps_under_root": "1e-6 is added to the sum of squares",
    },
)
