"""The dashboard in headless Chromium, opened from a file."""

import re
import shlex
import shutil

import pytest
from driver import assay, check
from planted_adapters import MARKUP, check_three
from playwright.sync_api import expect, sync_playwright
from typed_runs import result, timings, write_run

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if not CHROMIUM:
    pytest.skip("there is no Chromium on the PATH", allow_module_level=True)


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        yield browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens a site. The test then fails on any error in the page, or request for a non-file."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.message),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.url.startswith("file:") or faults.append(request.url),
    }

    def open_site(site, state="", width=1300):
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto("about:blank")
        tab.goto(f"{(site / 'index.html').as_uri()}#{state}")
        tab.wait_for_selector("main[aria-busy=false]")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_site
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def build(site, *arguments):
    done = assay("report", *arguments, "--out", site)
    assert done.returncode == 0, done.stderr
    return site


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """On the CPU, `exp` breaks, `log` is fixed and a benchmark slows down. One run is damaged."""
    root = tmp_path_factory.mktemp("history")
    steady = [
        result("sin", worst_ratio=0.9),
        result("sin", dtype="f16", worst_ratio=0.05),
        result("cos", "skip", reason="no time"),
        result("tan", "unsupported"),
        result("sum", "known", family="reduce", known=["sum-overflow"]),
        result("mean", family="reduce"),
        result("mean", "unsupported", family="reduce", direction="backward"),
    ]
    before = [result("exp"), result("log", "fail"), *steady]
    after = [result("exp", "fail"), result("log"), *steady]

    def times(gelu):
        return timings({"op/add/assay": 50, "op/gelu/assay": gelu, "op/gelu/aten": 200})

    pinned = write_run(root / "pinned", 1, [result("exp"), result("log"), *steady], times(100))
    write_run(root / "runs/old", 2, before, times(100))
    write_run(root / "runs/sim", 3, [result("sin"), result("exp")], device="sim")
    write_run(root / "runs/new", 4, after, times(150), build={"libtorch": "2.14.1"})
    (write_run(root / "runs/cut", 5, []) / "results.json").write_text('{"format": 1, "res')
    return build(root / "site", root / "runs", "--baseline", pinned)


def ops(page):
    return page.locator("#matrix tbody .op")


def drawn(chart, look, bottom, top):
    """The values that a series is drawn at, on an axis from `bottom` to `top`."""
    heights = re.findall(r",(\S+)", chart.locator(f"{look} path").get_attribute("d"))
    return [top - (top - bottom) * float(height) / 100 for height in heights]


def test_the_verdict_and_the_changes_come_first(history, visit):
    page = visit(history)
    order = ["Verdict", "Ops", "Failures", "Accuracy", "Training", "Benchmarks"]
    expect(page.locator("section > h2")).to_have_text(order)
    expect(page.locator(".banner")).to_contain_text("Failed")
    expect(page.locator(".problems")).to_contain_text("cut/results.json")
    baseline, previous = page.locator(".run").first.locator(".comparison").all()
    expect(baseline.locator("h5")).to_contain_text(["new failure", "slower", "environment"])
    expect(baseline).not_to_contain_text("fixed")
    expect(previous.locator(".change")).to_contain_text(["exp", "+50%", "log", "2.11.0 → 2.14.1"])


def test_a_change_leads_to_its_failure_or_its_cell(history, visit):
    page = visit(history)
    previous = page.locator(".run").first.locator(".comparison").last
    previous.get_by_role("link", name="exp").click()
    expect(page.locator("#failures .got-want b")).to_have_text(["result[3]", "2", "1", "0.002"])
    expect(page.locator("#failures .got-want")).to_be_in_viewport()
    previous.get_by_role("link", name="log").click()
    expect(page.locator("#matrix aside h3")).to_have_text("log f32")


def test_search_and_filters_narrow_the_matrix_and_survive_a_reload(history, visit):
    page = visit(history)
    expect(ops(page)).to_have_count(7)
    expect(ops(page).first).to_have_text("exp")
    page.keyboard.press("/")
    page.keyboard.type("reduce s*n")
    expect(ops(page)).to_have_text(["sum", "sin", "mean"])
    page.get_by_label("Status").select_option("unrun")
    expect(ops(page)).to_have_text(["mean"])
    page.reload()
    expect(ops(page)).to_have_text(["mean"])
    expect(ops(visit(history, "device=sim"))).to_have_text(["exp", "sin"])
    expect(ops(visit(history, "only=f16"))).to_have_text(["sin"])


