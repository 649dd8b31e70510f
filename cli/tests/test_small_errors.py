"""Errors that are small but everywhere, and the precision that --tf32 allows."""

from driver import Run, assay


def mutate(folder, flags):
    done = assay("mutate", "--kind", "small", "--jobs", "1", "--out", folder, *flags.split())
    run = Run(done.returncode, done.stdout + done.stderr, folder)
    return run, {row["check"].removeprefix("small: "): row["status"] for row in run.results()}


def test_generated_cases_catch_every_small_fault_in_bf16(tmp_path):
    run, results = mutate(tmp_path, "--op silu --dtype bf16 --suite property --check differential")
    assert results == {
        "bf16 values 1% too large": "pass",
        "bf16 values truncated": "pass",
        "bf16 gradients 1% too large": "pass",
        "bf16 gradients truncated": "pass",
    }
    assert "small: 4 of 4 caught" in run.output
    assert "generic:" not in run.output


def test_tf32_operands_are_a_fault_only_without_the_flag(tmp_path):
    flags = "--op matmul --dtype f32 --suite golden,property --check values,differential"
    assert mutate(tmp_path / "full", flags)[1]["TF32 operands"] == "pass"
    assert mutate(tmp_path / "tf32", f"{flags} --tf32")[1]["TF32 operands"] == "fail"


def test_a_bias_shows_through_a_recorded_rounding_that_is_as_large(tmp_path):
    flags = "--subject torch --op index_add --dtype bf16 --suite property --check differential"
    assert mutate(tmp_path, flags)[1]["bf16 values 1% too large"] == "pass"
