from functools import partial

import pytest
import torch.nn.functional as F
from attention import attention

import assay

SHAPES = ["1 n 16"] * 3


def formula(q, k, v, causal):
    return F.scaled_dot_product_attention(q, k, v, is_causal=causal)


@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
def test_sound(randn, dtype, causal):
    q, k, v = (randn(2, 50, 24, dtype=dtype) for _ in range(3))
    assay.check(attention, formula, q, k, v, causal)


def test_sound_on_other_inputs(randn):
    q, k, v = (randn(1, 20, 16) for _ in range(3))
    assay.search(attention, formula, q, k, v, True, time=1)


@pytest.mark.parametrize("mistake", ["sees one key ahead", "rescales only the sum"])
def test_check_finds(randn, mistake):
    q, k, v = (randn(1, 50, 16) for _ in range(3))
    with pytest.raises(assay.Mismatch, match=r"result\[0,"):
        assay.check(partial(attention, mistake=mistake), formula, q, k, v, True)


@pytest.mark.parametrize(
    ("mistake", "causal", "said"),
    [
        ("attends to the padding", False, "values like the example's"),
        ("starts the maximum at zero", True, "severity: wrong"),
    ],
)
def test_only_search_finds(randn, mistake, causal, said):
    kernel = partial(attention, mistake=mistake)
    q, k, v = (randn(1, 32, 16) for _ in range(3))
    assay.check(kernel, formula, q, k, v, causal)
    with pytest.raises(assay.Mismatch, match=said):
        assay.search(kernel, formula, q, k, v, causal, shapes=SHAPES, time=60)
