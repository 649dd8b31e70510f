from functools import partial

import pytest
from softmax import softmax

import assay


def formula(x):
    return x.softmax(-1)


def test_sound(randn, dtype):
    assay.check(softmax, formula, randn(3, 100, dtype=dtype))


def test_sound_on_other_inputs(randn):
    assay.search(softmax, formula, randn(3, 100), shapes="3 n", time=1)


@pytest.mark.parametrize(
    ("mistake", "said"), [("pads with zero", "a wrong scale"), ("rounds log2(e)", "lost precision")]
)
def test_check_finds(randn, mistake, said):
    with pytest.raises(assay.Mismatch, match=said):
        assay.check(partial(softmax, mistake=mistake), formula, randn(3, 100))


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ("subtracts no maximum", "x: large"),
        ("inherits the upstream's strides", "upstream: transposed"),
    ],
)
def test_only_search_finds(randn, mistake, said):
    kernel, x = partial(softmax, mistake=mistake), randn(3, 100)
    assay.check(kernel, formula, x)
    with pytest.raises(assay.Mismatch, match=said):
        assay.search(kernel, formula, x, shapes="3 n", time=60)
