from functools import partial

import pytest
import torch
from matmul import matmul

import assay

SHAPES = "m k, k n"


def test_sound(randn, dtype):
    assay.check(matmul, torch.matmul, randn(20, 70, dtype=dtype), randn(70, 30, dtype=dtype))


def test_sound_on_other_inputs(randn):
    assay.search(matmul, torch.matmul, randn(20, 40), randn(40, 30), time=1)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [("accumulates in f16", "lost precision"), ("reshapes to transpose", r"grad\.b\[")],
)
def test_check_finds(randn, mistake, said):
    with pytest.raises(assay.Mismatch, match=said):
        assay.check(partial(matmul, mistake=mistake), torch.matmul, randn(20, 70), randn(70, 30))


@pytest.mark.parametrize(
    ("mistake", "said"),
    [("drops a partial tile", "severity: wrong"), ("stores a row too many", "wrote outside")],
)
def test_only_search_finds(randn, mistake, said):
    # Whole tiles hide both.
    kernel, a, b = partial(matmul, mistake=mistake), randn(32, 32), randn(32, 32)
    assay.check(kernel, torch.matmul, a, b)
    with pytest.raises(assay.Mismatch, match=said):
        assay.search(kernel, torch.matmul, a, b, shapes=SHAPES, time=60)
