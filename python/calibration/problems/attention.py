"""Causal flash attention with its gradients, and one decoding step over a padded cache."""

import torch
import torch.nn.functional as F

from calibration.corpus import F32, HALVES, Problem
from calibration.parts import (
    LOG2_E,
    add_variants,
    exp_by_exp2,
    fused,
    load,
    normal,
    padded,
    product,
    rounded,
    tiles,
    total,
    with_bits,
)

causal = Problem(
    "causal_attention",
    lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    lambda dtype: tuple(normal(1, 2, 40, 16, dtype=dtype) for _ in range(3)),
)


@fused
def flash_kernel(
    q,
    k,
    v,
    *,
    tile=16,
    base_2=False,
    rounds=False,
    reuses=False,
    saves_logsumexp=False,
    mistake=None,
):
    qf, kf, vf, n = q.float(), k.float(), load(v, mistake), k.shape[-2]
    scale = q.shape[-1] ** -0.5 * (1.01 if mistake == "scale" else 1)
    exp, log = (torch.exp2, torch.log2) if base_2 else (torch.exp, torch.log)
    dots = with_bits(qf, 10) @ with_bits(kf, 10).mT if mistake == "tf32" else qf @ kf.mT
    ahead = torch.arange(n) - torch.arange(q.shape[-2])[:, None]
    is_hidden = ahead > (1 if mistake == "mask_edge" else 0)
    scores = (dots * (scale * LOG2_E if base_2 else scale)).masked_fill(
        is_hidden, -1e4 if mistake == "finite_mask" else -torch.inf
    )

    def operand(x):
        return rounded(x, q.dtype) if rounds else x

    top = torch.full_like(scores[..., :1], 0 if mistake == "maximum_from_0" else -torch.inf)
    mass = out = 0
    for keys in tiles(n, tile, 4):
        new = torch.maximum(top, scores[..., keys].amax(-1, keepdim=True))
        p, fade = exp(scores[..., keys] - new), exp(top - new)
        top, mass = new, mass * fade + total(p)
        p = with_bits(p, 3) if mistake == "8_bit_probabilities" else operand(p)
        out = out * (1 if mistake == "no_rescale" else fade) + p @ vf[..., keys, :]
    out = out / mass
    stored = out.to(q.dtype)

    def backward(do):
        do = do.float()
        if mistake == "half_logsumexp":
            p = exp(scores - rounded(top + log(mass), q.dtype))
        else:
            p = exp(scores - (top + log(mass))) if saves_logsumexp else exp(scores - top) / mass
        dp = do @ vf.mT
        delta = total(do * stored.float()) if reuses else total(p * dp)
        ds = operand(p * (dp if mistake == "no_delta" else dp - delta))
        return (ds @ kf) * scale, (ds.mT @ qf) * scale, operand(p).mT @ do

    return stored, backward


add_variants(
    causal,
    flash_kernel,
    sound={
        "online": {},
        "one_tile": {"tile": 2**20},
        "exp2": {"base_2": True, "tile": 32},
        "rounded_operands": {"rounds": True},
        "rounded_output": {"reuses": True},
        "flash": {"base_2": True, "rounds": True, "reuses": True, "saves_logsumexp": True},
    },
    faulty={
        "scale": "the scale is 1% too large",
        "tf32": ("the scores are computed in TF32", F32),
        "mask_edge": "each query sees one key too many",
        "finite_mask": "hidden scores are set to -1e4",
        "maximum_from_0": "the running maximum starts at 0",
        "8_bit_probabilities": "the probabilities are rounded to 8 bits",
        "no_rescale": "the accumulator is not rescaled when the maximum moves",
        "half_logsumexp": ("the logsumexp is saved in half", HALVES),
        "no_delta": "the scores' gradient lacks the term of the denominator",
        "strides": "the values' strides are ignored",
    },
)


def decode_formula(q, k, v, keep):
    scores = (q @ k.mT) * q.shape[-1] ** -0.5
    return scores.masked_fill(~keep, -torch.inf).softmax(-1, dtype=torch.float32).to(v.dtype) @ v


def decode_example(dtype):
    q, k, v = (normal(3, n, 16, dtype=dtype, grad=False) for n in (1, 192, 192))
    return q, k, v, torch.arange(192) < 150


decode = Problem("decode_attention", decode_formula, decode_example)


def decode_kernel(
    q,
    k,
    v,
    keep,
    *,
    splits=4,
    exp=torch.exp,
    order="whole",
    scales_query=False,
    rounds=False,
    mistake=None,
):
    qf, kf, vf, scale = q.float(), load(k, mistake), v.float(), q.shape[-1] ** -0.5
    if mistake == "padded_scale":
        scale = padded(q, 16).shape[-1] ** -0.5
    if mistake == "mask_edge":
        keep = keep | keep.roll(1)
    if mistake == "8_bit_cache":
        vf = with_bits(vf, 3)
    dots = (qf * scale) @ kf.mT if scales_query else qf @ kf.mT
    scores = (dots if scales_query else dots * scale).masked_fill(~keep, -torch.inf)
    if mistake == "capped":
        scores = scores.clamp_max(50)
    tops, masses, outs = [], [], []
    for keys in tiles(k.shape[-2], 32, splits):
        top = scores[..., keys].amax(-1, keepdim=True)
        # A split may have nothing but hidden keys.
        p = exp(
            scores[..., keys]
            - (top if mistake == "empty_split" else top.masked_fill(top == -torch.inf, 0))
        )
        tops.append(top)
        masses.append(total(p))
        outs.append(product(rounded(p, q.dtype) if rounds else p, vf[..., keys, :], order))
    tops, masses, outs = torch.stack(tops), torch.stack(masses), torch.stack(outs)
    weights = 1 if mistake == "unweighted_splits" else exp(tops - tops.amax(0))
    return ((weights * outs).sum(0) / (weights * masses).sum(0)).to(q.dtype)


add_variants(
    decode,
    decode_kernel,
    sound={
        "four_splits": {},
        "one_split": {"splits": 1, "order": "tiles"},
        "exp2": {"splits": 8, "exp": exp_by_exp2},
        "scaled_query": {"splits": 2, "scales_query": True},
        "rounded_probabilities": {"rounds": True},
    },
    faulty={
        "padded_scale": "the scale comes from the head size padded to 16",
        "mask_edge": "the first hidden key is seen",
        "8_bit_cache": "the values are rounded to 8 bits",
        "capped": "the scores are clamped to 50",
        "empty_split": "a split whose keys are all hidden gives NaN",
        "unweighted_splits": "the splits are added without regard to their maxima",
        "strides": "the keys' strides are ignored",
    },
)
