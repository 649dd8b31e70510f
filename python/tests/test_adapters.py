"""A user's own adapter, as docs/frameworks.md describes it."""

import json
import os

import pytest
from program import ROOT, assay, check

NUMPY = (ROOT / "examples" / "adapter" / "numpy_adapter.py").read_text()
# `abs`, with a slope of 1 at 0.
KINKED = """
from assay.subjects import Convention
OPS = {"abs": np.abs}
def gradients(function, inputs, upstream):
    return function(*inputs), [np.where(inputs[0] >= 0, upstream[0], -upstream[0])]
"""


def test_the_example_is_short_and_passes(tmp_path):
    done = check(tmp_path, NUMPY)
    assert done.returncode == 0, done.stdout
    assert "7 of " in done.stdout
    assert len(NUMPY.splitlines()) < 40


@pytest.mark.parametrize(
    ("spelling", "severity", "words"),
    [
        ("np.exp(t) * t.dtype.type(1 + 1e-5)", "inexact", "got"),
        ("np.exp(t, out=t)", "crash", "t was changed"),
        ("np.exp(t) if t.size != 17 else __import__('os').abort()", "crash", "Aborted"),
        ("np.exp(t) if t.ndim < 3 else t.no_such_thing", "wrong", "AttributeError"),
        ("np.exp(t) > 0", "wrong", "dtype bool"),
    ],
)
def test_a_mistake_is_caught(tmp_path, spelling, severity, words):
    source = f"{NUMPY}\nOPS['exp'] = lambda t: {spelling}"
    done = check(tmp_path, source, "--op", "exp", "--suite", "golden", "--dtype", "f32")
    assert done.returncode == 1
    assert any(f["severity"] == severity and words in f["message"] for f in done.failures)


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("del to_numpy", "an adapter needs to_numpy"),
        ("OPS['lgo'] = np.log", "there is no lgo; did you mean log?"),
        ("OPS['exp'] = lambda x: x", "arguments of exp: there is no x"),
        ("DTYPES['float32'] = np.float32", "DTYPES: there is no float32"),
        (
            "from assay.subjects import Convention\n"
            "CONVENTIONS = [Convention('a', 'b', promotes={'add': ('a', 'c')})]",
            "arguments of add: there is no c",
        ),
        ("import no_such_module", "No module named 'no_such_module'"),
        ("def broken(:", "SyntaxError"),
    ],
)
def test_a_bad_adapter_gets_its_cause(tmp_path, addition, words):
    done = check(tmp_path, f"{NUMPY}\n{addition}", "--op", "exp")
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--subject", "pytorch"), "pytorch is none of torch, torch.compile"),
        (("--subject", "torch", "--raw"), "are for C libraries"),
        (
            ("--subject", ROOT / "examples/adapter/numpy_adapter.py", "--device", "mps"),
            "no device mps",
        ),
    ],
)
def test_bad_flags_get_their_cause(tmp_path, flags, words):
    done = assay("check", "--out", tmp_path, *flags)
    assert done.returncode == 2
    assert words in done.stderr


def test_import_loads_a_module_first_and_start_gets_the_device(tmp_path):
    (tmp_path / "back_end.py").write_text("import numpy\nnumpy.devices = ['xpu:1']")
    source = f"{NUMPY}\ndef start(options):\n    assert options['device'] in np.devices"
    flags = ("--op", "neg", "--suite", "golden", "--device", "xpu:1")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert check(tmp_path, source, *flags, "--import", "back_end", env=environment).returncode == 0
    assert check(tmp_path, source, *flags, env=environment).returncode == 2


def test_a_dtype_that_the_machine_lacks_is_said_once(tmp_path):
    source = f"{NUMPY}\nstart = lambda options: {{'f64': 'it is switched off'}}"
    done = check(tmp_path, source, "--op", "neg,exp", "--suite", "golden")
    assert done.returncode == 0
    assert done.stdout.count("it is switched off") == 1
    assert {r["status"] for r in done.results if r["dtype"] == "f64"} == {"unsupported"}


def test_nothing_is_converted_to_a_dtype_that_the_machine_lacks(tmp_path):
    source = f"""{NUMPY}
start = lambda options: {{"f64": "it is switched off"}}
def to_dtype(t, dtype):
    assert dtype != np.float64
    return t.astype(dtype)
OPS = {{"to_dtype": to_dtype}}
"""
    done = check(tmp_path, source, "--op", "to_dtype", "--dtype", "f32", "--suite", "golden")
    assert done.returncode == 0, done.stdout
    assert any(r["status"] == "pass" for r in done.results)


