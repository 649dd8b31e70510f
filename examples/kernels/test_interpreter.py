"""Why the other tests skip bf16 under the interpreter."""

import pytest
import torch
import triton
import triton.language as tl
from torch import Tensor

import assay


@triton.jit
def _cast(X, Y, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(Y + at, tl.load(X + at).to(tl.bfloat16))


def to_bf16(x: Tensor) -> Tensor:
    y = torch.empty_like(x, dtype=torch.bfloat16)
    _cast[(1,)](x, y, len(x))
    return y


@pytest.mark.skipif(not triton.knobs.runtime.interpret, reason="a GPU rounds to nearest")
def test_casts_to_bf16_truncate(randn):
    x = randn(4096, dtype=torch.float32).detach()
    assert (to_bf16(x).abs() <= x.abs()).all()
    # No element is off by a whole ulp, so only their mean gives it away.
    with pytest.raises(assay.Mismatch, match=r"too small by .* on average"):
        assay.check(to_bf16, Tensor.bfloat16, x)