def test_what_is_no_pass_differs_in_word_and_look(history, visit):
    page = visit(history, "device=cpu&only=f32")
    cells = page.locator("#matrix tbody .cell")
    expect(ops(page)).to_have_text(["exp", "sum", "tan", "cos", "sin", "mean", "log"])
    expect(cells).to_have_text(["FAIL", "known", "unsup", "skip", "0.90", "0.20", "0.20"])
    looks = cells.evaluate_all(
        "cells => cells.map(getComputedStyle).map(style => style.background + style.border)"
    )
    assert len(set(looks)) == len(looks)
    cells.nth(2).click()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#matrix aside")).to_contain_text("no time")


def test_a_trend_marks_the_slowdown(history, visit):
    page = visit(history)
    expect(page.locator(".benchmarks tbody tr").first).to_contain_text(
        re.compile(r"op/gelu.*\+50% slower.*0\.75")
    )
    chart = page.locator(".trend .chart")
    expect(chart.locator(".keys span")).to_contain_text(["slower", "median", "quartiles"])
    expect(chart.locator("text.y")).to_have_text([f"{time} ns" for time in range(100, 161, 20)])
    assert drawn(chart, ".main", 100, 160) == pytest.approx([101, 152], rel=0.01)
    _, high, low, _ = drawn(chart, ".band", 100, 160)
    assert low < drawn(chart, ".main", 100, 160)[1] < high
    mark, latest = chart.locator(".marked circle"), chart.locator(".main circle").last
    assert all(mark.get_attribute(key) == latest.get_attribute(key) for key in ("cx", "cy"))
    mark.hover()
    lines = ["2026-03-04 02:00", "median: 152 ns", "quartiles: 151 ns to 153 ns", "slower than"]
    expect(chart.locator(".read-out div")).to_contain_text(lines)
    page.mouse.move(0, 0)
    expect(chart.locator(".read-out")).to_be_hidden()


def test_an_earlier_run_is_shown_as_things_stood(history, visit):
    page = visit(history)
    page.get_by_label("Earlier run", exact=True).click()
    expect(page.locator("#failures summary b")).to_have_text(["log"])
    page.go_back()
    expect(page.locator("#failures summary b")).to_have_text(["exp"])


def test_own_failures_lead_and_the_worst_of_them_first(tmp_path, visit):
    def failing(op, severity, **more):
        return result(op, "fail", failures=[{"message": "off", "severity": severity, **more}])

    results = [
        failing("abs", "edge"),
        failing("cos", "crash", inherited="old-fault"),
        failing("exp", "wrong"),
        failing("sin", "inexact", inherited="old-fault"),
    ]
    page = visit(build(tmp_path / "site", write_run(tmp_path / "run", 1, results)))
    expect(page.locator(".worst .badge")).to_have_text(["wrong", "edge", "crash"])
    expect(page.locator("#failures summary b")).to_have_text(["exp", "abs", "cos, sin"])
    expect(page.locator("#failures summary").last).to_contain_text("libtorch's fault old-fault")
    lenient = write_run(tmp_path / "lenient", 1, [results[0], result("exp")], fail_on="wrong")
    page = visit(build(tmp_path / "other", lenient))
    expect(page.locator(".banner")).to_contain_text("abs failed, below --fail-on wrong")


def test_a_section_without_data_says_how_to_get_some(tmp_path, visit):
    run = write_run(tmp_path / "run", 1, [result("exp")])
    page = visit(build(tmp_path / "site", run))
    expect(page.locator(".banner")).to_contain_text("Passed")
    commands = ["assay mutate", "assay check --suite e2e", "assay bench"]
    expect(page.locator(".empty code")).to_contain_text(commands)


