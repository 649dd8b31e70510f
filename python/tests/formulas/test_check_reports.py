"""What a report says, and the run folder of the pytest plug-in."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import assay


def failure_of(spoil, dtype=torch.float32):
    def kernel(x):
        return spoil(x.float().sigmoid())

    with pytest.raises(assay.Mismatch) as caught:
        assay.check(kernel, torch.sigmoid, torch.randn(24, 130).to(dtype))
    assert isinstance(caught.value, AssertionError)
    (failure,) = caught.value.report.failures
    assert all(fact in str(caught.value) for fact in failure.facts)
    return failure


def scaled(index):
    def spoil(y):
        y[index] *= 1.5
        return y

    return spoil


@pytest.mark.parametrize(
    ("index", "where"),
    [
        ((slice(None), slice(128, None)), "the last tile, columns 128 to 129 of 130"),
        (7, "row 7"),
        ((slice(None), slice(31, None, 32)), "every 32nd column, from 31"),
        ((-1, -1), "the last element"),
    ],
)
def test_where_the_wrong_elements_lie(index, where):
    failure = failure_of(scaled(index))
    assert (failure.where, failure.kind, failure.severity) == (
        where,
        "a few wild elements",
        "wrong",
    )
    assert len(failure.picture) == 24
    assert max("".join(failure.picture)) >= "6" > min("".join(failure.picture))


def test_lost_precision_in_bits():
    failure = failure_of(lambda y: y.half().float())
    assert failure.kind == "lost precision"
    assert 11 < failure.bits < 13 < 21 < failure.expected_bits < 25


def test_the_bias_of_a_truncating_cast():
    def truncated(y):
        return (y.view(torch.int32) & -(1 << 16)).view(torch.float32).bfloat16()

    failure = failure_of(truncated, torch.bfloat16)
    assert (failure.cause, failure.severity) == ("result bias", "inexact")
    assert failure.kind.startswith("bias") and failure.kind.endswith("too small")


TESTS = """
import torch, assay

def good(x): return x.exp()
def bad(x): return x.exp() * 1.001

def test_good():
    for size in 5, 50:
        assay.check(good, torch.exp, torch.randn(size, requires_grad=True))

def test_bad():
    assay.search(bad, torch.exp, torch.randn(8, 8))
"""


def test_the_plug_in_gathers_one_run():
    Path("test_mine.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "assay.pytest_plugin", "--assay-out", "run"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    results = json.loads(Path("run/results.json").read_text())["results"]
    assert [(one["op"], one["direction"], one["status"]) for one in results] == [
        *[("good", "backward", "pass"), ("good", "forward", "pass")] * 2,
        ("bad", "forward", "fail"),
    ]
    assert len({(one["check"], one["direction"]) for one in results}) == 5
    assert results[-1]["failures"][0]["severity"] in ("inexact", "wrong")
    assert "def test_bad" in results[-1]["failures"][0]["snippet"]
    assert all(Path("run", name).exists() for name in ("junit.xml", "summary.md", "index.html"))


def test_importing_assay_imports_no_framework():
    program = "import sys, assay, assay.pytest_plugin; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