@pytest.mark.parametrize(("slope", "status"), [(None, 1), (1, 0), (-1, 1)])
def test_a_kink_is_judged_by_the_declared_slope(tmp_path, slope, status):
    declared = (
        f"CONVENTIONS = [Convention('a kink', 'its manual', slopes={{'abs': {{0: {slope}}}}})]"
    )
    done = check(
        tmp_path,
        NUMPY + KINKED + (declared if slope else ""),
        "--op",
        "abs",
        "--check",
        "values,differential",
    )
    assert done.returncode == status, done.stdout
    assert ("convention: a kink (its manual)" in done.stdout) == bool(slope)


PROMOTING = """
from assay.subjects import Convention
DTYPES = {"f16": np.float16, "f32": np.float32, "i32": np.int32}
def weak(t, scalar):
    t = t.astype(np.float32) if t.dtype.kind == "i" else t
    return t, t.dtype.type(scalar)
OPS = {
    "add_scalar": lambda t, scalar: np.add(*weak(t, scalar)),
    "eq_scalar": lambda t, scalar: np.equal(*weak(t, scalar)).astype(weak(t, 0)[0].dtype),
}
CONVENTIONS = [Convention(
    "numbers are weak", "its manual", promotes={"add_scalar": ("t", "scalar")},
    compares={"eq_scalar": ("t", "scalar")}, widens={"i32": "f32"},
)]
"""
SHARING = """
from assay.subjects import Convention
def largest(t, dim, keepdim):
    global winners
    dim = dim if t.ndim else None
    winners = t == np.max(t, dim, keepdims=True)
    winners = winners, winners.sum(dim, keepdims=True).astype(t.dtype)
    return np.max(t, dim, keepdims=keepdim)
OPS = {"max_dim": largest}
def gradients(function, inputs, upstream):
    outputs, (mask, ties) = function(*inputs), winners
    return outputs, [np.where(mask, upstream[0].reshape(ties.shape) / ties, 0)]
CONVENTIONS = [Convention("ties share", "its manual", shares_ties=["max_dim"])]
"""


@pytest.mark.parametrize(
    ("source", "mistake"),
    [
        (PROMOTING, ("t.dtype.type(scalar)", "t.dtype.type(scalar * 1.001)")),
        (SHARING, (" / ties,", ",")),
    ],
    ids=["promotion", "ties"],
)
def test_calls_are_judged_by_their_convention(tmp_path, source, mistake):
    def status(source):
        flags = ("--op", "add_scalar,eq_scalar,max_dim", "--check", "values,differential")
        return check(tmp_path, NUMPY + source, *flags).returncode

    assert status(source) == 0
    assert status(source + "CONVENTIONS = []") == 1
    assert status(source.replace(*mistake)) == 1


def test_a_convention_leaves_out_only_its_calls(tmp_path):
    source = f"""{NUMPY}
from assay.subjects import Convention
OPS["exp"] = lambda t: np.exp(t) if t.ndim < WRONG_FROM else t
has_batch = lambda op, args: args["t"].ndim > 2
CONVENTIONS = [Convention("matrices only", "its manual", leaves_out=has_batch)]
"""
    flags = ("--op", "exp", "--suite", "golden")
    assert check(tmp_path, source + "WRONG_FROM = 3", *flags).returncode == 0
    assert check(tmp_path, source + "WRONG_FROM = 2", *flags).returncode == 1


def test_a_subject_that_compiles_gets_few_cases_and_is_told(tmp_path):
    source = f"{NUMPY}\nCASES_PER_OP = 8"
    few = check(tmp_path, source, "--op", "exp")
    assert sum(r["cases"] for r in few.results if r["suite"] == "golden") == 8
    assert {r["check"] for r in few.results} == {"values", "differential"}
    assert "all but 8 stored and 2 generated cases" in few.stdout
    every = check(tmp_path, source, "--op", "exp", "--thorough", "--suite", "golden")
    assert sum(r["cases"] for r in every.results) > 30
    assert "left out" not in every.stdout


