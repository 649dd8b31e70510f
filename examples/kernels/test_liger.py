"""Judges Liger-Kernel. Each fault is also shown without Assay."""

from inspect import signature

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.runtime import interpreter

import assay

ops = pytest.importorskip("liger_kernel.ops")
EPS = 1e-6


@triton.jit
def _rsqrt(x):
    return tl.rsqrt(x)


@triton.jit
def _tanh(x):
    return (1 - 2 / (tl.exp(2 * x.to(tl.float64)) + 1)).to(x.dtype)


@pytest.fixture(autouse=True)
def mended_interpreter(monkeypatch):
    """It has no libdevice, and leaves a float argument a Python number, which has no `to`."""
    if not triton.knobs.runtime.interpret:
        return
    convert = interpreter._implicit_cvt

    def convert_floats_too(arg):
        if not isinstance(arg, float):
            return convert(arg)
        return tl.tensor(interpreter.TensorHandle(np.float32([arg]), tl.float32), tl.float32)

    monkeypatch.setattr(interpreter, "_implicit_cvt", convert_floats_too)
    monkeypatch.setattr(ops.rms_norm, "rsqrt", _rsqrt)
    monkeypatch.setattr(ops.layer_norm, "rsqrt", _rsqrt)
    monkeypatch.setattr(ops.geglu, "tanh", _tanh)


def rotated(x, cos, sin):
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def rope_arguments(randn):
    # As a model has them: the heads are split off each token, and then moved to the front.
    q, k = (randn(1, 3, heads, 16).transpose(1, 2) for heads in (4, 2))
    angles = randn(3, 8).detach()
    return q, k, angles.cos(), angles.sin()


def cross_entropy_arguments(randn):
    logits = randn(3, 100)
    return logits, torch.tensor([99, -100, 41], device=logits.device)


# The kernel, its formula, and what draws its arguments.
OPS = {
    "rms_norm": (
        lambda x, w: ops.LigerRMSNormFunction.apply(x, w, EPS),
        lambda x, w: F.rms_norm(x, w.shape, w, EPS),
        lambda randn: (randn(3, 100), randn(100)),
    ),
    "layer_norm": (
        lambda x, w, b: ops.LigerLayerNormFunction.apply(x, w, b, EPS),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPS),
        lambda randn: (randn(3, 100), randn(100), randn(100)),
    ),
    "softmax": (
        ops.LigerSoftmaxFunction.apply,
        lambda x: x.softmax(-1),
        lambda randn: (randn(3, 100),),
    ),
    "swiglu": (
        ops.LigerSiLUMulFunction.apply,
        lambda a, b: F.silu(a) * b,
        lambda randn: (randn(3, 100), randn(3, 100)),
    ),
    "geglu": (
        ops.LigerGELUMulFunction.apply,
        lambda a, b: F.gelu(a, approximate="tanh") * b,
        lambda randn: (randn(3, 100), randn(3, 100)),
    ),
    "cross_entropy": (
        lambda logits, target: ops.LigerCrossEntropyFunction.apply(logits, target, None)[0],
        lambda logits, target: F.cross_entropy(logits, target),
        cross_entropy_arguments,
    ),
    "rope": (
        lambda q, k, cos, sin: ops.LigerRopeFunction.apply(q, k, cos, sin, None, 1, q.shape[-1]),
        lambda q, k, cos, sin: (rotated(q, cos, sin), rotated(k, cos, sin)),
        rope_arguments,
    ),
}
# To save memory, these write over tensors that their caller may still need.
OVERWRITTEN = {
    "rms_norm": {"upstream of result"},
    "swiglu": {"a", "b"},
    "geglu": {"a", "b"},
    "cross_entropy": {"logits"},
    "rope": {"q", "k"},
}


def outputs_of(result):
    return result if isinstance(result, tuple) else (result,)


def on_copies(kernel):
    """Gives it copies of its arguments and of its upstream gradients."""

    def copying(*args):
        result = kernel(*(arg.clone() for arg in args))
        for output in outputs_of(result):
            if output.requires_grad:
                output.register_hook(torch.clone)
        return result

    return copying


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=["f32", "f16"])
@pytest.mark.parametrize("name", OPS)
def test_values(randn, name, dtype):
    kernel, formula, draw = OPS[name]
    args = draw(lambda *shape: randn(*shape, dtype=dtype))
    assay.check(on_copies(kernel) if name in OVERWRITTEN else kernel, formula, *args)


@pytest.mark.parametrize("name", OVERWRITTEN)
def test_overwrites(randn, name):
    kernel, formula, draw = OPS[name]
    args = draw(randn)
    with pytest.raises(assay.Mismatch, match="the kernel changed") as caught:
        assay.check(kernel, formula, *args)
    assert {failure.name for failure in caught.value.report.failures} == OVERWRITTEN[name]

    tensors = dict(zip(signature(formula).parameters, args, strict=True))
    tensors["upstream of result"] = upstream = torch.ones_like(outputs_of(formula(*args))[0])
    before = {key: tensor.clone() for key, tensor in tensors.items()}
    outputs_of(kernel(*args))[0].backward(upstream)
    assert {key for key in tensors if not tensors[key].equal(before[key])} == OVERWRITTEN[name]


def test_cross_entropy_of_transposed_logits_has_them_as_its_gradient(randn):
    kernel, formula, draw = OPS["cross_entropy"]
    logits, target = draw(randn)
    with pytest.raises(assay.Mismatch, match="logits: transposed"):
        assay.search(on_copies(kernel), formula, logits, target, shapes="3 n, 3", time=60)

    # Its contiguous copy requires no gradient, so the kernel computes none.
    transposed = randn(100, 3).T
    (gradient,) = torch.autograd.grad(kernel(transposed, target), transposed)
    assert torch.equal(gradient, transposed)


def test_cross_entropy_in_f16_underflows_before_a_loss_scale_can_help(randn):
    kernel, formula, _ = OPS["cross_entropy"]
    logits = 5 * randn(3, 100)
    target, scale = torch.arange(3, device=logits.device), logits.new_tensor(2**14)
    with pytest.raises(assay.Mismatch, match=r"grad\.logits\["):
        assay.check(on_copies(kernel), formula, logits, target, upstream=scale)

    # The forward pass stores the gradient in f16, and the backward pass only scales that.
    (got,) = torch.autograd.grad(on_copies(kernel)(logits, target), logits, scale)
    (want,) = torch.autograd.grad(formula(logits.double(), target), logits, scale.double())
    assert ((got == 0) & (want > torch.finfo(torch.float16).smallest_normal)).any()
