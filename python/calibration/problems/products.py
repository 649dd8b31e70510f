"""A matmul with a long inner dim, and a linear layer with its gradients."""

import torch
import torch.nn.functional as F

from calibration.corpus import BF16, F16, F32, HALVES, Problem
from calibration.parts import (
    add_variants,
    fused,
    load,
    normal,
    product,
    rounded,
    store,
    total,
    with_bits,
)

matmul = Problem(
    "matmul",
    lambda a, b: a @ b,
    lambda dtype: (
        normal(12, 512, dtype=dtype, grad=False),
        normal(512, 20, dtype=dtype, grad=False),
    ),
)


def matmul_kernel(a, b, *, order="whole", mistake=None):
    af, bf, k = a.float(), load(b, mistake), a.shape[-1]
    if bits := {"tf32": 10, "8_bits": 3}.get(mistake):
        af, bf = with_bits(af, bits), with_bits(bf, bits)
    if mistake == "through_f16":
        af, bf = rounded(af, torch.float16), rounded(bf, torch.float16)
    if mistake == "last_tile":
        af, bf = af[:, : k // 32 * 32], bf[: k // 32 * 32]
    if mistake == "wraps":
        at = torch.arange(k + -k % 16) % k
        af, bf = af[:, at], bf[at]
    return store(
        product(af, bf, a.dtype if mistake == "half_accumulator" else order), a.dtype, mistake
    )


add_variants(
    matmul,
    matmul_kernel,
    sound={
        "one_dot": {},
        "tiles": {"order": "tiles"},
        "split_k": {"order": "split"},
        "reversed": {"order": "reversed"},
        "short_steps": {"order": "serial"},
    },
    faulty={
        "tf32": ("the operands are rounded to TF32", F32),
        "8_bits": "the operands are rounded to 8 bits",
        "through_f16": ("bf16 operands are converted to f16, whose range is less", BF16),
        "half_accumulator": ("the accumulator is half", HALVES),
        "last_tile": "a last, partial tile of 32 of the inner dim is dropped",
        "wraps": "the inner index wraps around to fill a tile of 16, with no mask",
        "truncates": ("the cast of the result truncates", HALVES),
        "strides": "the second operand's strides are ignored",
    },
)

linear = Problem(
    "linear",
    lambda x, w, b: F.linear(x, w, b),
    lambda dtype: (
        normal(48, 72, dtype=dtype),
        normal(32, 72, dtype=dtype, scale=0.12),
        normal(32, dtype=dtype, scale=0.3),
    ),
)


@fused
def linear_kernel(x, w, b, *, order="whole", folds_bias=False, mistake=None):
    xf, wf, bias = x.float(), w.float(), b.float()
    if folds_bias:
        y = product(F.pad(xf, (1, 0), value=1.0), torch.cat([bias[None], wf.T]), order)
    else:
        splits = -(-x.shape[-1] // 256) if mistake == "bias_per_split" else 1
        y = product(xf, wf.T, order) + splits * bias
    if mistake == "saturates":
        y = y.clamp(-(2.0**14), 2.0**14)

    def backward(dy):
        dy, saved = load(dy, mistake), xf
        db = total(
            dy[:32] if mistake == "db_one_block" else dy,
            "whole" if order == "whole" else "lanes",
            0,
        )
        dx = product(dy, wf, order)
        if mistake == "tf32_backward":
            dx = with_bits(dy, 10) @ with_bits(wf, 10)
        if mistake == "saved_in_bf16":
            saved = rounded(xf, torch.bfloat16)
        if mistake == "half_atomics":
            return (
                dx,
                sum((p.T @ q).to(x.dtype) for p, q in zip(dy.chunk(24), xf.chunk(24), strict=True)),
                db[0],
            )
        return dx, product(dy.T, saved, order), db[0]

    return store(y, x.dtype, mistake), backward


add_variants(
    linear,
    linear_kernel,
    sound={
        "one_dot": {},
        "tiles": {"order": "tiles"},
        "split_k": {"order": "split"},
        "reversed": {"order": "reversed"},
        "accumulator_starts_at_bias": {"order": "serial", "folds_bias": True},
    },
    faulty={
        "bias_per_split": "each split of 256 of the inner dim adds the bias",
        "saturates": "the result is clamped to 2^14",
        "db_one_block": "the bias's gradient sums only the first 32 rows",
        "tf32_backward": ("the input's gradient is computed in TF32", F32),
        "saved_in_bf16": ("the input is saved in bf16 for the backward pass", F32 + F16),
        "half_atomics": ("the weight's gradient is added up in half", HALVES),
        "unwritten": "a last, partial tile of 32 is not written",
        "strides": "the upstream gradient's strides are ignored",
    },
)
