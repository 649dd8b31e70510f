"""The goldens on `--device cuda`, over the stub. No kernel runs, so every value is wrong, but
libtorch chooses its CUDA kernels and their launch dimensions as it would on a GPU."""

import json

from driver import BUILD, assay, check

from codegen.table import read_table

STUBS = BUILD / "lib/ops/tests/stub_driver"
OVER_THE_STUB = {"LD_PRELOAD": f"{STUBS}/libcuda.so.1 {STUBS}/libnvidia-ml.so.1"}
INVALID_LAUNCH = "invalid configuration argument"
# The sizes of their results come from a kernel.
SIZED_BY_VALUES = {"nonzero", "one_hot", "unique"}


def test_the_stub_shows_an_invalid_launch_that_a_workaround_avoids(tmp_path):
    arguments = {
        "weight": {"dtype": "f32", "shape": [3, 2], "data": [1]},
        "indices": {"dtype": "i64", "shape": [0], "data": []},
        "padding_idx": -1,
        "scale_grad_by_freq": 1,
        "sparse": 0,
    }
    upstream = [{"dtype": "f32", "shape": [0, 2], "data": []}]
    case = tmp_path / "case.json"
    case.write_text(
        json.dumps({"format": 1, "op": "embedding", "args": arguments, "upstream": upstream})
    )
    raw = assay("replay", "--raw", "--device", "cuda", case, **OVER_THE_STUB)
    assert INVALID_LAUNCH in raw.stdout
    worked_around = assay("replay", "--device", "cuda", case, **OVER_THE_STUB)
    assert "embedding  f32 cuda backward" in worked_around.stdout
    assert "refused" not in worked_around.stdout


def test_no_golden_lacks_a_cuda_kernel_or_makes_an_invalid_launch(tmp_path):
    ops = {function.name for function in read_table() if function.kind == "op"} - SIZED_BY_VALUES
    flags = f"--device cuda --suite golden --jobs 1 --op {','.join(ops)}"
    run = check(tmp_path, flags, **OVER_THE_STUB)
    assert run.document["environment"]["complete"], run.output[-1000:]
    assert {row["op"] for row in run.results() if row["cases"] > 0} >= ops
    faults = [
        (row["op"], row["dtype"], failure.get("arguments"), failure["message"])
        for row in run.results()
        for failure in row.get("failures", [])
        if failure["cause"] == "unsupported" or INVALID_LAUNCH in failure["message"]
    ]
    assert faults == []
