"""A seeded slice of the corpus in python/calibration, and the size of the whole."""

import json
import sys
from pathlib import Path

import pytest

# Last, so that an installed Assay is still the one that is tested.
sys.path.append(str(Path(__file__).parents[2]))

import assay
from calibration import measure
from calibration.corpus import ALL, DTYPES, SETS, load
from calibration.direct import Example

SEED = 1
PROBLEMS = {problem.name: problem for problem in load("problems")}
# A problem and a dtype, a sound kernel, and one whose fault shows on the example.
SLICE = [
    ("rms_norm", "f32", "lanes", "eps_outside"),
    ("add_rms_norm", "bf16", "rounded_as_written", "overwrites"),
    ("layer_norm", "f16", "welford", "unbiased"),
    ("softmax", "bf16", "online_exp2", "saved_in_8_bits"),
    ("log_softmax", "f32", "base_2", "no_rescale"),
    ("bias_gelu", "f32", "exp2", "short_constant"),
    ("swiglu", "f16", "rounded_silu", "unwritten"),
    ("softplus", "bf16", "threshold", "slope_of_output"),
    ("matmul", "f32", "split_k", "tf32"),
    ("linear", "bf16", "accumulator_starts_at_bias", "db_one_block"),
    ("causal_attention", "f16", "flash", "scale"),
    ("decode_attention", "bf16", "rounded_probabilities", "mask_edge"),
    ("cross_entropy", "bf16", "saved_logsumexp", "counts_ignored"),
    ("binary_cross_entropy", "f32", "two_sided", "n_minus_1"),
    ("distillation", "f16", "online", "half_logs"),
    ("rope", "bf16", "complex", "backward_sign"),
    ("embedding", "f16", "sorted", "not_zeroed"),
    ("variance", "f32", "welford", "no_cross_term"),
    ("column_mean", "f32", "lanes", "f16_sum"),
    ("row_max", "f16", "running", "narrow_index"),
    ("adamw", "bf16", "folded", "half_square"),
]


def function_of(problem, name):
    return next(kernel.function for kernel in problem.kernels if kernel.name == name)


def sizes_of(name):
    problems = load(name)
    faults = [kernel.fault for problem in problems for kernel in problem.kernels]
    sound = faults.count(None)
    return {"problems": len(problems), "sound": sound, "faulty": len(faults) - sound}


@pytest.mark.parametrize(("kind", "least"), [("problems", 25), ("sound", 150), ("faulty", 200)])
def test_the_corpus_has_its_size_and_a_third_is_held_out(kind, least):
    count = sum(sizes_of(name)[kind] for name in SETS)
    assert count >= least
    assert 3 * sizes_of("held_out")[kind] >= count


@pytest.mark.parametrize(("name", "dtype", "sound", "faulty"), SLICE)
def test_check_tells_a_sound_kernel_from_a_faulty_one(name, dtype, sound, faulty):
    problem = PROBLEMS[name]
    args = problem.arguments(DTYPES[dtype], SEED)
    example = Example(problem, args)
    assert example.shows(example.run(function_of(problem, faulty)))
    assert not assay.check(function_of(problem, sound), problem.formula, *args).failures
    with pytest.raises(assay.Mismatch):
        assay.check(function_of(problem, faulty), problem.formula, *args)


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_the_truth_is_in_f64_although_the_formula_casts(dtype):
    problem = PROBLEMS["cross_entropy"]
    logits, targets = problem.arguments(dtype, SEED)
    logs = logits.double().log_softmax(-1)[targets >= 0]
    wanted = -logs.gather(1, targets[targets >= 0, None]).mean().item()
    got = Example(problem, (logits, targets)).exact.values["output 0"].item()
    assert got == pytest.approx(wanted, rel=1e-14)


def test_a_measurement_is_recorded_once(tmp_path, capsys):
    path = tmp_path / "outcomes.jsonl"
    argv = [
        *("--set", "problems", "--problem", "softmax", "--dtype", "f32", "--seeds", "1", "2"),
        *("--kernel", "online", "diagonal_only", "no_maximum", "--out", str(path)),
        *("--time", "60", "--parts", "check-faulty", "search-faulty", "check-sound"),
    ]
    measure.main(argv)
    written, tables = path.read_text(), capsys.readouterr().out
    records = [json.loads(line) for line in written.splitlines()]
    assert [(r["kernel"], r["part"], r["outcome"]) for r in records] == [
        ("online", "check", "pass"),
        ("no_maximum", "check", "pass"),
        ("no_maximum", "search", "mismatch"),
        ("diagonal_only", "check", "mismatch"),
        ("online", "check", "pass"),
    ]
    assert "`assay.check` | 1 of 1 (100.0%) | 0 of 1 (0.0%) | 0 of 2 (0.0%)" in tables
    measure.main(argv)
    assert (path.read_text(), capsys.readouterr().out) == (written, tables)
