"""`--write-known`: the adopted fault passes under any seed, and no other fault does."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from driver import Run
from faulty_example import Library
from stored_runs import command

BATCHED = 'if (a->rank > 2 || b->rank > 2) return error("[matmul] no batches");'
SLIGHTLY_OFF = "EACH(x * 1.001L)"


@dataclass
class Adopted:
    library: Library
    known: Path
    first_run: Run

    def worsened(self, fault: str) -> Library:
        return Library(self.library.op, f"{self.library.fault} {fault}", self.library.before)


OLD_FAULTS = {
    "no batches": Library("matmul", before=BATCHED),
    "empty sum": Library("sum", "if (t->size == 0) EACH(1)"),
    "exp off": Library("exp", SLIGHTLY_OFF),
    "relu of NaN": Library("relu", "EACH(x == x ? x : 0)"),
    "long add": Library("add", "if (r->size > 16) store(r, r->size - 1, 0);"),
}


@pytest.fixture(scope="module")
def adopt(tmp_path_factory):
    done: dict[str, Adopted] = {}

    def adopted(name: str) -> Adopted:
        if name not in done:
            folder = tmp_path_factory.mktemp("adopted")
            known = folder / "known.json"
            run = OLD_FAULTS[name].check(folder, "--write-known", known)
            assert run.status == 1, run.output
            done[name] = Adopted(OLD_FAULTS[name], known, run)
        return done[name]

    return adopted


@pytest.mark.parametrize("name", OLD_FAULTS)
def test_the_adopted_fault_passes_on_its_own_seed_and_on_fresh_ones(adopt, tmp_path, name):
    adopted = adopt(name)
    for seed in (1, 1001, 2002):
        run = adopted.library.check(tmp_path / str(seed), "--known", adopted.known, "--seed", seed)
        assert run.status == 0, run.output
        assert "known" in run.statuses()
        assert "that are fixed" not in run.output


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("no batches", "EACH(0)", "result values"),
        ("no batches", "REFUSE", "refused"),
        ("empty sum", "if (t->size > 0) EACH(x / 2)", "result values"),
        ("empty sum", "if (t->size > 0 && t->size < 64) EACH(x + 1)", "result values"),
        ("exp off", "if (r->rank > 1) { r->shape[0] = r->size; r->rank = 1; }", "result shape"),
        ("exp off", "REFUSE", "refused"),
        ("exp off", "EACH(x * 1.01L)", "result values"),
        ("exp off", "EACH(x > 1 && x < 2 ? NAN : x)", "result non-finite"),
        ("exp off", "if (t->size > 0) store((Tensor*)t, 0, 7);", "result values"),
        ("relu of NaN", "EACH(x > 1 && x < 2 ? NAN : x)", "result non-finite"),
        ("long add", "if (r->size > 16) store(r, 0, 0), store(r, 1, 0);", "result values"),
        ("long add", "if (r->size > 0 && r->size <= 16) store(r, 0, 0);", "result values"),
    ],
)
def test_a_new_fault_fails_the_check_and_the_comparison(adopt, tmp_path, name, fault, cause):
    adopted = adopt(name)
    flags = ("--check", "values,differential")
    worse = adopted.worsened(fault).check(tmp_path / "worse", "--known", adopted.known, *flags)
    assert worse.status == 1, worse.output
    failures = [failure for row in worse.results() for failure in row.get("failures", [])]
    assert cause in {symptom["cause"] for failure in failures for symptom in failure["symptoms"]}

    excused = adopted.library.check(tmp_path / "excused", "--known", adopted.known, *flags)
    assert command("compare", excused.folder, worse.folder).status == 1
    # Without the findings both runs fail, and the comparison must still tell them apart.
    bare = adopted.worsened(fault).check(tmp_path / "bare", *flags)
    comparison = command("compare", adopted.first_run.folder, bare.folder)
    assert comparison.status == 1, comparison.output


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("sweep", "EACH(x > 1e10 && x < 1e11 ? 2 * x : x)"),
        ("position", "EACH(i % 2 ? 2 * x : x)"),
    ],
)
def test_a_finding_hides_no_larger_error_from_a_sweep_or_a_law(adopt, tmp_path, name, fault):
    adopted = adopt("exp off")
    run = adopted.worsened(fault).check(tmp_path, "--known", adopted.known, "--check", name)
    assert "fail" in run.statuses(check=name), run.output


def test_a_failure_of_one_stored_case_excuses_no_other(tmp_path):
    known = tmp_path / "known.json"
    # A fault that is in the first call of the process alone stands for one that is hard to draw.
    once = Library("exp", "static int calls; if (r->size > 0 && ++calls == 1) EACH(NAN)")
    assert once.check(tmp_path, "--write-known", known).status == 1
    (finding,) = json.loads(known.read_text())["findings"]
    assert "case" not in finding, "a case that passes when it is run again would end the finding"
    assert once.check(tmp_path, "--known", known).status == 0
    assert Library("exp", "EACH(NAN)").check(tmp_path, "--known", known).status == 1


def test_a_failure_says_which_finding_it_goes_beyond(adopt, tmp_path):
    adopted = adopt("exp off")
    run = adopted.worsened("EACH(x * 2)").check(tmp_path, "--known", adopted.known)
    messages = [failure["message"] for row in run.results() for failure in row.get("failures", [])]
    assert any("beyond the known finding exp-f32-forward-result-values" in one for one in messages)


def test_a_finding_whose_case_passes_is_fixed_and_excuses_nothing(adopt, tmp_path):
    known = adopt("exp off").known
    sound = Library("exp").check(tmp_path / "sound", "--known", known, "--suite", "golden")
    assert sound.status == 0
    assert "excuse nothing: exp-f32-forward-" in sound.output
    assert all(one["fixed"] for one in sound.document["environment"]["known_findings"])

    # Of the same kind and size, and on inputs that the finding had.
    returned = Library("exp", f"if (t->size > 128) {SLIGHTLY_OFF}")
    assert returned.check(tmp_path / "returned", "--known", known).status == 1


def test_a_file_without_causes_still_covers_what_it_did_and_is_named(tmp_path):
    finding = {
        "id": "exp-forward",
        "reason": "result: got 2.721, want 2.718",
        "ops": ["exp"],
        "dtypes": ["f32", "f64"],
        "devices": ["cpu"],
        "directions": ["forward"],
        "case": {"op": "exp", "args": {"t": {"dtype": "f32", "shape": [], "data": [1]}}},
    }
    known = tmp_path / "known.json"
    known.write_text(json.dumps({"format": 1, "findings": [finding]}))
    for fault in (SLIGHTLY_OFF, "if (t->rank == 0) REFUSE"):
        run = Library("exp", fault).check(tmp_path, "--known", known, "--suite", "golden")
        assert run.status == 0, run.output
        assert "may hide new faults; --write-known writes narrow ones: exp-forward" in run.output
