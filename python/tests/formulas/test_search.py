"""`search` finds what the example hides, and keeps it."""

import functools
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import assay


def softmax(x):
    return x.softmax(-1)


def no_maximum(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


def whole_tiles_only(x):
    y = torch.zeros_like(x)
    count = max(x.shape[1] // 32 * 32, 1)
    y[:, :count] = softmax(x)[:, :count]
    return y


def ignores_strides(x):
    return softmax(x.as_strided(x.shape, (x.shape[1], 1)))


def one_block(x):
    return torch.cat([softmax(part) for part in x.split(1024, -1)], -1)


def found(kernel, formula, *args, **options):
    assay.check(kernel, formula, *args)
    with pytest.raises(assay.Mismatch) as caught:
        assay.search(kernel, formula, *args, time=60, **options)
    return caught.value.report


@pytest.mark.parametrize("kernel", [no_maximum, whole_tiles_only, ignores_strides, one_block])
def test_a_hidden_fault_is_found_and_its_test_fails_too(kernel):
    report = found(kernel, softmax, torch.randn(8, 64))
    assert report.test in str(report)
    scope = {"torch": torch, "assay": assay, "softmax": softmax, kernel.__name__: kernel}
    exec(report.test, scope)
    (test,) = (value for name, value in scope.items() if name.startswith("test_"))
    with pytest.raises(assay.Mismatch):
        test()


def test_a_failure_is_shrunk():
    assert found(whole_tiles_only, softmax, torch.randn(8, 64)).arguments.startswith("x[1,2] ")


def test_a_saved_failure_is_tried_first():
    x, seen = torch.randn(8, 64), []

    @functools.wraps(ignores_strides)
    def kernel(x):
        seen.append(x.stride())
        return ignores_strides(x)

    first = found(kernel, softmax, x)
    seen.clear()
    with pytest.raises(assay.Mismatch) as caught:
        assay.search(kernel, softmax, x, seed=5)
    assert (caught.value.report.saved, len(seen)) == (first.saved, 1)
    assert caught.value.report.failures[0].message == first.failures[0].message

    first.saved.write_bytes(b"cut")
    assert str(first.saved) in "".join(found(kernel, softmax, x, seed=2).notes)
    assert first.saved.read_bytes() == b"cut"


def test_a_failure_is_reported_where_it_cannot_be_saved():
    Path(".assay").write_text("")
    assert "could not be saved" in str(found(no_maximum, softmax, torch.randn(4, 8)))


def test_refusals_are_counted_and_are_no_failures():
    def kernel(x):
        assert x.shape[1] % 8 == 0, "whole tiles only"
        return softmax(x)

    report = assay.search(kernel, softmax, torch.randn(4, 16), time=2)
    assert report.refused > 0 and report.cases > 1
    assert "AssertionError: whole tiles only" in str(report)


def test_a_kernel_that_refuses_everything_does_not_pass():
    with pytest.raises(assay.Unjudged, match="ZeroDivisionError"):
        assay.search(lambda x: 1 / 0, softmax, torch.randn(4, 16), time=0.2)


class Enough(BaseException):
    pass


def calls_of(formula, *args, count=30, **options):
    seen = []

    def kernel(*given):
        seen.append([one.clone() if isinstance(one, torch.Tensor) else one for one in given])
        if len(seen) == count:
            raise Enough
        return formula(*given)

    with pytest.raises(Enough):
        assay.search(kernel, formula, *args, time=60, **options)
    return seen


def test_equal_dims_vary_together_with_an_argument_that_names_their_size():
    calls = calls_of(lambda x, w, n: x * w / n, torch.randn(4, 16), torch.randn(16), 16)
    assert all(x.shape[1] == len(w) == n for x, w, n in calls)
    assert len({n for _, _, n in calls}) > 2


@pytest.mark.parametrize("shapes", [("m k", "k 2*n", "n"), {"a": "*b k", "b": "k 2*n", "c": "n"}])
def test_shapes_part_equal_dims(shapes):
    def formula(a, b, c):
        return (a @ b)[:, ::2] + c

    args = torch.randn(8, 8), torch.randn(8, 16), torch.randn(8)
    calls = calls_of(formula, *args, shapes=shapes, count=20)
    assert all(b.shape == (a.shape[1], 2 * len(c)) for a, b, c in calls)
    assert any(len(a) != len(b) for a, b, _ in calls)


@pytest.mark.parametrize(
    "shapes", [["n"], ["n n"], ["m n", "n"], {"y": "m n"}, ["m n+"], ["m q+1"]]
)
def test_bad_shapes_are_refused(shapes):
    with pytest.raises(ValueError, match="shapes: "):
        assay.search(softmax, softmax, torch.randn(4, 8), shapes=shapes)


def test_indices_stay_in_range_and_probabilities_sum_to_one():
    def formula(x, target, soft):
        return F.cross_entropy(x, target) + F.cross_entropy(x, soft)

    args = torch.randn(6, 20), torch.tensor([1, 19, -100, 4, 4, 0]), torch.randn(6, 20).softmax(1)
    # The first call is a decoy.
    for x, target, soft in calls_of(formula, *args)[1:]:
        assert target.max() < x.shape[1]
        torch.testing.assert_close(soft.sum(1), torch.ones(len(x)))


def test_an_edge_is_a_warning_unless_it_is_to_fail():
    def relu(x):
        return torch.where(x > 0, x, 0)

    with pytest.warns(UserWarning, match="NaN"):
        assay.search(relu, torch.relu, torch.randn(16))
    assert found(relu, torch.relu, torch.randn(16), fail_on="edge").severity == "edge"


def standardized_by_given(x, mean, rstd):
    return (x - mean[:, None]) * rstd


@pytest.mark.parametrize(("eps", "is_right"), [(1e-6, True), (1e-5, False)])
def test_a_saved_statistic_stays_that_of_its_source(eps, is_right):
    def recomputes(x, mean, rstd):
        return F.layer_norm(x, x.shape[-1:], eps=eps)

    x = torch.randn(12, 40) / 8
    rstd = (x.var(-1, correction=0, keepdim=True) + 1e-6).rsqrt()
    search = functools.partial(assay.search, time=1, shapes=["m n", "m", "m 1"])
    arguments = x, x.mean(-1), rstd
    if is_right:
        assert search(standardized_by_given, recomputes, *arguments).cases > 5
    else:
        with pytest.raises(assay.Mismatch):
            search(standardized_by_given, recomputes, *arguments)
