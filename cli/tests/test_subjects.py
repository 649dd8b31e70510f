"""`assay check --subject`: wrong, partial and unstable libraries."""

import json
import math
from xml.etree import ElementTree

import pytest
from driver import assay, check, subject


def test_four_planted_mistakes_fail_on_just_those_ops(tmp_path):
    run = check(tmp_path / "it's here", "--suite golden", "--subject", subject("faulty"))
    assert run.status == 1
    assert {row["op"] for row in run.results(status="fail")} == {
        "log1p",
        "expm1",
        "var",
        "adam_step",
    }
    command = run.replay_commands()[0]
    assert assay(*command).returncode == 1
    assert assay("replay", command[-1]).returncode == 0


def test_a_generated_failure_is_shrunk(tmp_path):
    flags = "--suite property --check differential --op var --dtype f32"
    run = check(tmp_path, flags, "--subject", subject("faulty"))
    (row,) = run.results(direction="forward")
    failure = next(item for item in row["failures"] if item["cause"] == "result values")
    saved = json.loads((tmp_path / failure["case_file"]).read_text())
    assert math.prod(saved["args"]["t"]["shape"]) <= 3


def test_a_known_finding_covers_only_its_own_failures(tmp_path):
    def finding(op, data, want):
        tensor = {"dtype": "f32", "shape": [2], "data": data}
        case = {"op": op, "args": {"t": tensor}, "want": {"result": want}, "rtol": 1e-6}
        return {"id": f"wrong-{op}", "reason": "a test", "ops": [op], "case": case}

    known = tmp_path / "known.json"
    findings = [finding("var", [0, 2], [2]), finding("neg", [1], [-1])]
    known.write_text(json.dumps({"format": 1, "findings": findings}))
    flags = "--suite golden --op var,neg,log1p --dtype f32"
    run = check(tmp_path / "out", flags, "--known", known, "--subject", subject("faulty"))
    assert run.statuses(op="var", direction="forward") == {"known"}
    assert "fail" not in run.statuses(op="var")
    assert "fail" in run.statuses(op="log1p")
    assert "the pinned case of the known finding wrong-neg now passes" in run.output


def partial(folder, flags):
    return check(folder, flags, "--subject", subject("partial"), "--prefix", "other_")


def test_a_partial_subject_is_judged_on_what_it_has(tmp_path):
    run = partial(tmp_path, "--op exp,tanh_op --check values,differential --cases 200")
    assert run.status == 0, run.output
    assert run.statuses(op="tanh_op") == run.statuses(dtype="f16") == {"unsupported"}
    assert run.statuses(op="exp", dtype="f32", direction="backward") == {"pass"}
    assert any("layout" in row.get("regimes", {}) for row in run.results(op="exp"))


@pytest.mark.parametrize("flags", ["--suite golden --op tanh_op", "--suite golden --op exp --raw"])
def test_judging_nothing_is_no_success(tmp_path, flags):
    assert partial(tmp_path, flags).status == 2


@pytest.mark.parametrize("switch", ["--tf32", "--deterministic", "--attention math"])
def test_a_switch_that_the_subject_lacks_stops_the_run(tmp_path, switch):
    run = partial(tmp_path, f"--suite golden --op exp {switch}")
    assert run.status == 2
    assert f"{switch.split()[0]} needs other_set_" in run.output


def unstable(folder, flags):
    return check(folder, flags, "--subject", subject("unstable"))


def test_a_crash_costs_one_case(tmp_path):
    run = unstable(tmp_path, "--suite property --check differential --op neg --dtype f32 --cases 8")
    assert run.status == 1
    crashed = run.results(status="crash")
    assert sum(row["cases"] for row in run.results()) >= 8
    assert (tmp_path / crashed[0]["failures"][0]["case_file"]).exists()
    error = ElementTree.parse(tmp_path / "junit.xml").find(".//error")
    assert "<last words>" in error.text


def test_a_hang_costs_one_case(tmp_path):
    run = unstable(tmp_path, "--suite golden --op ceil --dtype f32,f64 --timeout 2")
    assert run.status == 1
    assert "timeout" in run.statuses(dtype="f32")
    assert run.statuses(dtype="f64") == {"pass"}


def test_damage_to_inputs_guards_and_handles_is_noticed(tmp_path):
    run = unstable(tmp_path, "--op floor,trunc,fill_ --dtype i32 --check differential --cases 20")
    for damage in ("t was changed", "live handles changed by 1", "outside its elements"):
        assert damage in run.output


def test_a_broken_read_back_is_reported_once(tmp_path):
    run = unstable(tmp_path, "--suite golden --op exp,add --dtype bf16,f64")
    assert [row["op"] for row in run.results(status="fail")] == ["from_blob"]
    assert run.statuses(op="exp", dtype="bf16") == {"skip"}
    assert run.statuses(op="exp", dtype="f64") == {"pass"}
