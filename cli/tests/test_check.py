"""`assay check` on Assay's own library: coverage, files, filters and exit statuses."""

import sys
from collections import Counter
from xml.etree import ElementTree

import ml_dtypes  # noqa: F401 (gives NumPy bf16)
import pytest
from driver import CASES, Run, assay, check
from safetensors import safe_open

from assay_reference.catalogue.entry import FLOAT_DTYPES
from codegen.table import read_table


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    return check(tmp_path_factory.mktemp("golden"), "--suite golden", ASSAY_PYTHON="/no/python")


def test_the_goldens_pass_without_python(golden):
    assert golden.status == 0, golden.output
    assert golden.statuses() <= {"pass", "known"}
    assert sum(row["cases"] for row in golden.results()) >= 10_000


def test_every_op_was_really_compared_in_every_dtype_and_direction(golden):
    """unit.runtime_coverage does the same for the functions that are not ops."""
    rows = golden.results()
    ran = {(row["op"], row["dtype"], row["direction"]) for row in rows if row["cases"]}
    wanted = set()
    for function in read_table():
        for dtype in function.dtypes:
            wanted.add((function.name, dtype, "forward"))
            if function.kind == "op" and function.gradients and dtype in FLOAT_DTYPES:
                wanted.add((function.name, dtype, "backward"))
    assert wanted - ran == set()


def test_junit_agrees_with_the_results(golden):
    root = ElementTree.parse(golden.folder / "junit.xml").getroot()
    assert len(root.findall("*/testcase")) == int(root.get("tests")) == len(golden.results())
    assert root.get("failures") == "0"


def test_the_goldens_are_safetensors():
    with safe_open(CASES / "golden" / "unary.safetensors", "numpy") as file:
        assert file.metadata()["format"] == "2"
        assert file.get_tensor("log1p/f32").size > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--op sofmax", "did you mean 'softmax'?"),
        ("--op add,zz*", "no op matches 'zz*'"),
        ("--op gelu --dtype i32", "nothing to check"),
        ("--op add --device cuda:99", "cuda"),
        ("--op add --device tpu", "expected the device"),
        ("--op add --prefix other_", "is --prefix right?"),
        ("--op add --subject /dev/null", "cannot load the subject"),
        ("--shard 3/2", "--shard"),
        ("--op add --check layout,nope", "no check matches 'nope'"),
        ("--time nan", "--time"),
        ("--dtype f8", "--dtype"),
        ("--cases 5 --time 5", "excludes"),
    ],
)
def test_a_run_that_cannot_start_says_why(tmp_path, flags, message):
    run = check(tmp_path, flags)
    assert run.status == 2
    assert message in run.output


def test_an_earlier_run_is_kept(tmp_path):
    for op in ("neg", "abs"):
        run = check(tmp_path, f"--suite golden --jobs 1 --op {op}")
    assert {row["op"] for row in run.results()} == {"abs"}
    assert {row["op"] for row in Run(0, "", tmp_path / "earlier").results()} == {"neg"}


def test_the_seed_alone_decides_the_cases(tmp_path):
    def fingerprints(flags):
        run = check(tmp_path, f"--suite property --cases 30 {flags}")
        keys = ("check", "op", "dtype", "direction", "cases", "elements", "worst_ratio")
        return Counter(tuple(row[key] for key in keys) for row in run.results())

    whole = fingerprints("--op matmul,sum_dim --seed 7 --jobs 2")
    second_shard = fingerprints("--op matmul,sum_dim --seed 7 --jobs 1 --shard 2/2")
    assert whole == fingerprints("--op matmul --seed 7 --jobs 1") + second_shard
    assert whole != fingerprints("--op matmul,sum_dim --seed 8")


def python_whose_reference(tmp_path, statement):
    """A Python whose reference runs the statement before each answer."""
    python = tmp_path / "python"
    python.write_text(
        f"#!{sys.executable}\n"
        "import os, runpy, signal\n"
        "from assay_reference.answer import Question\n"
        "sound = Question.answer\n"
        "def answer(self):\n"
        f"    {statement}\n"
        "    return sound(self)\n"
        "Question.answer = answer\n"
        "runpy.run_module('assay_reference', run_name='__main__')\n"
    )
    python.chmod(0o755)
    return str(python)


def test_ctrl_c_keeps_the_results_so_far(tmp_path):
    # The goldens are done when the reference is first asked. A second signal would end the run.
    sent = tmp_path / "sent"
    once = f"os.path.exists('{sent}') or (os.mkdir('{sent}'), os.kill(os.getppid(), signal.SIGINT))"
    python = python_whose_reference(tmp_path, once)
    run = check(tmp_path / "out", "--op add --jobs 1 --time 500", ASSAY_PYTHON=python)
    assert run.status == 2
    assert run.document["environment"]["complete"] is False
    assert run.statuses(suite="golden") == {"pass"}


def test_a_crash_of_the_reference_costs_one_case(tmp_path):
    crash = "if self._case['args']['t']['shape'][-1:] == [3]: os.abort()"
    python = python_whose_reference(tmp_path, crash)
    flags = "--suite property --check differential --op neg --dtype i32 --cases 60"
    run = check(tmp_path / "out", flags, ASSAY_PYTHON=python)
    (row,) = run.results()
    assert (run.status, row["status"], row["cases"]) == (1, "crash", 60)
    assert "the reference crashed" in row["failures"][0]["message"]
    assert assay(*run.replay_commands()[0]).returncode == 0
