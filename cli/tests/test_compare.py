"""`assay compare`: each way to be a regression, and each way not to be one."""

import json
import signal
import subprocess
import time

import pytest
from driver import ASSAY, Run, assay, check, subject
from stored_runs import command, edited, rewrite, with_times

FLAGS = "--op log1p,exp --suite golden,property --check values,differential --cases 24 --jobs 1"
STORED = {"op": "exp", "suite": "golden", "dtype": "f32", "direction": "forward"}
DRAWN = STORED | {"suite": "property"}
OTHER_SEED = {"seed": 2}
PROMISED_KEYS = ("suite", "op", "dtype", "device", "direction", "status", "cases")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    run = check(tmp_path_factory.mktemp("sound"), FLAGS)
    assert run.status == 0, run.output
    return run


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return check(tmp_path_factory.mktemp("a faulty run"), FLAGS, "--subject", subject("faulty"))


def compare(old, new, *flags):
    return command("compare", old.folder, new.folder, *flags)


def headings(comparison):
    lines = comparison.output.splitlines()
    titles = {line.split(" (")[0] for line in lines if line.endswith(")") and line[0] != " "}
    return titles - {"differences in the environment"}


def test_a_run_does_not_differ_from_itself(sound):
    comparison = compare(sound, sound)
    assert comparison.status == 0
    assert comparison.output.startswith(f"{len(sound.results())} results compared; 0 left out")
    assert comparison.output.endswith("no regression\n")


def test_a_new_failure_comes_with_a_command_that_replays_it(sound, faulty):
    comparison = compare(sound, faulty)
    assert comparison.status == 1
    assert "new failures" in headings(comparison)
    assert assay(*comparison.replay_commands()[0]).returncode == 1


def test_a_fixed_failure_and_an_old_one_are_no_regressions(sound, faulty):
    fixed = compare(faulty, sound)
    assert (fixed.status, headings(fixed)) == (0, {"fixed failures"})
    old = compare(faulty, faulty)
    assert (old.status, headings(old)) == (0, set())


def test_an_op_that_the_subject_no_longer_has_is_a_regression(sound, tmp_path):
    partial = check(tmp_path, FLAGS, "--subject", subject("partial"), "--prefix", "other_")
    assert partial.status == 0
    comparison = compare(sound, partial)
    assert (comparison.status, headings(comparison)) == (1, {"no longer checked"})
    assert "log1p  f32 forward  golden values: pass -> unsupported" in comparison.output


PASS, FAIL, CRASH = ({"status": status} for status in ("pass", "fail", "crash"))
KNOWN = {"status": "known", "known": ["a-finding"]}
SKIP = {"status": "skip", "cases": 0, "not_run": 1}
REJECTED = {"status": "skip", "cases": 0, "rejected": 1}
UNFINISHED = {"unfinished": True}
SMALL, LARGE = {"worst_ratio": 0.2}, {"worst_ratio": 0.9}


def failing(cause="result values", error=0.001, count=1):
    symptoms = [{"cause": cause, "relative_error": error}]
    return FAIL | {"failures": [FAIL | {"cause": cause, "count": count, "symptoms": symptoms}]}


WITHOUT_SYMPTOMS = FAIL | {"failures": [FAIL | {"cause": "result values"}]}
ADDED_FINDING = OTHER_SEED | {"known_findings": [{"id": "a-finding", "reason": "", "ops": []}]}


