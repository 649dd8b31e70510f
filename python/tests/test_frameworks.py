"""The frameworks that are installed here, and the records of their faults."""

import importlib.metadata
import importlib.util
import json
import subprocess
import sys

import pytest
from program import ROOT, assay, check

PACKAGES = {
    "torch": "torch",
    "torch_compile": "torch",
    "jax": "jax",
    "mlx": "mlx",
    "tinygrad": "tinygrad",
}
RECORDS = [path for name in PACKAGES for path in sorted(ROOT.glob(f"cases/faults/{name}/*.json"))]
PLANTED = {
    "values": "OPS = {'sin': lambda t: stock.OPS['sin'](t) * (1 + 1e-5)}",
    "gradients": """
def gradients(function, inputs, upstream):
    outputs, found = stock.gradients(function, inputs, upstream)
    return outputs, [gradient * (1 + 1e-4) for gradient in found]
""",
}


def require(adapter):
    if importlib.util.find_spec(PACKAGES[adapter]) is None:
        pytest.skip(f"{PACKAGES[adapter]} is not installed")


def derived(adapter, change):
    module = f"assay.subjects.adapters.{adapter}"
    return f"import {module} as stock\nfrom {module} import *\nCASES_PER_OP = 3\n{change}"


@pytest.mark.parametrize("adapter", PACKAGES)
@pytest.mark.parametrize("fault", [None, *PLANTED])
def test_a_planted_fault_is_caught(tmp_path, adapter, fault):
    require(adapter)
    flags = ("--op", "sin", "--suite", "golden", "--dtype", "f32")
    done = check(tmp_path, derived(adapter, PLANTED.get(fault, "")), *flags)
    assert done.returncode == (1 if fault else 0), done.stdout + done.stderr
    wrong = {result["direction"] for result in done.results if result["status"] == "fail"}
    assert fault is None or ("forward" in wrong) == (fault == "values")


def test_the_records_of_torch_hide_no_wrong_element_in_a_long_f16_tensor(tmp_path):
    require("torch")
    flags = ("--op", "clip_grad_norm,std_op", "--dtype", "f16", "--suite", "golden", "--jobs", 1)
    done = assay("mutate", "--subject", "torch", "--kind", "conditional", *flags, "--out", tmp_path)
    assert "conditional: 2 of 2 caught" in done.stdout, done.stdout + done.stderr


def test_a_recorded_rounding_is_recognised_in_every_element_of_a_large_case(tmp_path):
    require("torch")
    # Both weights are mostly rounding error, and few noisy runs may miss their product's size.
    args = {
        "input": {"dtype": "bf16", "shape": [1, 1, 1, 1], "data": [105]},
        "grid": {"dtype": "bf16", "shape": [1, 1, 8200, 2], "data": [3.9375, 3.328125]},
        "mode": 2,
        "padding_mode": 0,
        "align_corners": 0,
    }
    case = tmp_path / "case.json"
    case.write_text(json.dumps({"format": 1, "op": "grid_sample", "args": args}))
    done = assay("replay", "--subject", "torch", case)
    assert "within the known finding resampling-half-coordinates" in done.stdout, done.stdout


@pytest.mark.parametrize("adapter", PACKAGES)
def test_a_snippet_is_in_the_framework_and_runs(tmp_path, adapter):
    require(adapter)
    t = {"dtype": "f32", "data": [0.5, 2]}
    case = {"format": 1, "op": "mul", "args": {"a": t, "b": t}, "upstream": t}
    (tmp_path / "case.json").write_text(json.dumps(case))
    done = assay("replay", "--subject", adapter.replace("_", "."), tmp_path / "case.json")
    assert done.returncode == 0, done.stdout + done.stderr
    snippet = done.stdout.split("```python\n")[1].split("```")[0]
    assert PACKAGES[adapter] in snippet
    assert "assay" not in snippet.lower()
    shown = subprocess.run([sys.executable, "-I", "-c", snippet], capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    assert "0.25" in shown.stdout


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_record_is_whole_and_its_snippet_fails_in_its_last_line(path):
    fault = json.loads(path.read_text())["fault"]
    assert fault["matches"]
    assert all(match["causes"] for match in fault["matches"])
    *lines, last = fault["snippet"]
    assert not any("assay" in line.lower() for line in fault["snippet"])
    require(path.parent.name)
    version = importlib.metadata.version(PACKAGES[path.parent.name]).split("+")[0]
    if version not in fault["versions"]:
        pytest.skip(f"it was not recorded for {version}")
    program = "\n".join([*lines, "print('reached', flush=True)", last])
    done = subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, text=True)
    assert "reached" in done.stdout, done.stderr
    assert done.returncode != 0
