"""GELU after a bias, SwiGLU and softplus."""

import math

import torch
import torch.nn.functional as F

from calibration.corpus import F16, HALVES, Problem
from calibration.parts import (
    LN_2,
    add_variants,
    exp_by_exp2,
    fused,
    load,
    normal,
    rounded,
    store,
    total,
    with_bits,
)

bias_gelu = Problem(
    "bias_gelu",
    lambda x, b: F.gelu(x + b, approximate="tanh"),
    lambda dtype: (normal(40, 64, dtype=dtype), normal(64, dtype=dtype, scale=0.3)),
)


@fused
def gelu_kernel(x, b, *, form="tanh", order="whole", rounds=False, mistake=None):
    h = x.float() + b.float()
    if rounds:
        h = rounded(h, x.dtype)
    c = 0.797 if mistake == "short_constant" else math.sqrt(2 / math.pi)
    square = rounded(h * h, x.dtype) if mistake == "half_square" else h * h
    u = c * (h + 0.044715 * h**3) if form == "cube" else c * h * (1 + 0.044715 * square)
    if mistake == "tanh_overflows":
        gate = 0.5 + 0.5 * (torch.exp(2 * u) - 1) / (torch.exp(2 * u) + 1)
    elif mistake == "sigmoid_form":
        gate = torch.sigmoid(1.702 * h)
    elif form == "sigmoid":
        gate = torch.sigmoid(2 * u)
    elif form == "exp2":
        gate = 1 / (1 + exp_by_exp2(-2 * u))
    else:
        gate = 0.5 * (1 + torch.tanh(u))

    def backward(dy):
        slope = c * (1 + (1 if mistake == "cubic_slope" else 3) * 0.044715 * square)
        dx = dy.float() * (gate + 2 * gate * (1 - gate) * h * slope)
        return dx, total(dx, x.dtype if mistake == "half_db" else order, 0)[0]

    return store(h * gate, x.dtype, mistake), backward


add_variants(
    bias_gelu,
    gelu_kernel,
    sound={
        "tanh": {},
        "cube": {"form": "cube", "order": "serial"},
        "sigmoid": {"form": "sigmoid", "order": "blocks"},
        "exp2": {"form": "exp2", "order": "lanes"},
        "rounded_sum": {"rounds": True},
    },
    faulty={
        "short_constant": "the root of 2/pi is 0.797",
        "half_square": ("the square is held in f16, where it overflows", F16),
        "tanh_overflows": "tanh is a quotient of exponentials, which overflow",
        "sigmoid_form": "the gate is sigmoid(1.702 x)",
        "cubic_slope": "the derivative of the cube lacks its factor 3",
        "half_db": ("the bias's gradient is accumulated in half", HALVES),
        "unwritten": "a last, partial tile of 32 is not written",
    },
)

swiglu = Problem(
    "swiglu",
    lambda gate, up: F.silu(gate) * up,
    lambda dtype: (normal(9, 300, dtype=dtype), normal(9, 300, dtype=dtype)),
)


@fused
def swiglu_kernel(gate, up, *, form="sigmoid", rounds=False, mistake=None):
    a, b = gate.float(), load(up, mistake)
    if mistake == "clamped":
        a = a.clamp(-20, 20)
    if mistake == "exp_overflows":
        s = a.exp() / (1 + a.exp())
    elif form == "by_sign":
        e = torch.exp(-a.abs())
        s = torch.where(a >= 0, 1, e) / (1 + e)
    else:
        s = 1 / (1 + exp_by_exp2(-a)) if form == "exp2" else torch.sigmoid(a)
    silu = a / (1 + torch.exp(-a)) if form == "divide" else a * s
    if rounds:
        silu = rounded(silu, gate.dtype)

    def backward(dy):
        dy = dy.float()
        slope = s + a * s * (1 - s) if form == "divide" else s * (1 + a * (1 - s))
        da = dy * b * (s if mistake == "slope_term" else slope)
        if mistake == "overwrites":
            gate.data.copy_(da)
        return da, dy * (with_bits(silu, 3) if mistake == "saved_in_8_bits" else silu)

    return store(silu * b, gate.dtype, mistake), backward


add_variants(
    swiglu,
    swiglu_kernel,
    sound={
        "sigmoid": {},
        "divide": {"form": "divide"},
        "exp2": {"form": "exp2"},
        "by_sign": {"form": "by_sign"},
        "rounded_silu": {"rounds": True},
    },
    faulty={
        "clamped": "the gate is clamped to 20",
        "exp_overflows": "the sigmoid is exp(x) / (1 + exp(x))",
        "slope_term": "the gradient treats the sigmoid as a constant",
        "overwrites": "the gradient is written over the gate",
        "saved_in_8_bits": "the activation is saved in 8 bits for the backward pass",
        "truncates": ("the cast of the result truncates", HALVES),
        "unwritten": "a last, partial tile of 32 is not written",
        "strides": "the second input's strides are ignored",
    },
)

softplus = Problem("softplus", lambda x: F.softplus(x), lambda dtype: (normal(2500, dtype=dtype),))


@fused
def softplus_kernel(x, *, form="by_sign", from_output=False, mistake=None):
    xf = x.float()
    if mistake == "no_threshold":
        y = xf.exp().log1p()
    elif mistake == "log_of_sum":
        y = xf.clamp_min(0) + torch.log(1 + torch.exp(-xf.abs()))
    elif form == "threshold" or mistake == "low_threshold":
        y = torch.where(xf > (5 if mistake else 20), xf, xf.clamp_max(20).exp().log1p())
    elif form == "logaddexp":
        y = torch.logaddexp(xf, torch.zeros_like(xf))
    else:
        y = xf.clamp_min(0) + (exp_by_exp2 if form == "exp2" else torch.exp)(-xf.abs()).log1p()
    if mistake == "base_2":
        y = y / LN_2

    def backward(dy):
        slope = -torch.expm1(-y) if from_output else torch.sigmoid(xf)
        if mistake == "slope_at_0":
            slope = (xf > 0).float() - xf.sign() * torch.sigmoid(-xf.abs())
        if mistake == "slope_of_output":
            slope = torch.sigmoid(y)
        return (dy.float() * slope,)

    return store(y, x.dtype, mistake), backward


add_variants(
    softplus,
    softplus_kernel,
    sound={
        "by_sign": {},
        "threshold": {"form": "threshold"},
        "logaddexp": {"form": "logaddexp"},
        "exp2": {"form": "exp2"},
        "slope_from_output": {"from_output": True},
    },
    faulty={
        "no_threshold": "exp overflows for a large input",
        "log_of_sum": "log(1 + x) stands for log1p, which loses the negative tail",
        "low_threshold": "it is linear from 5 on",
        "base_2": "log2 is not scaled back",
        "slope_at_0": "the gradient at exactly 0 is 0",
        "slope_of_output": "the gradient is the sigmoid of the output",
        "truncates": ("the cast of the result truncates", HALVES),
    },
)
