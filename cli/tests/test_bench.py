"""`assay bench`. Nothing here depends on how long a call takes, apart from a planted slowdown."""

import json
import shutil

import pytest
from driver import CASES, Run, assay, subject

SHAPES = {
    "format": 1,
    "op": "matmul",
    "args": {
        "a": {"dtype": "f32", "shape": [256, 256], "data": {"normal": [0, 1], "seed": 1}},
        "b": {"dtype": "f32", "shape": [256, 8], "data": {"uniform": [-1, 1], "seed": 2}},
    },
}
SHAPES_NAME = "case/my <shapes>/matmul f32 a[256,256] b[256,8]"


def bench(folder, *arguments, **environment):
    done = assay("bench", "--out", folder, "--jobs", 1, *arguments, **environment)
    return Run(done.returncode, done.stdout + done.stderr, folder)


def case_file(folder, case, name="my <shapes>.json"):
    path = folder / name
    path.write_text(json.dumps(case))
    return path


def timings(folder):
    return json.loads((folder / "benchmarks.json").read_text())


def repetitions(folder):
    by_name = {}
    for row in timings(folder)["benchmarks"]:
        if row["run_type"] == "iteration":
            by_name.setdefault(row["name"], []).append(row)
    return by_name


def test_every_benchmark_is_right_on_every_side(tmp_path):
    run = bench(tmp_path, "--check-only")
    assert run.status == 0, run.output
    results = run.results(suite="bench")
    assert {row["check"] for row in results} == set(assay("bench", "--list").stdout.splitlines())
    assert {row["status"] for row in results} == {"pass"}
    assert [row["notes"] for row in results if "notes" in row] == [], "a peer was left out"
    assert not (tmp_path / "benchmarks.json").exists()


def test_every_family_has_a_small_and_a_realistic_benchmark():
    judged = {path.stem for path in (CASES / "golden").glob("*.safetensors")} | {"random"}
    for family in judged:
        cases = json.loads((CASES / "bench" / f"{family}.json").read_text())["cases"]
        assert {"small", "realistic"} <= {case["about"] for case in cases}, family


def test_a_users_shapes_are_timed_beside_the_peers(tmp_path):
    out = tmp_path / "out"
    run = bench(out, case_file(tmp_path, SHAPES), "--rounds", 2, "--tf32", "--cudnn-autotune")
    assert run.status == 0, run.output
    found = repetitions(out)
    assert set(found) == {f"{SHAPES_NAME}/{side}" for side in ("assay", "raw", "aten", "pytorch")}
    assert all(len(rows) == 2 for rows in found.values())
    first = found[f"{SHAPES_NAME}/assay"][0]
    assert first["flops_per_second"] * first["real_time"] * 1e-9 == pytest.approx(2 * 256 * 256 * 8)
    context = timings(out)["context"]
    assert (context["setting_tf32"], context["setting_cudnn_autotune"]) == ("on", "on")
    assert context["hardware"] == run.document["environment"]["hardware"] != ""
    assert SHAPES_NAME in run.output


def test_a_wrong_result_is_reported_and_not_timed(tmp_path):
    tiny = {"dtype": "f32", "shape": [64], "data": {"uniform": [1e-9, 1e-8], "seed": 1}}
    cases = [{"op": op, "args": {"t": tiny}} for op in ("log1p", "sin")]
    path = case_file(tmp_path, {"format": 1, "cases": cases}, "tiny.json")
    out = tmp_path / "out"
    run = bench(out, path, "--subject", subject("faulty"), "--no-peers", "--rounds", 1)
    assert run.status == 1, run.output
    assert run.statuses(op="log1p") == {"fail"}
    assert set(repetitions(out)) == {"case/tiny/sin f32 t[64]/assay"}


def test_a_slow_op_shows_against_another_library(tmp_path):
    slow = ["--subject", subject("slow"), "--against", subject("faulty"), "--rounds", 5]
    # So much slower that no noise can hide it.
    planted = {"SLOW_OP": "gelu", "SLOW_PERCENT": "5000"}
    run = bench(tmp_path, "--filter", "^op/gelu/small$", *slow, **planted)
    assert run.status == 1, run.output
    assert len(repetitions(tmp_path / "against")["op/gelu/small/assay"]) == 5
    assert assay("compare", tmp_path / "against", tmp_path).returncode == 1
    assert assay("compare", tmp_path, tmp_path / "against").returncode == 0


def test_without_valgrind_the_instruction_counts_are_skipped(tmp_path):
    run = bench(tmp_path, "--filter", "overhead/view", "--rounds", 1, PATH=str(tmp_path))
    assert run.status == 0, run.output
    (skip,) = run.results(check="instructions")
    assert skip["status"] == "skip"
    assert "valgrind" in skip["reason"]


@pytest.mark.skipif(shutil.which("valgrind") is None, reason="valgrind is not installed")
def test_callgrind_counts_each_side(tmp_path):
    run = bench(tmp_path, "--filter", "overhead/add", "--rounds", 1)
    assert run.status == 0, run.output
    if run.results(check="instructions"):
        pytest.skip(run.results(check="instructions")[0]["reason"])
    found = repetitions(tmp_path)
    aten, abi = (found[f"overhead/add/{side}"][0]["instructions"] for side in ("aten", "assay"))
    assert 1000 < aten < 100_000
    assert abi == pytest.approx(aten, rel=0.5)


def filled(data, dtype="f32"):
    return {"op": "neg", "args": {"t": {"dtype": dtype, "shape": [4], "data": data}}}


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (filled({"uniform": [0, 1]}), "seed"),
        (filled({"uniform": [1, 0], "seed": 1}), "a low below the high"),
        (filled({"uniform": [0, 1e6], "seed": 1}, "f16"), "range of the dtype"),
        (filled({"normal": [0, 1], "seed": 1}, "i64"), "floating dtype"),
        (filled({"seed": 1}), '"uniform"'),
        (filled([1]) | {"then": [{}]}, "one call"),
        (SHAPES | {"args": {"a": SHAPES["args"]["b"], "b": SHAPES["args"]["b"]}}, "no valid call"),
    ],
)
def test_a_case_that_cannot_be_timed_is_refused(tmp_path, case, cause):
    run = bench(tmp_path / "out", case_file(tmp_path, {"format": 1} | case), "--no-peers")
    assert run.status == 2
    assert cause in run.output


@pytest.mark.parametrize(
    ("pattern", "cause"), [("no-such-name", "matches no benchmark"), ("(", "regular expression")]
)
def test_a_filter_that_selects_nothing_is_refused(tmp_path, pattern, cause):
    run = bench(tmp_path / "out", "--filter", pattern)
    assert run.status == 2
    assert cause in run.output
    assert not run.folder.exists()
