"""Each kind of call that bug reports turn on is drawn, and a fault in it alone is caught."""

import json
import subprocess
import sys

import pytest
from program import assay, check

pytest.importorskip("torch")

ADAPTER = """
import torch
import assay.subjects.adapters.torch as stock
from assay.subjects.adapters.torch import *
USES = {}

def add_(t, other):
    if not FAULTY or t.shape != other.shape or t.ndim != 2 or t.numel() > 999 or t.requires_grad:
        return t.add_(other.clone())
    for row in range(len(t)):
        t[row].add_(other[row].clone())

def cat2(a, b, dim):
    if FAULTY and b.requires_grad and not a.requires_grad:
        b = 2 * b - b.detach()
    return torch.cat([a, b], dim)

def triu(t, diagonal):
    wrapped = (diagonal + 2**31) % 2**32 - 2**31 if FAULTY else diagonal
    return t.triu(max(-(2**20), min(wrapped, 2**20)))

def minimum(a, b):
    if FAULTY and a.dtype == b.dtype and a.dtype in (torch.int32, torch.int64):
        return torch.where(a - b < 0, a, b)
    return torch.minimum(a, b)

def argsort(t, dim, descending):
    order = t.argsort(dim, descending=descending)
    return order % 2**16 if FAULTY else order

def foreach_zero_(tensors):
    torch._foreach_zero_(tensors[: 110 if FAULTY else None])

def bitwise_not(t):
    return 127 - t if FAULTY and t.dtype == torch.uint8 else ~t

class Sine(torch.autograd.Function):
    @staticmethod
    def forward(context, t):
        context.save_for_backward(t)
        return t.sin()

    @staticmethod
    def backward(context, upstream):
        slope = context.saved_tensors[0].cos()
        return upstream * (slope + 1e-3 * FAULTY * (slope - slope.detach()).nan_to_num())

def sin(t):
    return Sine.apply(t) if t.is_floating_point() else t.sin()

def to_dtype(t, dtype):
    if FAULTY and (t.dtype, dtype) == (torch.bfloat16, torch.float8_e4m3fn):
        t = t.masked_fill(t == 1.3125, 1.375)
    return t.to(dtype)
"""
# The op whose fault shows only in that kind of call.
KINDS = {
    "overlap": "add_",
    "one gradient": "cat2",
    "far argument": "triu",
    "far integers": "minimum",
    "long dim": "argsort",
    "long list": "foreach_zero_",
    "bytes": "bitwise_not",
    "second derivative": "sin",
    "one cast of one value": "to_dtype",
}


def failures_by_op(folder, faulty):
    ops = ", ".join(f"{op!r}: {op}" for op in KINDS.values())
    source = f"FAULTY = {faulty}\n{ADAPTER}\nOPS = {{{ops}}}"
    done = check(folder, source, "--op", ",".join(KINDS.values()), "--seed", 1)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return {
        op: {
            (result["dtype"], result["direction"], failure["cause"])
            for result in done.results
            for failure in result.get("failures", [])
            if result["op"] == op
        }
        for op in KINDS.values()
    }


@pytest.fixture(scope="module")
def new_failures(tmp_path_factory):
    """Those that PyTorch's own faults do not give."""
    own, planted = (failures_by_op(tmp_path_factory.mktemp("run"), flag) for flag in (False, True))
    return {op: planted[op] - own[op] for op in planted}


@pytest.mark.parametrize("kind", KINDS)
def test_a_default_run_catches_a_fault_in_one_kind_of_call(new_failures, kind):
    directions = {direction for _, direction, _ in new_failures[KINDS[kind]]}
    assert directions
    assert (directions == {"second"}) == (kind == "second derivative")


SHORT_INDEX = """
import assay.subjects.adapters.torch as stock
from assay.subjects.adapters.torch import *

def bitwise_not(t):
    result = ~t
    result.view(-1)[2**31 :] = 0
    return result

OPS = stock.OPS | {"bitwise_not": bitwise_not}
"""


def test_a_32_bit_index_is_caught(tmp_path):
    done = check(tmp_path, SHORT_INDEX, "--op", "bitwise_not", "--check", "large-index")
    (result,) = done.results
    if result["status"] == "skip":
        pytest.skip(result["reason"])
    (failure,) = done.failures
    # The rows before 2^31 are right.
    assert 0 < failure["symptoms"][0]["wrong"] < 0.8 * result["elements"]


def tensor(data, shape=None, **more):
    return {"dtype": "f32", "shape": shape or [len(data)], "data": data, **more}


SQUARE = tensor([1, 2, 3, 4], [2, 2])
TRANSPOSED = tensor([1, 3, 2, 4], [2, 2], strides=[1, 2], within="t")
CASES = {
    "second": (
        {"op": "sin", "args": {"t": tensor([0], tangent=tensor([3]))}, "upstream": tensor([2])},
        "second.upstream",
    ),
    "frozen": (
        {
            "op": "mul",
            "args": {"a": tensor([7], requires_grad=False), "b": tensor([2])},
            "upstream": tensor([3]),
        },
        "21",
    ),
    "copies": (
        {"op": "neg", "args": {"t": SQUARE}, "copies": {"count": 1000, "arguments": ["t"]}},
        "-4",
    ),
}


def replay(folder, case):
    (folder / "case.json").write_text(json.dumps({"format": 1, **case}))
    return assay("replay", "--subject", "torch", folder / "case.json")


@pytest.mark.parametrize("kind", CASES)
def test_a_case_file_says_it_and_its_snippet_runs(tmp_path, kind):
    case, printed = CASES[kind]
    done = replay(tmp_path, case)
    assert done.returncode == 0, done.stdout + done.stderr
    snippet = done.stdout.split("```python\n")[1].split("```")[0]
    shown = subprocess.run([sys.executable, "-I", "-c", snippet], capture_output=True, text=True)
    assert printed in shown.stdout, shown.stdout + shown.stderr


def test_refusing_an_overlap_passes(tmp_path):
    done = replay(tmp_path, {"op": "add_", "args": {"t": SQUARE, "other": TRANSPOSED}})
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"op": "add", "args": {"a": SQUARE, "b": TRANSPOSED | {"within": "a"}}}, "writes to"),
        (
            {"op": "add_", "args": {"t": SQUARE, "other": TRANSPOSED | {"data": [1, 2, 3, 4]}}},
            "where they overlap",
        ),
        (
            {"op": "neg", "args": {"t": tensor([1], requires_grad=False)}, "upstream": tensor([1])},
            "no tensor that requires a gradient",
        ),
        ({"op": "neg", "args": {"t": tensor([1], tangent=SQUARE)}}, "shape and dtype of its"),
        (
            {"op": "neg", "args": {"t": SQUARE}, "copies": {"count": 2, "arguments": ["x"]}},
            "a tensor argument",
        ),
    ],
)
def test_a_case_that_cannot_be_is_refused(tmp_path, case, said):
    done = replay(tmp_path, case)
    assert (done.returncode, said in done.stderr) == (2, True), done.stdout + done.stderr
