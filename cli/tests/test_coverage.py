"""A run passes only for what it judged."""

import json
import shutil
import subprocess

import pytest
from driver import ASSAY, BUILD, Run, assay, check, subject
from stored_runs import command

RELUCTANT = ("--subject", subject("reluctant"))


def reluctant(folder, flags):
    return check(folder, f"{flags} --jobs 1", *RELUCTANT)


def heading(run):
    return (run.folder / "summary.md").read_text().split("\n")[0]


@pytest.mark.parametrize("op", ["neg", "exp", "sin"])
def test_an_op_that_takes_no_case_or_only_trivial_ones_is_not_covered(tmp_path, op):
    run = reluctant(tmp_path, f"--op {op} --dtype f32")
    assert run.status == 2, run.output
    assert "0 of 1 ops covered" in run.output
    assert ("takes only trivial cases" in run.output) == (op != "neg")
    assert "pass" not in run.statuses()
    assert "passed" not in heading(run)


def test_upload_and_read_back_alone_are_no_pass_unless_asked_for(tmp_path):
    run = reluctant(tmp_path / "more", "--suite golden --op from_blob,neg,exp")
    assert run.status == 2
    assert "nothing was judged but upload and read-back" in run.output
    assert reluctant(tmp_path / "alone", "--suite golden --op from_blob").status == 0


def test_a_partial_subject_passes_and_its_limits_are_named(tmp_path):
    run = reluctant(tmp_path, "--op exp,cos,abs,floor --check values,differential --dtype f32,f64")
    assert run.status == 0, run.output
    assert "3 of 4 ops covered" in run.output
    assert "not covered: exp" in run.output
    assert "refuses its large cases, and took none of over 16 elements: cos\n" in run.output
    assert "refuses its large cases" in (tmp_path / "summary.md").read_text()
    assert run.statuses(op="abs", dtype="f32") == {"pass"}
    assert run.statuses(op="abs", dtype="f64") == {"unsupported"}


def test_taking_only_trivial_cases_is_a_regression(tmp_path):
    flags = "--suite golden --op exp,floor --jobs 1"
    old, new = check(tmp_path / "old", flags), check(tmp_path / "new", flags, *RELUCTANT)
    done = assay("compare", old.folder, new.folder)
    assert done.returncode == 1
    assert "pass -> unsupported" in done.stdout


@pytest.mark.parametrize(("ops", "status"), [("from_blob,exp", 2), ("floor,exp", 0)])
def test_merged_shards_are_held_to_the_same_rule(tmp_path, ops, status):
    shards = [
        reluctant(tmp_path / str(i), f"--suite golden --op {ops} --shard {i}/2") for i in (1, 2)
    ]
    out = tmp_path / "merged"
    merged = command("merge", *(shard.folder for shard in shards), "--out", out, folder=out)
    assert merged.status == status, merged.output


def test_mutate_plants_nothing_in_an_op_that_is_not_covered(tmp_path):
    flags = ["--suite", "golden", "--op", "from_blob,exp", "--jobs", 1, "--out", tmp_path]
    done = assay("mutate", "--kind", "generic", *flags, *RELUCTANT)
    assert done.returncode == 2, done.stdout + done.stderr
    assert Run(2, "", tmp_path).statuses(op="exp") == {"skip"}


def test_a_replay_that_compares_nothing_does_not_pass(tmp_path):
    tensor = {"dtype": "f32", "shape": [2], "data": [1, 2]}
    case = {"format": 1, "op": "exp", "args": {"t": tensor}}
    (tmp_path / "refused.json").write_text(json.dumps(case))
    (tmp_path / "no-want.json").write_text(json.dumps(case | {"want": {}}))
    assert assay("replay", tmp_path / "refused.json", *RELUCTANT).returncode == 2
    assert assay("replay", tmp_path / "no-want.json").returncode == 2


def test_a_run_whose_time_ends_before_the_generated_cases_does_not_pass(tmp_path):
    run = check(tmp_path, "--op exp --suite golden,property --jobs 1 --time 0.001")
    assert run.statuses(suite="golden") == {"pass"}
    assert run.status == 2
    assert "before any generated case was compared" in run.output


@pytest.mark.parametrize("flags", ["", "--device sim", "--deterministic", "--attention math"])
def test_a_kernel_that_assays_own_library_lacks_is_a_failure(tmp_path, flags):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    (tmp_path / "share").symlink_to(BUILD / "share")
    (tmp_path / "bin/assay-worker").symlink_to(BUILD / "bin/assay-worker")
    (tmp_path / "lib/libassay_sim.so").symlink_to(BUILD / "lib/libassay_sim.so")
    shutil.copy(subject("reluctant"), tmp_path / "lib/libassay.so")
    program = shutil.copy(ASSAY, tmp_path / "bin")
    arguments = f"check --suite golden --op neg,floor --dtype f32 --jobs 1 {flags}".split()
    done = subprocess.run(
        [program, *arguments, "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
        check=False,
    )
    run = Run(done.returncode, done.stdout + done.stderr, tmp_path / "out")
    assert run.status == 1, run.output
    assert (run.statuses(op="neg"), run.statuses(op="floor")) == ({"fail"}, {"pass"})
