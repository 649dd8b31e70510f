"""`--worker`: any process that speaks the protocol is a subject."""

import json
import shlex
import sys

import pytest
from driver import CASES, assay, check

EXAMPLE = CASES.parent / "examples/worker"
WRONG_LOG1P = "OPS['log1p'] = lambda t: np.log(1 + t)"


def worker(tmp_path, change=""):
    """The command of the example, after a statement has changed it."""
    program = tmp_path / "a worker.py"
    source = (EXAMPLE / "worker.py").read_text()
    program.write_text(source.replace("    main()\n", f"    {change}\n    main()\n"))
    return shlex.join([sys.executable, str(program)])


def test_the_example_passes_and_says_what_it_lacks(tmp_path):
    run = check(tmp_path / "out", "--op neg,exp,transpose,add,mlp", "--worker", worker(tmp_path))
    assert run.status == 0, run.output
    assert run.statuses(op="exp", dtype="f32", direction="forward", check="values") == {"pass"}
    assert run.statuses(op="add") | run.statuses(op="exp", dtype="bf16") == {"unsupported"}
    assert "pass" not in run.statuses(op="mlp") | run.statuses(direction="backward")
    assert list(run.document["environment"]["versions"]) == ["numpy"]


def test_a_wrong_op_fails_and_its_case_replays(tmp_path):
    run = check(tmp_path / "out", "--op log1p", "--worker", worker(tmp_path, WRONG_LOG1P))
    assert run.status == 1
    assert assay(*run.replay_commands()[0]).returncode == 1


def test_large_cases_reach_a_worker_without_gradients(tmp_path):
    lazy = "OPS['neg'] = lambda t: t if t.size > 2**16 else -t"
    run = check(tmp_path / "out", "--op neg --suite golden", "--worker", worker(tmp_path, lazy))
    assert run.status == 1


def test_a_crash_costs_one_case(tmp_path):
    crash = "OPS['neg'] = lambda t: sys.exit('gone') if t.shape == (17,) else -t"
    flags = "--op neg --suite golden --dtype f32"
    (row,) = check(tmp_path / "out", flags, "--worker", worker(tmp_path, crash)).results(
        direction="forward"
    )
    assert row["status"] == "crash"
    assert "gone" in row["failures"][0]["message"]
    assert row["cases"] > 20


@pytest.mark.parametrize(
    ("about", "status"),
    [
        ({"subject": "numpy"}, 0),
        ({"subject": "numpy", "since": "1.0"}, 0),
        ({"subject": "numpy", "since": "99"}, 1),
        ({"subject": "numpy", "devices": ["mps"]}, 1),
        ({"subject": "jax"}, 1),
        ({"libtorch": "2.0"}, 1),
    ],
)
def test_a_finding_goes_by_the_subjects_name_and_version(tmp_path, about, status):
    finding = {"id": "log1p", "reason": "adds 1 first", "ops": ["log1p"], "causes": ["result *"]}
    known = tmp_path / "known.json"
    known.write_text(json.dumps({"format": 1, "findings": [finding | about]}))
    command = worker(tmp_path, WRONG_LOG1P)
    run = check(
        tmp_path / "out", "--op log1p --suite golden", "--worker", command, "--known", known
    )
    assert run.status == status


def test_a_device_has_the_subjects_own_name(tmp_path):
    accepts = "sys.argv[-1] = sys.argv[-1].replace('mps:1', 'cpu')"
    flags = "--op neg --suite golden --device mps:1"
    run = check(tmp_path / "out", flags, "--worker", worker(tmp_path, accepts))
    assert (run.status, {row["device"] for row in run.results()}) == (0, {"mps:1"})
    refused = assay("check", *flags.split(), "--worker", worker(tmp_path), "--out", tmp_path / "b")
    assert (refused.returncode, refused.stderr) == (2, "assay: NumPy has no device mps:1\n")


def test_findings_are_written_for_such_a_device(tmp_path):
    command = worker(tmp_path, f"{WRONG_LOG1P}; sys.argv[-1] = sys.argv[-1].replace('mps', 'cpu')")
    flags, known = "--op log1p --suite golden --device mps", tmp_path / "known.json"
    assert check(tmp_path / "a", flags, "--worker", command, "--write-known", known).status == 1
    assert check(tmp_path / "b", flags, "--worker", command, "--known", known).status == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DESCRIPTION['protocol'] = 2", "protocol: expected 1"),
        ("del DESCRIPTION['name']", "name"),
        ("DESCRIPTION['ops'] = ['sofmax']", "did you mean 'softmax'?"),
        ("DESCRIPTION['layouts'] = 'no'", "true or false"),
        ("sys.exit('no licence')", "no licence"),
    ],
)
def test_a_bad_description_is_named(tmp_path, change, message):
    done = assay("check", "--worker", worker(tmp_path, change), "--out", tmp_path / "out")
    assert done.returncode == 2
    assert message in done.stderr