def test_markup_stays_text(tmp_path, visit):
    texts = ["cause", "message", "arguments", "replay", "snippet"]
    failure = dict.fromkeys(texts, MARKUP) | {"status": "fail"}
    results = [
        result(MARKUP, "fail", family=MARKUP, check=MARKUP, failures=[failure]),
        result("__proto__", "known", known=[MARKUP], measured={"ulp": 1}),
        result(MARKUP, suite="e2e", series={"loss": [1, "nan"]}),
    ]
    times = timings({f"{MARKUP}/assay": 1}, MARKUP)
    write_run(tmp_path / "runs/<img>", 1, results, times)
    write_run(tmp_path / "runs/b", 2, results, times, build={"libtorch": MARKUP})
    (tmp_path / "<img> damaged").mkdir()
    page = visit(build(tmp_path / "site", tmp_path / "runs", tmp_path / "<img> damaged"), width=360)
    for section in page.locator("section").all():
        expect(section).to_contain_text(MARKUP)
    expect(page.locator("#failures pre")).to_have_text([MARKUP] * 4)
    expect(page.locator(".problems")).to_contain_text("<img> damaged")
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_real_run_has_a_dashboard_that_replays_its_failure(tmp_path, visit):
    nothing_known = tmp_path / "known.json"
    nothing_known.write_text('{"format": 1, "findings": []}')
    flags = "--raw --device sim --op hardswish,mlp --check values,sweep,plain --dtype f32 --jobs 1"
    run = check(tmp_path / "a run", flags, "--known", nothing_known)
    page = visit(run.folder)
    failure = page.locator("#failures details[open]")
    expect(failure.locator(".got b")).to_have_text("inf")
    expect(failure.locator(".code pre")).to_contain_text(["t[", "assay replay", "import torch"])
    failure.get_by_label("Copy: Replay").click()
    expect(failure.get_by_label("Copy: Replay")).to_have_text("Copied")
    command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert assay(*command[1:]).returncode == 1

    expect(page.locator("#accuracy tbody tr").first).to_contain_text("hardswish")
    (trained,) = run.results(op="mlp", check="plain")
    chart = page.locator(".model .chart")
    ticks = [float(text) for text in chart.locator("text.y").all_text_contents()[:-1]]
    for look, name in [(".main", "loss"), (".pale", "reference_loss")]:
        assert drawn(chart, look, ticks[0], ticks[-1]) == pytest.approx(trained["series"][name])
    expect(page.locator(".model")).to_contain_text(f"Host transfers{trained['transfers']} in")


def test_the_planted_fault_score_is_the_one_that_mutate_prints(tmp_path, visit):
    flags = ["--op", "log1p,mlp", "--dtype", "f32", "--check", "values,plain", "--jobs", 1]
    printed = assay("mutate", *flags, "--out", tmp_path).stdout
    scores = re.findall(r"^(\w+): (\d+ of [1-9]\d*) caught", printed, re.MULTILINE)
    assert len(scores) == 5
    shown = visit(tmp_path).locator("#faults .score .muted").all_inner_texts()
    assert sorted(shown) == sorted(f"{score} {kind}" for kind, score in scores)


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    root = tmp_path_factory.mktemp("contest")
    runs = check_three(root)
    assert [run.status for run in runs] == [0, 0, 1], runs
    return build(root / "site", root / "runs")


def score(page, op, subject):
    return page.locator("#scoreboard").get_by_title(f"{op} in {subject}", exact=True)


def test_the_scoreboard_counts_each_subjects_ops_and_faults(contest, visit):
    page = visit(contest)
    expect(page.locator("section > h2").first).to_have_text("Scoreboard")
    expect(page.locator(".subject h3")).to_have_text([MARKUP, "numpy", "sloppy"])
    broken, sound, sloppy = page.locator(".subject").all()
    expect(sound).to_contain_text("5 clean 5 ops judged0 known faults0 new failures")
    expect(broken).to_contain_text(re.compile("4 clean 5 ops judged0 known faults[12] new fail"))
    expect(sloppy).to_contain_text("1 clean 4 ops judged3 known faults")
    expect(sloppy.locator(".grade")).to_have_text(["1 crash", "1 wrong", "1 inexact"])
    ops = page.locator("#scoreboard .op")
    expect(ops).to_have_text(["flip", "neg", "log1p", "exp", "cumsum"])
    page.get_by_label("Faults").select_option("failing")
    expect(ops).to_have_text(["flip"])