def test_a_worker_that_has_grown_is_replaced(tmp_path):
    source = f"""{NUMPY}
CASES_PER_OP = 3
open({str(tmp_path / "starts")!r}, "a").write("x")
kept = []
OPS["neg"] = lambda t: (kept.append(np.ones(600 << 20, np.uint8)), -t)[1]
"""
    assert check(tmp_path, source, "--op", "neg", "--suite", "golden").returncode == 0
    assert (tmp_path / "starts").read_text() == "xx"


def test_only_the_inputs_of_a_known_crash_are_skipped(tmp_path):
    known = tmp_path / "known.json"
    finding = {
        "id": "odd",
        "reason": "why",
        "ops": ["neg"],
        "causes": ["crash"],
        "where": ["elements == 17"],
    }
    known.write_text(json.dumps({"format": 1, "findings": [finding]}))
    source = (
        f"{NUMPY}\nOPS['neg'] = lambda t: __import__('os').abort() if t.size in SIZES else -t\n"
    )
    flags = ("--op", "neg", "--suite", "golden", "--known", known)
    done = check(tmp_path, source + "SIZES = [17]", *flags)
    assert done.returncode == 0
    assert "skipped, it would meet the known crash odd: neg" in done.stdout
    planting = ("--subject", tmp_path / "adapter.py", "--kind", "generic", *flags)
    assert " caught" in assay("mutate", *planting, "--out", tmp_path / "planted").stdout
    assert check(tmp_path, source + "SIZES = [17, 33]", *flags).returncode == 1


def test_a_law_with_its_own_request_skips_a_known_crash_too(tmp_path):
    known = tmp_path / "known.json"
    finding = {"id": "odd", "reason": "why", "ops": ["neg"], "causes": ["crash"]}
    known.write_text(json.dumps({"format": 1, "findings": [finding]}))
    source = f"{NUMPY}\nfill = np.ndarray.fill\nOPS['neg'] = lambda t: __import__('os').abort()\n"
    flags = ("--op", "neg", "--check", "aliasing")
    assert check(tmp_path, source, *flags).returncode == 1
    done = check(tmp_path, source, *flags, "--known", known)
    assert not done.failures
    assert "skipped, it would meet the known crash odd: neg" in done.stdout


@pytest.mark.parametrize(
    ("total", "stepwise", "status"),
    [("t.cumsum()[-1]", False, 1), ("t.cumsum()[-1]", True, 0), ("t.cumsum()[-2]", True, 1)],
)
def test_a_stepwise_finding_covers_narrow_steps_and_no_more(tmp_path, total, stepwise, status):
    source = f"{NUMPY}\nOPS = {{'sum': lambda t: {total} if t.size > 1 else t.sum()}}"
    source += "\nDTYPES = {'f16': np.float16}"
    finding = {"id": "half-sum", "reason": "it sums in f16", "ops": ["sum"]}
    finding |= {"stepwise": True} if stepwise else {"error": 1e-4}
    (tmp_path / "known.json").write_text(json.dumps({"format": 1, "findings": [finding]}))
    flags = ("--check", "differential", "--op", "sum", "--dtype", "f16", "--cases", 60)
    done = check(tmp_path, source, *flags, "--known", tmp_path / "known.json")
    assert done.returncode == status, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("factor", "as_if", "status"),
    [(1, None, 1), (1, "narrowed_scalars", 0), (1.002, "narrowed_scalars", 1)],
)
def test_a_finding_with_a_formula_covers_that_and_no_more(tmp_path, factor, as_if, status):
    spelling = f"(t.astype('f4') + np.float16(np.float32(scalar))) * np.float32({factor})"
    source = f"{NUMPY}\nOPS = {{'add_scalar': lambda t, scalar: np.asarray({spelling}, t.dtype)}}"
    source += "\nDTYPES = {'f16': np.float16}"
    finding = {"id": "half-scalar", "reason": "it rounds the scalar", "ops": ["add_scalar"]}
    finding |= {"as_if": as_if} if as_if else {"error": 1e-4}
    (tmp_path / "known.json").write_text(json.dumps({"format": 1, "findings": [finding]}))
    flags = ("--check", "values", "--op", "add_scalar", "--dtype", "f16")
    done = check(tmp_path, source, *flags, "--known", tmp_path / "known.json")
    assert done.returncode == status, done.stdout + done.stderr
