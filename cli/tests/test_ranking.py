"""Severities, the order of failures, `--fail-on`, and the limits on a subject's text."""

import re
from xml.etree import ElementTree

import pytest
from driver import assay, check, subject
from stored_runs import command, edited, rewrite

SEVERITIES = ["edge", "inexact", "wrong", "crash"]
# In the order of their names, the mildest comes first.
PLANTED = {"trunc": "crash", "sigmoid": "wrong", "atan": "inexact", "abs": "edge"}


def graded(folder, flags):
    return check(folder, f"--suite golden --jobs 1 {flags}", "--subject", subject("graded"))


def failures(run, **wanted):
    return [failure for row in run.results(**wanted) for failure in row.get("failures", [])]


def worst(run, **wanted):
    return max((item["severity"] for item in failures(run, **wanted)), key=SEVERITIES.index)


def cause_lines(text):
    """The severity and the first word of each line that stands for a cause."""
    return re.findall(rf"^(?:  |- \*\*)({'|'.join(SEVERITIES)})\W+([\w']+)", text, re.MULTILINE)


def summary_of(run):
    return (run.folder / "summary.md").read_text()


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    return graded(tmp_path_factory.mktemp("four"), f"--dtype f32 --op {','.join(PLANTED)}")


def test_each_mistake_gets_its_severity(four):
    assert {op: worst(four, op=op) for op in PLANTED} == PLANTED
    assert four.status == 1


def test_the_terminal_and_the_summary_lead_with_the_worst(four):
    lines = cause_lines(four.output)
    assert four.output.splitlines()[1].split()[:2] == ["crash", "trunc"]
    assert list(dict.fromkeys(op for _, op in lines)) == list(PLANTED)
    assert cause_lines(summary_of(four)) == lines
    assert f"failing: {', '.join(PLANTED)}\n" in four.output


def test_one_cause_in_many_dtypes_is_one_line(tmp_path):
    run = graded(tmp_path, "--op sigmoid")
    assert len(failures(run, direction="forward")) >= 4
    assert run.output.count("sigmoid forward") == 1


@pytest.mark.parametrize(("op", "severity"), PLANTED.items())
def test_the_gate_lets_only_milder_failures_pass(four, tmp_path, op, severity):
    case = next(item for item in failures(four, op=op) if item["severity"] == severity)
    replay = ("replay", "--subject", subject("graded"), four.folder / case["case_file"])
    assert f"severity: {severity}\n" in assay(*replay).stdout
    for gate in SEVERITIES[SEVERITIES.index(severity) :][:2]:
        status = int(gate == severity)
        assert assay(*replay, "--fail-on", gate).returncode == status
        run = graded(tmp_path / gate, f"--dtype f32 --op {op} --fail-on {gate}")
        assert (run.status, worst(run)) == (status, severity)
        assert summary_of(run).startswith(f"# assay check: {'failed' if status else 'passed, '}")
        junit = ElementTree.parse(run.folder / "junit.xml").getroot()
        assert (int(junit.get("failures")) + int(junit.get("errors")) > 0) == bool(status)


def test_a_nightly_run_follows_the_gate(tmp_path):
    flags = ["--device", "cpu", "--op", "abs", "--jobs", 1, "--time", 20, "--fail-on", "crash"]
    night = command(
        "nightly", *flags, "--subject", subject("graded"), "--out", tmp_path, folder=tmp_path
    )
    assert cause_lines(night.output)
    assert "at or above --fail-on crash: 0 of" in night.output
    # A slow machine may starve a stage, which is no failure.
    assert night.status in (0, 2)


def test_an_unknown_gate_is_refused(tmp_path):
    run = graded(tmp_path, "--op abs --fail-on mild")
    assert run.status == 2
    assert "inexact" in run.output


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    root = tmp_path_factory.mktemp("shards")
    flags = "--dtype f32 --op abs,atan --fail-on wrong --shard"
    return [graded(root / str(number), f"{flags} {number}/2") for number in (1, 2)]