@pytest.mark.parametrize(
    ("where", "before", "after", "environment", "status", "heading"),
    [
        (STORED, PASS, CRASH, {}, 1, "new failures"),
        (STORED, KNOWN, FAIL, {}, 1, "new failures"),
        (STORED, SKIP, FAIL, {}, 1, "new failures"),
        (STORED, FAIL, CRASH, {}, 1, "new failures"),
        (DRAWN, PASS, FAIL, OTHER_SEED, 1, "new failures"),
        (DRAWN, failing(), failing("refused"), OTHER_SEED, 1, "new failures"),
        (STORED, failing(), failing(error=0.01), {}, 1, "new failures"),
        (STORED, failing(), failing(count=2), {}, 1, "new failures"),
        (STORED, failing(), failing("result bias", 0.0015), {}, 0, None),
        (DRAWN, failing(), failing(error=0.01, count=2), OTHER_SEED, 0, None),
        (STORED, WITHOUT_SYMPTOMS, failing(), {}, 0, None),
        (STORED, WITHOUT_SYMPTOMS, failing("result shape"), {}, 1, "new failures"),
        (STORED, KNOWN, KNOWN | {"known_cases": 2}, {}, 1, "newly known"),
        (STORED, PASS, SKIP, {}, 1, "no longer checked"),
        (STORED, FAIL, SKIP, {}, 1, "no longer checked"),
        (STORED, PASS, {"cases": 1, "not_run": 1}, {}, 1, "no longer checked"),
        (DRAWN, PASS, SKIP, OTHER_SEED, 1, "no longer checked"),
        (DRAWN, PASS, REJECTED, OTHER_SEED, 0, None),
        (DRAWN, {"not_run": 1}, SKIP, OTHER_SEED, 0, None),
        (STORED, PASS, KNOWN, OTHER_SEED, 1, "newly known"),
        (DRAWN, PASS, KNOWN, {}, 1, "newly known"),
        (DRAWN, PASS, KNOWN, ADDED_FINDING, 1, "newly known"),
        (DRAWN, PASS, KNOWN, OTHER_SEED, 0, None),
        (STORED, KNOWN, PASS, {}, 0, "fixed findings"),
        (DRAWN, KNOWN, PASS, OTHER_SEED, 0, None),
        (STORED, FAIL, KNOWN, {}, 0, "failures that a known finding now covers"),
        (DRAWN, FAIL, PASS, OTHER_SEED, 0, "failures not met again, on other cases"),
        (DRAWN, FAIL | {"cases": 999}, PASS, {}, 0, "failures not met again, on other cases"),
        (STORED, SKIP, PASS, {}, 0, "newly checked"),
        (STORED, SMALL, LARGE, OTHER_SEED, 0, "errors that grew inside their bound"),
        (DRAWN, SMALL, LARGE, {}, 0, "errors that grew inside their bound"),
        (DRAWN, SMALL, LARGE, OTHER_SEED, 0, None),
        (STORED, SMALL, {"worst_ratio": 0.25}, {}, 0, None),
        (STORED, PASS, SKIP | UNFINISHED, {}, 0, None),
        (STORED, FAIL, PASS | UNFINISHED, {}, 0, None),
        (STORED, UNFINISHED, FAIL, {}, 0, "failures that could not be compared"),
        (DRAWN, {"dtype": "i32"}, FAIL, OTHER_SEED, 1, "new failures"),
        (DRAWN, {"switches": "--raw"}, FAIL, {}, 0, "failures that could not be compared"),
    ],
)
def test_what_a_change_means(sound, tmp_path, where, before, after, environment, status, heading):
    old = edited(sound, tmp_path / "old", where=where, **before)
    new = edited(sound, tmp_path / "new", environment, where, **after)
    comparison = compare(old, new)
    assert (comparison.status, headings(comparison)) == (status, {heading} - {None})


def test_a_filtered_run_is_neither_a_regression_nor_a_fix(sound, faulty, tmp_path):
    part = check(tmp_path, "--op exp --suite golden --dtype f64 --jobs 1")
    left_out = len(sound.results()) - len(part.results())
    assert f"{left_out} left out" in compare(sound, part).output
    for whole in (sound, faulty):
        comparison = compare(whole, part)
        assert (comparison.status, headings(comparison)) == (0, set())
    assert compare(part, faulty).status == 0


def test_a_run_that_was_out_of_time_is_neither_a_regression_nor_a_fix(faulty, tmp_path):
    short = check(tmp_path, "--op log1p,exp --suite golden,property --jobs 1 --time 0.001")
    assert short.results(check="differential", status="skip", unfinished=True)
    assert not short.results(suite="golden", unfinished=True)
    comparison = compare(faulty, short)
    assert (comparison.status, headings(comparison)) == (0, {"fixed failures"})
    assert "differential" not in comparison.output.split("differences in")[0]


