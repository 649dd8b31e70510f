"""What `assay check --suite e2e` and `assay mutate --suite e2e` report."""

import re

import pytest
from driver import CASES, Run, assay, check, subject


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutate")
    done = assay("mutate", "--suite", "e2e", "--jobs", "1", "--out", folder)
    return Run(done.returncode, done.stdout + done.stderr, folder)


def test_every_planted_fault_is_caught_in_every_model(planted):
    assert planted.status == 0, planted.output
    assert planted.statuses() == {"pass"}
    caught, planted = re.search(r"training: (\d+) of (\d+) caught", planted.output).groups()
    assert int(caught) == int(planted) >= 25


@pytest.mark.parametrize(
    ("model", "fault", "failure"),
    [
        ("mlp", "a frozen layer", "step 1: hidden.weight has no gradient"),
        ("lstm", "halved gradients", "step 1: gradient of lstm.weight_ih"),
        ("cnn", "a weight left out of the optimizer", "step 1: change of classifier.bias"),
        ("vae", "no zero_grad", "step 2: change of encoder.weight"),
        ("pythia", "a host detour in the rotary embedding", "an intermediate result of forward"),
        ("cnn", "a host detour in backward", "in backward, by"),
        ("mlp", "a host detour in the optimizer", "in the optimizer, by"),
        ("pythia", "a learning rate read on the host", "download in the optimizer"),
        ("mlp", "leaked handles", "live handles"),
        ("mlp", "leaked device memory", "bytes of device memory"),
    ],
)
def test_a_failure_says_where_the_run_went_wrong(planted, model, fault, failure):
    (result,) = planted.results(op=model, check=f"training: {fault}")
    assert failure in result["reason"]


def test_a_run_needs_no_python_and_reports_its_curves(tmp_path):
    flags = "--suite e2e --op mlp --check plain,graph --jobs 1"
    run = check(tmp_path, flags, ASSAY_PYTHON="/no/python")
    assert run.status == 0, run.output
    (plain,) = run.results(check="plain", status="pass")
    assert len(plain["series"]["loss"]) == 30
    assert plain["series"]["loss"] == pytest.approx(plain["series"]["reference_loss"], rel=1e-4)
    assert "not applicable" in plain["reason"]
    assert run.statuses(check="graph") == {"skip"}


def test_on_a_device_the_only_transfers_are_the_reads_of_the_loss(tmp_path):
    run = check(tmp_path, "--suite e2e --op mlp --dtype f16 --device sim --jobs 1")
    (result,) = run.results()
    assert (result["status"], result["transfers"]) == ("pass", 30)


def test_other_seeds_are_judged_by_the_live_reference(tmp_path):
    def losses(seed):
        flags = f"--suite e2e --op mlp --check fresh_plain --thorough --jobs 1 --seed {seed}"
        (result,) = check(tmp_path / str(seed), flags).results(status="pass")
        return result["series"]["reference_loss"]

    assert losses(1) != losses(2)


def test_a_subject_that_lacks_functions_is_unsupported(tmp_path):
    flags = "--suite e2e --check plain --prefix other_ --jobs 1"
    run = check(tmp_path, flags, "--subject", subject("partial"))
    assert run.statuses(suite="e2e") == {"unsupported"}


def test_the_stored_trajectories_stay_small():
    assert sum(path.stat().st_size for path in (CASES / "training").iterdir()) < 4 * 2**20
