"""Judging the example subject: plain C under another prefix, its settings and findings."""

import json
import re
import subprocess

import pytest
from driver import CASES, assay, check

EXAMPLE = CASES.parent / "examples" / "subject"
FAULTS = {
    "log1p": ("return map(t, log1pl, result)", "return map(t, naive, result)"),
    "relu_of_nan": ("return x < 0 ? 0 : x;", "return fmaxl(x, 0);"),
    "relu": ("return x < 0 ? 0 : x;", "return x < 0 ? 0 : x > 0.5 && x < 2 ? 1 : x;"),
    "mean": ("divided_total(t, t->size, result)", "divided_total(t, t->size + 1, result)"),
    "crash": ("{ return map(t, negative, result); }", "{ abort(); }"),
}


def build(folder, *faults, defines=()):
    source = (EXAMPLE / "tiny.c").read_text()
    naive = "static Wide naive(Wide x) { return logf(1 + (float)x); }\n"
    source = source.replace("static Wide negative", naive + "static Wide negative")
    for old, new in map(FAULTS.get, faults):
        assert old in source
        source = source.replace(old, new)
    library = folder / f"lib{'-'.join(faults)}.so"
    options = ["-std=c99", "-shared", "-fPIC", *(f"-D{define}" for define in defines)]
    command = ["cc", *options, "-xc", "-", "-o", library, "-lm"]
    subprocess.run(command, input=source, text=True, check=True)
    return library


def tiny(folder, library, flags, *more):
    return check(folder / "out", f"--jobs 1 --prefix tiny_ {flags}", "--subject", library, *more)


def settings_file(folder, **fields):
    path = folder / "my settings.json"
    path.write_text("// for a test\n" + json.dumps({"format": 1} | fields))
    return path


def failing(run):
    return {row["op"] for row in run.results() if row["status"] in ("fail", "crash", "timeout")}


def test_the_example_passes_on_what_it_has(tmp_path):
    run = tiny(tmp_path, build(tmp_path), "")
    assert run.status == 0, run.output
    functions = set(re.findall(r"^\w+\*? tiny_(\w+)\(", (EXAMPLE / "tiny.c").read_text(), re.M))
    judged = {row["op"] for row in run.results(status="pass", check="differential")}
    assert (len(functions), len(judged)) == (30, 23)
    assert judged < functions
    assert run.statuses(op="conv2d") == {"unsupported"}
    assert run.statuses(suite="e2e") == {"unsupported", "skip"}
    assert not run.results(status="known")
    assert len(run.output.splitlines()) < 60


def test_renamed_symbols_are_found_and_replayed(tmp_path):
    renames = ["tiny_log1p=tiny_ln1p", "tiny_log=tiny_ln", "tiny_ndim=tiny_rank"]
    library = build(tmp_path, "log1p", defines=renames)
    rules = {"log*": "ln*", "ndim": "rank"}
    path = settings_file(tmp_path, prefix="tiny_", rename=rules)
    flags = "--suite golden --op log,log1p,log2 --dtype f32"
    run = check(tmp_path / "out", flags, "--subject", library, "--settings", path)
    assert failing(run) == {"log1p"}
    assert run.statuses(op="log", direction="forward") == {"pass"}
    assert run.results(op="log2")[0]["reason"] == "unsupported: the subject has no tiny_ln2"
    assert run.document["environment"]["prefix"] == "tiny_"
    assert assay(*run.replay_commands()[0]).returncode == 1


def test_what_is_left_out_is_unsupported_with_the_reason_in_every_suite(tmp_path):
    path = settings_file(tmp_path, leave_out={"fused_adam*": "one step count", "linear": "slow"})
    flags = "--op fused_adamw_,mlp,neg --check values,differential,plain --dtype f32 --jobs 1"
    run = check(tmp_path / "out", flags, "--settings", path)
    assert run.status == 0, run.output
    assert run.statuses(op="fused_adamw_") == run.statuses(op="mlp") == {"unsupported"}
    assert {row["reason"] for row in run.results(status="unsupported")} == {
        "unsupported: fused_adamw_ is left out: one step count",
        "unsupported: linear is left out: slow",
    }
    assert "left out (one step count): fused_adam_, fused_adamw_" in run.output


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2}, "format: is 2"),
        ({"renames": {}}, "did you mean 'rename'?"),
        ({"rename": {"sofmax": "x"}}, "rename.sofmax: no function matches 'sofmax'; did you mean"),
        ({"rename": {"tpu_*": "x*"}}, "no function matches 'tpu_*'"),
        ({"rename": {"log*": "ln"}}, "with a * just if the key has one"),
        ({"rename": {"*_*": "*"}}, "at most one *"),
        ({"rename": {"exp": "expo"}}, "rename.exp: the library has no tiny_expo"),
        ({"rename": {"ndim": "rank"}}, "lacks tiny_rank"),
        ({"leave_out": ["exp"]}, "a reason for each name"),
        ({"leave_out": {"exp": ""}}, "expected the reason"),
        ({"leave_out": {"from_*": "no"}}, "leave out from_blob, which every subject needs"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, fields, message):
    path = settings_file(tmp_path, **fields)
    run = tiny(tmp_path, build(tmp_path), "--suite golden --op neg", "--settings", path)
    assert run.status == 2
    assert message in run.output


