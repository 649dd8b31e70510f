"""Each kind of call that bug reports turn on is drawn, and a fault in it alone is caught."""

import json
import subprocess
import sys

import pytest
from program import assay, check

pytest.importorskip("torch")

STOCK = """
import torch
import assay.subjects.adapters.torch as stock
from assay.subjects.adapters.torch import *
USES = {}
"""
# Each has its op, the flags that select its cases, and the adapter with FAULTY in it.
FAULTS = {
    "overlap": (
        "add_",
        "--suite golden --dtype f32",
        """
def add_(t, other):
    if not FAULTY or t.shape != other.shape or t.ndim != 2 or t.numel() > 999 or t.requires_grad:
        return t.add_(other.clone())
    for row in range(len(t)):
        t[row].add_(other[row].clone())
OPS = {"add_": add_}
""",
    ),
    "one gradient": (
        "cat2",
        "--suite golden --dtype f32",
        """
def cat2(a, b, dim):
    if FAULTY and b.requires_grad and not a.requires_grad:
        b = 2 * b - b.detach()
    return torch.cat([a, b], dim)
OPS = {"cat2": cat2}
""",
    ),
    "far argument": (
        "triu",
        "--suite property --check differential --seed 1 --cases 200 --dtype f32",
        """
def triu(t, diagonal):
    wrapped = (diagonal + 2**31) % 2**32 - 2**31 if FAULTY else diagonal
    return t.triu(max(-(2**20), min(wrapped, 2**20)))
OPS = {"triu": triu}
""",
    ),
    "far integers": (
        "maximum",
        "--suite golden --dtype i64",
        """
def maximum(a, b):
    if FAULTY and a.dtype == b.dtype:
        return torch.where(a - b > 0, a, b)
    return torch.maximum(a, b)
OPS = {"maximum": maximum}
""",
    ),
    "long dim": (
        "argsort",
        "--suite golden --dtype f32",
        """
def argsort(t, dim, descending):
    order = t.argsort(dim, descending=descending)
    return order % 2**16 if FAULTY else order
OPS = {"argsort": argsort}
""",
    ),
    "long list": (
        "foreach_zero_",
        "--suite golden --dtype f32",
        "OPS = {'foreach_zero_': lambda tensors: torch._foreach_zero_("
        "tensors[: 110 if FAULTY else None])}",
    ),
    "second derivative": (
        "sin",
        "--suite golden --dtype f32",
        """
class Sine(torch.autograd.Function):
    @staticmethod
    def forward(context, t):
        context.save_for_backward(t)
        return t.sin()

    @staticmethod
    def backward(context, upstream):
        slope = context.saved_tensors[0].cos()
        return upstream * (slope + 1e-3 * FAULTY * (slope - slope.detach()))
OPS = {"sin": Sine.apply}
""",
    ),
    "one cast of one value": (
        "to_dtype",
        "--suite property --check sweep --dtype bf16",
        """
def to_dtype(t, dtype):
    if FAULTY and dtype == torch.float8_e4m3fn:
        t = t.masked_fill(t == 1.3125, 1.375)
    return t.to(dtype)
OPS = {"to_dtype": to_dtype}
""",
    ),
    "bytes": (
        "mul",
        "--suite golden --dtype u8",
        """
def mul(a, b):
    saturates = FAULTY and a.dtype == b.dtype
    return (a.int() * b.int()).clamp(max=255).byte() if saturates else a * b
OPS = {"mul": mul}
""",
    ),
    "large index": (
        "bitwise_not",
        "--suite property --check large-index",
        """
def bitwise_not(t):
    result = ~t
    if FAULTY:
        result.view(-1)[2**31 :] = 0
    return result
OPS = stock.OPS | {"bitwise_not": bitwise_not}
""",
    ),
}


@pytest.mark.parametrize("faulty", [False, True])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_in_one_kind_of_call_is_caught(tmp_path, kind, faulty):
    op, flags, source = FAULTS[kind]
    done = check(tmp_path, f"{STOCK}FAULTY = {faulty}\n{source}", "--op", op, *flags.split())
    if kind == "large index" and {result["status"] for result in done.results} == {"skip"}:
        pytest.skip(done.results[0]["reason"])
    assert done.returncode == int(faulty), done.stdout + done.stderr
    failed = {result["direction"] for result in done.results if result["status"] == "fail"}
    assert (failed == {"second"}) == (faulty and kind == "second derivative")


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
