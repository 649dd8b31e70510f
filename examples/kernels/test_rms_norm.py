from functools import partial

import pytest
import torch.nn.functional as F
from rms_norm import rms_norm

import assay

EPS = 1e-6
# Only n varies, since the interpreter is slow over many rows.
SHAPES = "3 n, n"


def formula(x, w, eps):
    return F.rms_norm(x, w.shape, w, eps)


def test_sound(randn, dtype):
    assay.check(rms_norm, formula, randn(3, 200, dtype=dtype), randn(200, dtype=dtype), EPS)


def test_sound_on_other_inputs(randn):
    assay.search(rms_norm, formula, randn(3, 200), randn(200), EPS, shapes=SHAPES, time=1)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [("divides by n - 1", "too small by 0.2"), ("averages over the block", r"grad\.x\[")],
)
def test_check_finds(randn, mistake, said):
    with pytest.raises(assay.Mismatch, match=said):
        assay.check(partial(rms_norm, mistake=mistake), formula, randn(3, 200), randn(200), EPS)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [("squares before widening", "severity: wrong"), ("adds eps outside the root", "x: small")],
)
def test_only_search_finds(randn, mistake, said):
    kernel, args = partial(rms_norm, mistake=mistake), (randn(3, 200), randn(200), EPS)
    assay.check(kernel, formula, *args)
    with pytest.raises(assay.Mismatch, match=said):
        assay.search(kernel, formula, *args, shapes=SHAPES, time=60)