def test_the_settings_for_flodl_are_well_formed(tmp_path):
    path = EXAMPLE / "flodl-0.5.json"
    run = tiny(tmp_path, build(tmp_path), "--suite golden --op neg", "--settings", path)
    assert "rename.gpu_event_*: the library has no tiny_cuda_event_" in run.output


def test_an_adopted_library_fails_only_on_new_faults(tmp_path):
    known = tmp_path / "known.json"
    flags = "--op log1p,relu,mean --check values,differential,position"
    library = build(tmp_path, "log1p", "relu_of_nan")
    run = tiny(tmp_path, library, flags, "--write-known", known)
    assert (run.status, failing(run)) == (1, {"log1p", "relu"})
    for seed in (1, 50, 51):
        run = tiny(tmp_path, library, f"{flags} --seed {seed}", "--known", known)
        assert run.status == 0, run.output
    assert {row["op"] for row in run.results(status="known")} == {"log1p", "relu"}

    # relu's finding is for special values, so a fault in ordinary ones is new.
    worse = build(tmp_path, "log1p", "relu", "mean")
    run = tiny(tmp_path, worse, flags, "--known", known)
    assert failing(run) == {"relu", "mean"}
    assert all(str(known) in command for command in run.replay_commands())

    run = tiny(tmp_path, build(tmp_path), flags, "--known", known)
    assert "excuse nothing: log1p-f32-forward" in run.output


def test_a_file_of_findings_is_added_to_but_not_replaced(tmp_path):
    known = tmp_path / "known.json"
    library = build(tmp_path, "mean")
    tiny(tmp_path, library, "--suite golden --op mean --dtype f32", "--write-known", known)
    before = known.read_text()
    flags = "--suite golden --op mean"
    run = tiny(tmp_path, library, flags, "--write-known", known)
    assert (run.status, known.read_text()) == (2, before)

    run = tiny(tmp_path, library, flags, "--known", known, "--write-known", known)
    assert {row["dtype"] for row in run.results(status="fail")} == {"f64"}
    assert (run.folder / "known-before.json").read_text() == before
    findings = json.loads(known.read_text())["findings"]
    kept = json.loads(before)["findings"]
    assert findings[: len(kept)] == kept
    assert {tuple(finding["dtypes"]) for finding in findings[len(kept) :]} == {("f64",)}
    assert tiny(tmp_path, library, flags, "--known", known).status == 0


def test_a_crash_is_never_known_but_its_op_can_be_left_out(tmp_path):
    known = tmp_path / "known.json"
    library = build(tmp_path, "crash")
    flags = "--suite golden --op neg,abs"
    run = tiny(tmp_path, library, flags, "--write-known", known)
    assert tiny(tmp_path, library, flags, "--known", known).status == 1
    advised = tmp_path / "advised.json"
    advised.write_text(run.output.partition("--settings:\n")[2])
    assert tiny(tmp_path, library, flags, "--settings", advised).status == 0


def test_a_run_that_compares_nothing_writes_no_findings(tmp_path):
    known = tmp_path / "known.json"
    run = tiny(tmp_path, build(tmp_path), "--suite golden --op conv2d", "--write-known", known)
    assert (run.status, known.exists()) == (2, False)


def test_failures_without_a_case_are_adopted_beside_the_findings_for_libtorch(tmp_path):
    known = tmp_path / "known.json"
    # Uniform numbers where normal ones belong, and a model with the wrong activation.
    path = settings_file(tmp_path, rename={"randn": "rand", "relu": "abs", "gelu": "abs"})
    flags = "--suite golden,e2e --op randn,mlp --check distribution,plain --dtype f32 --jobs 1"
    run = check(tmp_path / "out", flags, "--settings", path, "--write-known", known)
    assert failing(run) == {"randn", "mlp"}
    run = check(tmp_path / "out", flags, "--settings", path, "--known", known)
    assert (run.status, run.statuses()) == (0, {"known"})
    findings = json.loads(known.read_text())["findings"]
    assert any("libtorch" in finding for finding in findings)
    assert [finding["checks"] for finding in findings[-2:]] == [["plain"], ["distribution"]]