def test_an_interrupted_check_is_left_out(sound, tmp_path):
    flags = "--op log1p --suite property --check differential --cases 1000000 --jobs 1"
    arguments = [ASSAY, "check", *flags.split(), "--subject", subject("faulty"), "--out", tmp_path]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        while not any(tmp_path.glob("failures/*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    interrupted = Run(process.returncode, "", tmp_path)
    assert interrupted.results(status="fail", unfinished=True)
    assert "nothing in common" in compare(sound, interrupted).output


def test_what_differs_in_the_environment_is_named(sound, tmp_path):
    build = sound.document["environment"]["build"] | {"libtorch": "9.1", "driver": "580"}
    new = edited(sound, tmp_path / "new", {"build": build, "tf32": True, "started": "later"})
    comparison = compare(sound, new)
    assert comparison.status == 0
    assert "differences in the environment (3)" in comparison.output
    assert "driver: none -> 580" in comparison.output
    assert "tf32: false -> true" in comparison.output


@pytest.mark.parametrize(
    ("environment", "changes", "message"),
    [
        ({"device": "cuda"}, {"device": "cuda"}, "different devices, cpu and cuda"),
        ({}, {"op": "other"}, "nothing in common"),
        ({}, UNFINISHED, "nothing in common"),
        ({}, {"status": "good"}, "results.json: results[0]: status: expected one of"),
        ({}, {"cases": "many"}, "results.json: results[0]: cases: expected an integer"),
        ({}, {"status": None}, "results.json: results[0]: expected a suite, an op and a status"),
    ],
)
def test_runs_that_cannot_be_compared(sound, tmp_path, environment, changes, message):
    comparison = compare(sound, edited(sound, tmp_path / "new", environment, **changes))
    assert comparison.status == 2
    assert message in comparison.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("", "is not JSON"),
        ('{"format": 1, "results": [{"suite"', "is not JSON"),
        ("[]", "expected an object"),
        ("[" * 100_000, "nested"),
        ('{"format": 2, "results": 7}', "upgrade Assay"),
        ('{"format": 1, "environment": 7, "results": []}', "environment"),
        ('{"format": 1}', "expected a list of `results`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_named(sound, tmp_path, text, message):
    if text is not None:
        (tmp_path / "results.json").write_text(text)
    comparison = command("compare", sound.folder, tmp_path)
    assert comparison.status == 2
    assert f"{tmp_path}/results.json: " in comparison.output
    assert message in comparison.output


def test_a_typed_file_with_only_the_promised_keys_is_enough(sound, faulty, tmp_path):
    rows = [{key: row[key] for key in PROMISED_KEYS} for row in sound.results()]
    text = json.dumps({"format": 1, "environment": {}, "results": rows}, indent=2)
    (tmp_path / "results.json").write_text("\ufeff// pinned\n" + text, newline="\r\n")
    assert command("compare", f"{tmp_path}/", sound.folder / "results.json").status == 0
    assert command("compare", tmp_path, faulty.folder).status == 1


TIMES = {"op/a/assay": 1e-3, "op/a/aten": 1e-3, "op/b/assay": 1e-6, "op/b/aten": 1e-6}


@pytest.mark.parametrize(
    ("times", "flags", "status", "heading"),
    [
        (TIMES, [], 0, None),
        (TIMES | {"op/a/assay": 1.2e-3}, [], 1, "slower"),
        (TIMES | {"op/a/assay": 1.2e-3}, ["--min-effect", 30], 0, None),
        (TIMES | {"op/a/assay": 0.5e-3}, [], 0, "faster"),
        (TIMES | {"op/a/aten": 2e-3}, [], 0, None),
        ({"op/a/assay": 1e-3}, [], 0, None),
        ({"op/a/assay": 1e-3, "op/b/aten": 1e-6}, [], 1, "no longer timed"),
    ],
)
def test_speed(sound, tmp_path, times, flags, status, heading):
    old = with_times(edited(sound, tmp_path / "old"), TIMES)
    comparison = compare(old, with_times(edited(sound, tmp_path / "new"), times), *flags)
    assert (comparison.status, headings(comparison)) == (status, {heading} - {None})


def test_times_from_other_hardware_are_left_out_but_the_checks_are_not(sound, faulty, tmp_path):
    old = with_times(edited(sound, tmp_path / "old"), TIMES)
    for run, status in ((sound, 0), (faulty, 1)):
        new = with_times(edited(run, tmp_path / str(status)), {"op/a/assay": 1}, "another")
        comparison = compare(old, new)
        assert comparison.status == status
        assert "times were not compared: the hardware differs" in comparison.output


def test_the_markdown_is_bounded_and_keeps_text_as_text(sound, tmp_path):
    row = sound.results()[0]
    rows = [row | {"op": f"<b>*{index}*"} for index in range(500)]
    old = rewrite(tmp_path / "old", sound.document | {"results": rows})
    failure = {"message": "[x](y) <img>\n# no heading\x1b" + "é" * 9999, "replay": "a `b` c"}
    new = edited(old, tmp_path / "new", status="fail", failures=[failure])
    comparison = compare(old, new, "--markdown", tmp_path / "page.md")
    page = (tmp_path / "page.md").read_text()
    assert page.splitlines()[0].endswith(": 500 regressions")
    assert r"**&lt;b>\*0\*" in page
    assert r"\[x\](y) &lt;img> \# no heading é" in page
    assert "`` a `b` c ``" in page
    assert "and 480 more" in page
    assert len(page) < 20_000
    assert "\x1b" not in page + comparison.output