def test_a_score_has_its_status_severity_and_error(contest, visit):
    page = visit(contest)
    expect(score(page, "flip", MARKUP)).to_contain_text("NEW wrong")
    expect(score(page, "flip", "numpy")).to_have_text("pass 0")
    expect(score(page, "flip", "sloppy")).to_have_text("unsupported")
    expect(score(page, "neg", "sloppy")).to_contain_text("known crash")
    planted = score(page, "exp", "sloppy")
    expect(planted).to_contain_text("known inexact")
    assert 128 <= float(planted.locator("b").inner_text()) <= 260
    assert 0.3 <= float(score(page, "exp", "numpy").locator("b").inner_text()) <= 3
    page.get_by_label("Error shown").select_option("f64 forward")
    expect(planted.locator("b")).to_have_text(re.compile(r"^(0|1\.0)$"))


def test_a_score_leads_to_its_smallest_case_and_snippet(contest, visit):
    page = visit(contest)
    panel = page.locator("#scoreboard aside")
    expect(panel.locator("h3")).to_have_text(f"flip in {MARKUP}")
    titles = panel.locator("details[open] h4")
    expect(titles).to_contain_text(["Smallest case", "Snippet", "Replay"])
    for op, words in [("exp", "got"), ("log1p", "t[2001]"), ("neg", "not run")]:
        score(page, op, "sloppy").click()
        expect(titles).to_contain_text(["Smallest case", "Snippet"])
        expect(panel).to_contain_text(words)
    expect(panel).to_contain_text(re.compile(r"Met in f(32|64) forward.*t = \[[^\]]", re.DOTALL))
    page.reload()
    expect(panel.locator("h3")).to_have_text("neg in sloppy")
    score(page, "log1p", "sloppy").click()
    expect(panel.locator(".code pre").last).to_contain_text("np.log1p(")


def test_a_subjects_name_and_remarks_stay_text(contest, visit):
    page = visit(contest, width=360)
    page.locator(".subject .remarks summary").click()
    expect(page.locator(".subject .remarks p")).to_have_text(f"convention: {MARKUP} (its | manual)")
    score(page, "exp", "sloppy").click()
    expect(page.locator("#scoreboard aside")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_scoreboard_takes_the_latest_runs_even_without_examples(tmp_path, visit):
    old = [result("exp", "known", known=["old-fault"]), result("mlp", suite="e2e")]
    write_run(tmp_path / "runs/1", 1, old, name="jax")
    write_run(tmp_path / "runs/2", 20, [result("exp", "fail")])
    write_run(tmp_path / "runs/3", 21, [result("exp", measured={"ordinary_ulp": "inf"})])
    page = visit(build(tmp_path / "site", tmp_path / "runs"))
    expect(page.locator(".subject h3")).to_have_text(["assay", "jax"])
    expect(page.locator("#scoreboard .cell")).to_have_text(["pass ∞", "known"])
    expect(page.locator(".grades")).to_have_text("1 ungraded")
    expect(page.locator("#scoreboard aside")).to_contain_text("kept no case")


def test_a_watch_shows_its_module_tree_and_where_the_errors_lie(tmp_path, visit):
    def watched(op, module, status, bits, **more):
        measured = {"bits": bits, "expected_bits": 22.0}
        return result(op, status, suite="watch", check=module, measured=measured, **more)

    failure = {
        "cause": "result values",
        "message": "result[1,2]: got 1, want 2",
        "facts": [f"module: {MARKUP}", "where: row 1"],
        "picture": ["000", "059"],
    }
    results = [
        watched("aten.mm.default", "blocks.0.mlp", "pass", 23.5),
        watched("aten.gelu.default", "blocks.1.mlp", "fail", 5.6, failures=[failure]),
    ]
    page = visit(build(tmp_path / "site", write_run(tmp_path / "run", 1, results, command="watch")))
    second = page.locator("#bits details details", has_text="aten.gelu.default").first
    expect(second.locator("summary").first).to_contain_text("5.6 bits, 22.0 expected")
    expect(page.locator("#bits meter")).to_have_count(2)
    expect(page.locator("#failures .facts")).to_contain_text(MARKUP)
    expect(page.locator(".error-picture td")).to_have_count(6)
    expect(page.locator(".error-picture tr:last-child td.outside")).to_have_count(1)