def merge(folder, runs, *more):
    return command("merge", *(run.folder for run in runs), "--out", folder, *more, folder=folder)


def test_merging_keeps_the_grades_and_the_strictest_gate(shards, tmp_path):
    merged = merge(tmp_path / "same", shards)
    assert merged.status == 0
    assert failures(merged) == failures(shards[0]) + failures(shards[1])
    assert all(item["symptoms"] for item in failures(merged))
    assert merge(tmp_path / "asked", shards, "--fail-on", "inexact").status == 1
    strict = edited(shards[1], tmp_path / "strict", {"fail_on": "edge"})
    assert merge(tmp_path / "mixed", [shards[0], strict]).status == 1


def test_a_new_failure_below_the_gate_is_no_regression(shards, tmp_path):
    sound = edited(shards[0], tmp_path / "sound", status="pass", failures=[])
    lenient = command("compare", sound.folder, shards[0].folder)
    assert lenient.status == 0
    assert "new failures below --fail-on" in lenient.output
    strict = edited(shards[0], tmp_path / "strict", {"fail_on": "edge"})
    assert command("compare", sound.folder, strict.folder).status == 1


def test_results_without_severities_open_and_count_as_wrong(shards, tmp_path):
    older = []
    for run in shards:
        document = run.document
        del document["environment"]["fail_on"]
        for row in document["results"]:
            for failure in row.get("failures", []):
                del failure["severity"], failure["symptoms"]
        older.append(rewrite(tmp_path / run.folder.name, document))
    merged = merge(tmp_path / "out", older, "--fail-on", "wrong")
    assert merged.status == 1
    assert {severity for severity, _ in cause_lines(merged.output)} == {"wrong"}
    assert command("compare", older[0].folder, shards[0].folder).status == 0


def test_own_mistakes_come_before_worse_inherited_ones(tmp_path):
    run = graded(tmp_path, "--raw --op abs,expm1 --dtype f32")
    assert {item.get("inherited") for item in failures(run, op="expm1")} == {
        "expm1-gradient-cancels"
    }
    for text in (run.output, summary_of(run)):
        lines = cause_lines(text)
        assert (lines[0], lines[-1]) == (("edge", "abs"), ("inexact", "libtorch's"))


def test_a_mistake_in_an_op_with_a_recorded_fault_is_not_inherited(tmp_path):
    flags = "--suite golden --jobs 1 --raw --op sigmoid --dtype bf16"
    raw = check(tmp_path / "raw", flags)
    assert {item.get("inherited") for item in failures(raw)} == {"half-gradient-from-result"}
    planted = graded(tmp_path / "planted", "--raw --op sigmoid --dtype bf16")
    for direction in ("forward", "backward"):
        assert any("inherited" not in item for item in failures(planted, direction=direction))


def test_a_run_in_which_everything_fails_stays_readable(shards, tmp_path):
    document = shards[0].document
    row = shards[0].results(status="fail")[0]
    document["results"] = [row | {"op": f"op{number}"} for number in range(300)]
    merged = merge(tmp_path / "out", [rewrite(tmp_path / "many", document), shards[1]])
    assert len(merged.output.splitlines()) < 130
    assert re.search(r"and \d+ more \(.*edge\)", merged.output)


def test_a_subjects_text_is_cut_and_cannot_steer_the_terminal(tmp_path):
    run = graded(tmp_path, "--op neg,trunc")
    (failure, *_) = failures(run, op="neg")
    assert re.search("first words .*cut.* last words", failure["message"])
    assert len(failure["message"]) < 2100
    assert len(run.document["environment"]["build"]["cpu"]) <= 2000
    assert "[2J" in failures(run, op="trunc")[0]["message"]
    replayed = assay(*run.replay_commands()[0]).stdout
    for text in (run.output, replayed, summary_of(run)):
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
        assert len(text) < 20_000
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 2_000_000
