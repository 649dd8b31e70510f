"""`assay nightly`: stages, passes, the budget, and what survives an early end."""

import json
import shlex
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from driver import ASSAY, BUILD, CASES, Run, assay, check, subject
from stored_runs import edited

STAGES = ["runtime", "golden", "e2e", "collective", "property", "raw"]
STAGES += ["large-index", "search", "bench"]


def nightly(folder, flags, *more, **environment):
    done = assay("nightly", "--out", folder, "--jobs", 1, *flags.split(), *more, **environment)
    return Run(done.returncode, done.stdout + done.stderr, folder)


def stopped_after(stage, stop, folder, flags, program=ASSAY, more=()):
    """A nightly run with time to spare, which is sent the signal once it has reported the stage."""
    command = [program, "nightly", "--out", folder, "--jobs", "1", "--time", "3000", *flags.split()]
    output = ""
    with subprocess.Popen(
        [*command, *more], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout:
            output += line
            if line.startswith(f"stage {stage} "):
                process.send_signal(stop)
    return Run(process.returncode, output, folder)


def stages_of(run):
    return {stage["name"]: stage for stage in run.document["environment"]["stages"]}


def junit_of(run):
    return ElementTree.parse(run.folder / "junit.xml").getroot()


def build_with_own_cases(folder):
    """The build, with a copy of the cases that a test may change."""
    shutil.copytree(BUILD / "share", folder / "share", symlinks=True)
    (folder / "share/assay/cases").unlink()
    shutil.copytree(CASES, folder / "share/assay/cases")
    (folder / "lib").symlink_to(BUILD / "lib")
    (folder / "bin").mkdir()
    (folder / "bin/assay-worker").symlink_to(BUILD / "bin/assay-worker")
    return shutil.copy(ASSAY, folder / "bin")


def add_regression(folder, name, want):
    tensor = {"dtype": "f32", "shape": [1], "data": [2]}
    case = {"format": 1, "op": "neg", "args": {"t": tensor}, "want": {"result": [want]}}
    (folder / f"share/assay/cases/regressions/{name}.json").write_text(json.dumps(case))


def test_without_a_gpu_the_nightly_run_fails_and_replaces_the_last_runs_results(tmp_path):
    (tmp_path / "results.json").write_text("last night")
    run = nightly(tmp_path, "", CUDA_VISIBLE_DEVICES="")
    assert run.status == 2
    assert "cannot use cuda" in run.output
    assert run.statuses() == {"crash"}
    assert junit_of(run).get("errors") == "1"
    assert (tmp_path / "earlier/results.json").read_text() == "last night"


def test_raw_faults_are_known_and_ctrl_c_keeps_the_results(tmp_path):
    run = stopped_after("raw", signal.SIGINT, tmp_path, "--device cpu --op eq_scalar --seed 1")
    assert run.status == 2, run.output
    assert run.document["environment"]["complete"] is False
    assert list(stages_of(run)) == STAGES
    plain, raw = run.results(check="regression:eq-scalar-large-integer")
    assert (plain.get("switches"), plain["status"]) == (None, "pass")
    assert (raw["switches"], raw["status"], raw["known"]) == ("--raw", "known", ["worked-around"])
    assert run.document["environment"]["regressions_passing_raw"] == []
    assert "FAIL" not in run.output
    assert not run.results(suite="golden", unfinished=True)
    assert (tmp_path / "summary.md").read_text().startswith("# assay nightly: did not finish")

    junit = junit_of(run)
    assert (junit.get("failures"), junit.get("errors")) == ("0", "0")
    names = [(test.get("classname"), test.get("name")) for test in junit.iter("testcase")]
    assert len(set(names)) == len(names) == len(run.results())


def test_what_fails_both_ways_fails_and_a_needless_workaround_is_named(tmp_path):
    program = build_with_own_cases(tmp_path)
    add_regression(tmp_path, "always-wrong", want=7)
    add_regression(tmp_path, "fixed", want=-2)
    flags = "--device sim --op neg --seed 1"
    run = stopped_after("raw", signal.SIGTERM, tmp_path / "out", flags, program)
    assert run.status == 1, run.output
    assert run.document["environment"]["regressions_passing_raw"] == ["fixed"]
    (raw,) = run.results(check="regression:always-wrong", switches="--raw")
    assert raw["status"] == "fail"
    (failure,) = raw["failures"]
    assert shlex.split(failure["replay"])[2:-1] == ["--raw", "--device", "sim"]
    assert (run.folder / failure["case_file"]).exists()


def test_a_killed_nightly_run_keeps_its_finished_stages(tmp_path):
    run = stopped_after("golden", signal.SIGKILL, tmp_path, "--device cpu --op neg")
    assert run.document["environment"]["complete"] is False
    assert run.statuses(suite="golden") == {"pass"}
    assert run.statuses(suite="nightly", op="search") == {"skip"}
    assert f"seed {run.document['environment']['seed']}," in run.output


def test_a_stage_that_cannot_run_does_not_stop_the_later_ones(tmp_path):
    program = build_with_own_cases(tmp_path)
    (tmp_path / "share/assay/cases/golden/unary.safetensors").unlink()
    flags = "--device cpu --op neg --seed 1"
    run = stopped_after("property", signal.SIGINT, tmp_path / "out", flags, program)
    assert "neg has no golden cases" in stages_of(run)["golden"]["error"]
    assert run.statuses(suite="nightly", op="golden") == {"crash"}
    assert run.statuses(suite="golden") == {"skip"}
    plain = [row for row in run.results(suite="property") if "switches" not in row]
    assert {row["status"] for row in plain if row["check"] != "large-index"} == {"pass"}


def test_a_nightly_run_with_a_stage_that_cannot_run_does_not_pass(tmp_path):
    run = nightly(tmp_path, "--device cpu --op rand", ASSAY_PYTHON="/no/python")
    assert run.status == 2
    assert "the stage property could not run" in run.output


def test_the_budget_ends_a_hung_case_and_reports_the_rest_as_skipped(tmp_path):
    flags = "--device cpu --op ceil --time 12 --timeout 3000"
    run = nightly(tmp_path, flags, "--subject", subject("unstable"))
    assert run.document["environment"]["complete"] is True
    assert stages_of(run)["golden"]["cut_short"] == "the time budget ran out"
    assert "the stage golden was starved" in run.output
    assert "before it compared anything" in stages_of(run)["property"]["error"]
    left_out = {(row["status"], row["reason"]) for row in run.results(suite="property")}
    assert left_out == {("skip", "the time budget ran out")}
    assert all(row["unfinished"] for row in run.results(suite="property"))


def test_a_nightly_run_that_is_too_short_for_its_checks_does_not_pass(tmp_path):
    run = nightly(tmp_path, "--device cpu --family unary,conv,rnn --time 4 --seed 1")
    assert run.status == 2, run.output
    assert "was starved" in run.output
    assert run.statuses(suite="nightly", op="property") == {"timeout"}
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("# assay nightly: a stage could not run, or was starved")
    assert "its time ran out" in summary


def test_a_stage_that_finishes_without_a_comparison_does_not_pass(tmp_path):
    settings = tmp_path / "settings.json"
    settings.write_text(json.dumps({"format": 1, "leave_out": {"linear": "a test"}}))
    flags = "--device cpu --op mlp,rand --settings"
    run = stopped_after("e2e", signal.SIGINT, tmp_path / "out", flags, more=[settings])
    assert stages_of(run)["golden"]["comparisons"] > 0
    assert stages_of(run)["e2e"]["error"] == "it compared nothing"


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    return check(tmp_path_factory.mktemp("pinned"), "--suite golden --op rand --jobs 1")


def test_a_regression_from_the_baseline_fails_a_nightly_run_whose_checks_held(pinned, tmp_path):
    before = (pinned.folder / "results.json").read_bytes()
    flags = "--device cpu --op rand,exp --prefix other_"
    more = ["--subject", subject("partial"), "--baseline", pinned.folder]
    run = stopped_after("golden", signal.SIGINT, tmp_path, flags, more=more)
    assert run.statuses() <= {"pass", "unsupported", "skip"}
    assert run.status == 1
    assert "rand  f32 forward  golden distribution: pass -> unsupported" in run.output
    assert "regressions from the baseline" in (tmp_path / "summary.md").read_text().split("\n")[0]
    assert (pinned.folder / "results.json").read_bytes() == before


def test_a_baseline_that_cannot_serve_is_refused_before_the_nightly_run(pinned, tmp_path):
    other_device = edited(pinned, tmp_path / "sim", {"device": "sim"})
    for baseline, out, message in [
        (tmp_path, tmp_path / "out", "results.json: cannot be read"),
        (other_device.folder, tmp_path / "out", "expected a run on cpu"),
        (pinned.folder, pinned.folder, "expected another folder"),
    ]:
        run = nightly(out, "--device cpu --op rand --baseline", baseline)
        assert run.status == 2
        assert message in run.output
    assert not (tmp_path / "out").exists()
    assert not (pinned.folder / "earlier").exists()
