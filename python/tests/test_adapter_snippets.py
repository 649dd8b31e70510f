"""Snippets in an adapter's own framework, and runs that cannot have any."""

import json
import re
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import numpy as np
import pytest
from program import PROGRAM, ROOT, assay, check

NUMPY = (ROOT / "examples" / "adapter" / "numpy_adapter.py").read_text()
GOLDEN_EXP = ("--op", "exp", "--suite", "golden", "--dtype", "f32")
WRONG = "lambda t: np.exp(t) * 2"


def tensor(data, **more):
    return {"dtype": "f32", "data": data, **more}


def printed_by(snippet):
    """The arrays that it prints, by name."""
    assert "assay" not in snippet.lower()
    printed = {}

    def keep(label, *arrays):
        printed[label.removesuffix(":")] = [np.asarray(array).tolist() for array in arrays]

    exec(snippet, {"print": keep})
    return printed


def replayed(folder, subject, case):
    (folder / "case.json").write_text(json.dumps({"format": 1, **case}))
    output = assay("replay", "--subject", subject, folder / "case.json").stdout
    return re.search(r"^```python\n(.*)^```$", output, re.DOTALL | re.MULTILINE)[1]


def snippet_of(folder, addition, op="exp", args=None, **more):
    (folder / "adapter.py").write_text(f"{NUMPY}\n{addition}")
    case = {"op": op, "args": args or {"t": tensor([0])}, **more}
    return replayed(folder, folder / "adapter.py", case)


def test_a_snippet_shows_the_wrong_value_of_the_run(tmp_path):
    failures = check(tmp_path, f"{NUMPY}\nOPS['exp'] = {WRONG}", *GOLDEN_EXP).failures
    failure = next(failure for failure in failures if failure["cause"] == "result values")
    place, got = re.search(r"result\[(.*?)\]: got ([^,]+),", failure["message"]).groups()
    (result,) = printed_by(failure["snippet"])["result"]
    assert np.float32(result)[tuple(json.loads(f"[{place}]"))] == np.float32(got)
    assert "result = np.exp(t) * 2\n" in failure["snippet"]


@pytest.mark.parametrize(
    "addition",
    [
        f"OPS |= {{'exp': {WRONG}}}",
        f"OPS.update({{'exp': {WRONG}}})",
        f"OPS = dict(OPS, exp={WRONG})",
        "OPS = {**OPS, **{name: lambda t: np.exp(t) * 2 for name in 'exp log'.split()}}",
        "def scaled(f, by):\n    return lambda t: f(t) * by\nOPS['exp'] = scaled(np.exp, 2)",
        # Its helpers have the names of the snippet's variables.
        "result = [2]\ndef t(x: NDArray):\n    y = np.exp(x)\n    return y * result[0]\n"
        "OPS['exp'] = t",
        "BY = 1\ndef start(options):\n    global BY\n    BY = 2\nOPS['exp'] = lambda t: t + BY",
        "import beside\nFACTOR = 0\nOPS['exp'] = lambda t: beside.twice(t) + FACTOR",
        "from beside import *\nif __name__ == '__main__':\n    raise SystemExit",
    ],
)
def test_an_entry_is_cut_however_it_was_added(tmp_path, addition):
    (tmp_path / "beside.py").write_text(
        "import numpy\nFACTOR = 2\ndef twice(t):\n    t = numpy.exp(t)\n    return t * FACTOR\n"
        "OPS = {'exp': twice}"
    )
    assert printed_by(snippet_of(tmp_path, addition)) == {"result": [[2]]}


def test_a_lambda_takes_the_arguments_that_it_names(tmp_path):
    addition = "OPS['lerp'] = lambda weight, b: b * weight**2"
    args = {"a": tensor([1]), "b": tensor([2]), "weight": -3}
    assert printed_by(snippet_of(tmp_path, addition, "lerp", args)) == {"result": [[18]]}


def test_views_gradients_and_switches_are_the_adapters(tmp_path):
    addition = """
np.seterr(over="ignore")
def view(storage, shape, strides, offset):
    steps = [stride * storage.itemsize for stride in strides]
    return np.lib.stride_tricks.as_strided(storage[offset:], shape, steps)
def wrap(function):
    return lambda *arrays: [y + 10 for y in function(*arrays)]
def gradients(function, inputs, upstream):
    return function(*inputs), [3 * upstream[0]]
"""
    args = {"t": tensor([1, 2], strides=[3], offset=1)}
    snippet = snippet_of(tmp_path, addition, "neg", args, upstream=tensor([5, 7]))
    assert "np.seterr(over='ignore')" in snippet
    with np.errstate():
        assert printed_by(snippet) == {"result": [[9, 8]], "grad.t": [[15, 21]]}


def test_the_values_are_shown_where_gradients_are_refused(tmp_path):
    addition = "def gradients(function, inputs, upstream):\n    raise NotImplementedError"
    printed = printed_by(snippet_of(tmp_path, addition, upstream=tensor([1])))
    assert printed == {"no gradients": ["NotImplementedError()"], "result": [[1]], "grad.t": [None]}


def test_an_entry_that_may_have_been_replaced_is_not_shown(tmp_path):
    source = f"{NUMPY}\nfor name in ['exp']:\n    OPS[name] = {WRONG}"
    done = check(tmp_path, source, *GOLDEN_EXP)
    assert done.returncode == 1
    assert re.fullmatch(r"# .*OPS\['exp'\] cannot be cut.*\n", done.failures[0]["snippet"])


def test_a_run_ends_normally_if_python_cannot_write_snippets(tmp_path, monkeypatch):
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\n[ "$3" = assay.snippets ] && echo "not\ntoday" >&2 && exit 3\n'
        f'exec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    monkeypatch.setenv("ASSAY_PYTHON", str(python))
    done = check(tmp_path, f"{NUMPY}\nOPS['exp'] = {WRONG}", *GOLDEN_EXP)
    assert done.returncode == 1
    assert re.fullmatch(r"(#.*\n)+", done.failures[0]["snippet"])
    assert "not\n# today" in done.failures[0]["snippet"]


def test_an_interrupted_run_has_its_snippets(tmp_path):
    hang = "lambda t: __import__('time').sleep(60)"
    (tmp_path / "adapter.py").write_text(f"{NUMPY}\nOPS = {{'exp': {WRONG}, 'log': {hang}}}")
    flags = ["--subject", tmp_path / "adapter.py", "--out", tmp_path / "out", "--jobs", "2"]
    command = [PROGRAM, "check", "--suite", "golden", "--dtype", "f32", "--op", "exp,log", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not any(tmp_path.glob("out/failures/*")):
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        run.communicate()
    document = json.loads((tmp_path / "out" / "results.json").read_text())
    assert not document["environment"]["complete"]
    failure = next(f for result in document["results"] for f in result.get("failures", []))
    assert "result" in printed_by(failure["snippet"])


@pytest.mark.parametrize("framework", ["torch.compile", "jax", "mlx", "tinygrad"])
def test_a_frameworks_snippet_runs_by_itself(tmp_path, framework):
    package = framework.partition(".")[0]
    if find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    case = {"op": "mul", "args": {"a": tensor([3]), "b": tensor([5])}, "upstream": tensor([7])}
    snippet = replayed(tmp_path, framework, case)
    assert package in snippet and "assay" not in snippet.lower()
    output = subprocess.check_output([sys.executable, "-c", snippet], text=True)
    assert re.findall(r"^(\S+): \D*(\d+)", output, re.MULTILINE) == [
        ("result", "15"),
        ("grad.a", "35"),
        ("grad.b", "21"),
    ]
