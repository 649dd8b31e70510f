"""`--device sim` and `--plugin`."""

import shutil

import pytest
from driver import BUILD, CASES, assay, check

ONE_OP = "--suite golden --op neg --device sim"


def test_results_name_the_device_and_any_plugin_can_be_loaded(tmp_path):
    plugin = shutil.copy(BUILD / "lib" / "libassay_sim.so", tmp_path / "vendor's.so")
    run = check(tmp_path / "out", ONE_OP, "--plugin", plugin)
    assert run.status == 0, run.output
    assert {(row["device"], row["status"]) for row in run.results()} == {("sim", "pass")}
    assert run.document["environment"]["device"] == "sim"
    assert run.document["environment"]["plugin"] == str(plugin)


def test_a_layout_reaches_the_kernel():
    """libtorch gets this case wrong only if it sees the index's stride of 0."""
    case = CASES / "regressions" / "scatter-add-expanded-index.json"
    assert assay("replay", case, "--device", "sim").returncode == 0
    on_cpu = assay("replay", case, "--raw")
    assert assay("replay", case, "--raw", "--device", "sim").returncode == on_cpu.returncode


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (BUILD / "absent.so", "does not exist"),
        (CASES / "survivors.json", "cannot load the plug-in"),
        (BUILD / "lib" / "libassay.so", "no plug-in is loaded"),
    ],
)
def test_a_bad_plugin_cannot_run(tmp_path, plugin, message):
    run = check(tmp_path, ONE_OP, "--plugin", plugin)
    assert run.status == 2
    assert message in run.output


def test_a_plugin_needs_its_device(tmp_path):
    run = check(tmp_path, "--op neg", "--plugin", BUILD / "lib" / "libassay_sim.so")
    assert run.status == 2
    assert "--plugin needs --device sim" in run.output
