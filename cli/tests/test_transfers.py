"""Host transfers, residency and device errors, planted on the simulated device."""

import json
import re

import pytest
from driver import assay, check, subject

ON_SIM = "--device sim --jobs 1 --dtype f32 "


def failures(run, **wanted):
    return [failure for row in run.results(**wanted) for failure in row.get("failures", [])]


@pytest.fixture(scope="module")
def detours(tmp_path_factory):
    """One run, in which a known finding covers every wrong value of `neg`."""
    folder = tmp_path_factory.mktemp("detours")
    case = {
        "op": "neg",
        "args": {"t": {"dtype": "f32", "shape": [1], "data": [1]}},
        "want": {"result": [2]},
    }
    finding = {"id": "wrong-neg", "reason": "a test", "ops": ["neg"], "case": case}
    (folder / "known.json").write_text(json.dumps({"format": 1, "findings": [finding]}))
    ops = "exp,sin,neg,floor,ceil,adam_step,zeros_like,rand_like,cos,nonzero"
    flags = f"{ON_SIM} --suite golden --op {ops}"
    return check(folder, flags, "--known", folder / "known.json", "--subject", subject("detouring"))


@pytest.mark.parametrize(
    ("op", "direction", "line"),
    [
        ("exp", "forward", "forward: 1 download by aten::to > aten::copy_"),
        ("exp", "forward", "forward: 1 upload by aten::to > aten::copy_"),
        ("exp", "backward", "backward: 1 upload by ToCopyBackward0 > aten::to > aten::copy_"),
        ("sin", "backward", "backward: 1 download by MulBackward0 > aten::to > aten::copy_"),
        ("neg", "forward", "forward: 1 download by aten::item > aten::_local_scalar_dense"),
        ("floor", "forward", "forward: 1 wait by aten::nonzero"),
        ("ceil", "forward", "forward: 1 wait by device_synchronize"),
        ("rand_like", "forward", "forward: 1 download by aten::item > aten::_local_scalar_dense"),
    ],
)
def test_a_detour_is_named(detours, op, direction, line):
    (failure,) = failures(detours, op=op, direction=direction)
    assert failure["cause"] == "host transfer"
    assert line in failure["message"].splitlines()


def test_a_detour_in_an_optimizer_has_that_phase(detours):
    (failure,) = failures(detours, op="adam_step")
    assert re.match(r"optimizer: \d+ downloads? by aten::item", failure["message"])


def test_an_output_left_on_the_host_is_named(detours):
    (failure,) = failures(detours, op="zeros_like")
    assert failure["cause"] == "off the device"
    assert failure["message"].startswith("result is not on the device")


def test_no_known_finding_excuses_a_transfer(detours):
    assert {row["known_cases"] for row in detours.results(op="neg")} == {0}


def test_a_host_scalar_and_the_harness_make_no_transfer(detours):
    rows = [row for row in detours.results(op="cos") if row["direction"] != "second"]
    rows += detours.results(op="sin", direction="forward")
    assert [(row["status"], row["transfers"]) for row in rows] == [("pass", 0)] * 3


def test_a_declared_transfer_passes_and_is_counted(detours):
    (row,) = detours.results(op="nonzero")
    assert (row["status"], row["transfers"]) == ("pass", row["cases"])
    total = sum(row["transfers"] for row in detours.results() if row["direction"] != "second")
    assert f"host transfers and waits: {total} in " in detours.output


def test_a_detour_is_replayed(detours):
    command = next(words for words in detours.replay_commands() if "/floor-" in words[-1])
    replayed = assay(*command)
    assert replayed.returncode == 1
    assert "1 wait by aten::nonzero" in replayed.stdout


def test_generated_cases_and_laws_catch_a_detour(tmp_path):
    flags = ON_SIM + "--suite property --check differential,layout --op floor --cases 4"
    run = check(tmp_path, flags, "--subject", subject("detouring"))
    for name in ("differential", "layout"):
        assert {failure["cause"] for failure in failures(run, check=name)} == {"host transfer"}


def test_a_subject_without_an_observer_is_not_observed(tmp_path):
    flags = ON_SIM + "--suite golden --op exp --prefix other_"
    run = check(tmp_path, flags, "--subject", subject("partial"))
    assert run.status == 0, run.output
    assert {row["transfers"] for row in run.results(status="pass")} == {"not observed"}
    assert "host transfers and waits: not observed" in run.output


def test_an_observer_that_sees_nothing_fails(tmp_path):
    flags = ON_SIM + "--suite golden --op cos"
    run = check(tmp_path, flags, "--subject", subject("detouring"), BLIND_OBSERVER="1")
    assert [failure["cause"] for failure in failures(run)] == ["blind observer"]


def poisoned(folder, flags, **environment):
    return check(folder, ON_SIM + flags, "--subject", subject("poisoning"), **environment)


def test_a_lost_device_is_charged_to_its_case_once(tmp_path):
    # One golden of ceil in this dtype is empty.
    flags = "--device sim --jobs 1 --dtype bf16 --suite golden --op ceil,floor,sin"
    run = check(tmp_path, flags, "--subject", subject("poisoning"))
    assert run.status == 1
    (failure,) = failures(run)
    assert (failure["status"], failure["cause"], failure["count"]) == ("crash", "device lost", 1)
    assert "again in a fresh worker" in failure["message"]
    assert 0 in json.loads((tmp_path / failure["case_file"]).read_text())["args"]["t"]["shape"]
    assert run.statuses(op="floor") == run.statuses(op="sin") == {"pass"}


def test_an_op_that_keeps_losing_the_device_is_given_up(tmp_path):
    run = poisoned(tmp_path, "--suite golden --op cos,sin")
    assert sum(failure["count"] for failure in failures(run)) == 3
    assert run.output.count("CRASH") == 1
    assert "skipped, 3 cases of the op have lost the device: cos" in run.output
    assert run.statuses(op="sin") == {"pass"}


def test_a_loss_that_does_not_come_back_is_charged_to_no_case(tmp_path):
    run = poisoned(tmp_path, "--suite golden --op exp", POISON_MARKER=str(tmp_path / "lost"))
    assert run.status == 1
    (failure,) = failures(run)
    assert (failure["cause"], failure["count"]) == ("device lost, not confirmed", 1)
    assert "noticed after exp" in failure["message"]
    assert run.statuses(op="exp") == {"pass"}


def test_a_loss_in_another_request_is_confirmed_too(tmp_path):
    run = poisoned(tmp_path, "--suite property --check invalid --op trunc,floor --cases 1")
    (failure,) = failures(run)
    assert "again in a fresh worker" in failure["message"]
    assert run.statuses(op="floor") == {"pass"}
