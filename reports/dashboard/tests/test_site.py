"""`assay report`: which runs it takes, what it compares, and what it does to the site's folder."""

import json
import re
import shutil

import pytest
from driver import assay
from planted_adapters import SLOPPY, SLOPPY_FINDINGS, check_adapter
from typed_runs import result, timings, write_run

PASSING = [result("exp"), result("log")]
FAILING = [result("exp", "fail"), result("log")]


def report(site, *arguments):
    """The details of each run, in the page's order."""
    done = assay("report", *arguments, "--out", site)
    assert done.returncode == 0, done.stderr
    page = (site / "index.html").read_text()
    runs = json.loads(re.search(r'id="overview">(.*?)</script>', page)[1])["runs"]
    return [run | data(site, f"run-{run['id']}") for run in runs]


def data(site, name):
    script = (site / "dashboard-files" / "data" / f"{name}.js").read_text()
    return json.loads(script.split(", ", 1)[1].removesuffix(");\n"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_runs_are_ordered_by_start_and_taken_once(tmp_path):
    nights = tmp_path / "all nights"
    # More than are read at a time, and named against their order.
    folders = [write_run(nights / "2026" / f"{30 - day}", day, PASSING) for day in range(1, 20)]
    write_run(folders[0] / "earlier", 25, FAILING)
    runs = report(tmp_path / "site", f"{nights}/", folders[3], folders[4] / "results.json")
    assert [run["folder"] for run in runs] == list(map(str, folders))
    assert [run["previous"]["folder"] for run in runs[1:]] == list(map(str, folders[:-1]))
    assert len(report(tmp_path / "site", folders[0], folders[0] / "earlier")) == 2


def test_the_previous_run_is_one_of_the_same_kind(tmp_path):
    first = write_run(tmp_path / "runs/first", 1, PASSING)
    write_run(tmp_path / "runs/sim", 2, FAILING, device="sim")
    write_run(tmp_path / "runs/raw", 3, FAILING, raw=True)
    write_run(tmp_path / "runs/mutate", 4, [result("exp", suite="mutate")], command="mutate")
    write_run(tmp_path / "runs/last", 5, PASSING)
    _, sim, raw, mutate, last = report(tmp_path / "site", tmp_path / "runs")
    assert sim["previous"] is None
    assert mutate["previous"] is None
    assert raw["track"] == "cpu --raw"
    assert raw["previous"]["caveat"] == "that run had other switches"
    assert last["previous"]["folder"] == str(first)
    assert last["previous"]["groups"] == []


def test_subjects_share_no_history(tmp_path):
    times = timings({"op/exp/assay": 100})
    torch = write_run(tmp_path / "runs/1", 1, PASSING, times, name="torch")
    write_run(tmp_path / "runs/2", 2, FAILING, times, name="jax")
    write_run(tmp_path / "runs/3", 3, [result("exp", "skip"), result("log")], times)
    write_run(tmp_path / "runs/4", 4, PASSING, times, name="torch")
    first, jax, library, last = report(tmp_path / "site", tmp_path / "runs", "--baseline", torch)
    assert [run["track"] for run in (jax, library, last)] == ["jax cpu", "cpu", "torch cpu"]
    assert [run[other] for run in (jax, library) for other in ("previous", "baseline")] == [
        None
    ] * 4
    assert library["verdict"] == "passed"
    assert last["previous"]["folder"] == last["baseline"]["folder"] == str(torch)
    assert first["trend"] == last["trend"] != jax["trend"]


def test_a_run_keeps_one_small_example_of_each_known_finding_and_its_remarks(tmp_path):
    run = check_adapter(tmp_path, "sloppy", SLOPPY, SLOPPY_FINDINGS)
    assert run.status == 0, run.output
    kept = [item for row in run.results() for item in row.get("known_examples", {}).items()]
    grades = [(name, example["severity"]) for name, example in kept]
    assert grades == [("exp-scaled", "inexact"), ("long-log1p", "wrong"), ("neg-aborts", "crash")]
    (_, small), (_, pinned), _ = kept
    assert "..." not in small["inputs"][0]
    assert pinned["arguments"] == "t[2001]"
    assert not (run.folder / "failures").exists()
    summary = (run.folder / "summary.md").read_text()
    assert "subject sloppy " in summary
    assert "| convention: &lt;/script>&lt;img" in summary
    assert r"(its \| manual) |" in summary


def test_each_device_has_its_own_baseline(tmp_path):
    cpu = write_run(tmp_path / "cpu", 1, PASSING)
    sim = write_run(tmp_path / "sim", 2, PASSING, device="sim")
    new = write_run(tmp_path / "new", 3, FAILING, device="sim")
    pinned, run = report(tmp_path / "site", cpu, new, "--baseline", sim, "--baseline", cpu)
    assert pinned["isBaseline"]
    assert run["baseline"]["folder"] == str(sim)
    assert run["baseline"]["regressions"] == 1


def test_a_baseline_with_other_switches_counts_only_for_a_single_run(tmp_path):
    pinned = write_run(tmp_path / "pinned", 1, PASSING)
    new = write_run(tmp_path / "new", 2, [result("exp", "skip"), result("log")], tf32=True)
    assert report(tmp_path / "site", new, "--baseline", pinned)[-1]["verdict"] == "regressed"
    assert report(tmp_path / "site", pinned, new, "--baseline", pinned)[-1]["verdict"] == "passed"


@pytest.mark.parametrize(
    ("results", "settings", "verdict"),
    [
        (PASSING, {}, "passed"),
        (FAILING, {}, "failed"),
        ([result("exp", "crash")], {"complete": False}, "failed"),
        ([result("exp", "skip"), result("log")], {}, "regressed"),
        (PASSING, {"complete": False}, "incomplete"),
        ([result("sin", "unsupported")], {}, "incomplete"),
        ([*PASSING, result("raw", "crash", suite="nightly")], {}, "incomplete"),
    ],
)
def test_verdict(tmp_path, results, settings, verdict):
    old = write_run(tmp_path / "old", 1, PASSING)
    new = write_run(tmp_path / "new", 2, results, **settings)
    assert report(tmp_path / "site", old, new)[-1]["verdict"] == verdict


def test_other_hardware_has_its_own_trend(tmp_path):
    for day, time, hardware in [(1, 100, "A"), (2, 200, "A"), (3, 900, "B")]:
        times = timings({"op/exp/assay": time}, hardware)
        write_run(tmp_path / "runs" / str(day), day, PASSING, times)
    first, second, third = report(tmp_path / "site", tmp_path / "runs")
    assert first["trend"] == second["trend"] != third["trend"]
    assert (second["verdict"], third["verdict"]) == ("regressed", "passed")
    assert data(tmp_path / "site", f"trend-{first['trend']}")["benchmarks"][0]["slower"] == [1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("results.json", '{"format": 1, "environment": {}, "results": [{"op": '),
        ("results.json", '{"format": 99, "environment": {}, "results": []}'),
        ("results.json", ""),
        ("benchmarks.json", "[1, 2"),
    ],
)
def test_a_bad_file_is_named_and_the_other_runs_show(tmp_path, name, text):
    good = write_run(tmp_path / "good", 1, PASSING)
    bad = write_run(tmp_path / "bad", 2, PASSING)
    (bad / name).write_text(text)
    done = assay("report", good, bad, "--out", tmp_path / "site")
    assert done.returncode == 0
    assert done.stderr.count(str(bad / name)) == 1
    assert done.stdout.startswith("1 run in")


def test_a_run_that_died_is_named(tmp_path):
    write_run(tmp_path / "nights/good", 1, PASSING)
    (tmp_path / "nights/dead/failures").mkdir(parents=True)
    done = assay("report", tmp_path / "nights", "--out", tmp_path / "site")
    assert done.returncode == 0
    assert str(tmp_path / "nights/dead") in done.stderr


def test_without_a_readable_run_the_site_is_kept(tmp_path):
    site = tmp_path / "site"
    good = write_run(tmp_path / "good", 1, PASSING)
    report(site, good)
    before = contents(site)
    (tmp_path / "empty").mkdir()
    for arguments in [[tmp_path / "empty"], [good, tmp_path / "misspelt"]]:
        done = assay("report", *arguments, "--out", site)
        assert done.returncode == 2
        assert str(arguments[-1]) in done.stderr
        assert contents(site) == before


def test_a_rebuild_drops_stale_data_and_keeps_all_else(tmp_path):
    old = write_run(tmp_path / "old", 1, [result("stale_op")], timings({"stale_op/assay": 1}))
    new = write_run(tmp_path / "new", 2, PASSING)
    (new / "notes.txt").write_text("mine")
    own = contents(new)
    report(new, old, new)
    report(new, new)
    after = contents(new)
    assert own.items() <= after.items()
    assert not any(b"stale_op" in text for text in after.values())


@pytest.mark.parametrize("name", ["index.html", "dashboard-files/main.js"])
def test_a_file_of_the_user_is_not_overwritten(tmp_path, name):
    mine = tmp_path / "site" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    done = assay("report", write_run(tmp_path / "run", 1, PASSING), "--out", tmp_path / "site")
    assert done.returncode == 2
    assert "would be overwritten" in done.stderr
    assert contents(tmp_path / "site") == {mine: b"mine"}


def test_only_files_in_failures_are_published(tmp_path):
    rows = [result("exp", "fail"), result("log", "fail")]
    rows[0]["failures"][0]["case_file"] = "failures/exp.json"
    rows[1]["failures"][0]["case_file"] = "../notes.json"
    run = write_run(tmp_path / "run", 1, rows)
    (run / "failures").mkdir()
    (run / "failures/exp.json").write_text("{}")
    shutil.copy(run / "failures/exp.json", tmp_path / "notes.json")
    failures = report(tmp_path / "site", run)[0]["failures"]
    assert [failure["caseText"] for failure in failures] == ["{}", ""]
