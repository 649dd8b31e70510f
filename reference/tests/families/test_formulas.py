"""Holds the two references to each other, with each op's PyTorch spelling as the formula."""

import importlib
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pytest
from support import pytorch
from support.calls import TABLE, ask
from support.family import FamilyChecks, random_upstream
from support.pytorch import torch

from assay.errors import Unmodelled
from assay.formula.escapes import without_escapes
from assay.formula.reference import Reference

# Some sample of these needs an op that a formula may not use.
UNMODELLED = {"cdist", "grid_sample", "from_blob", "from_bytes", "update_loss_scale_"}
UNMODELLED |= {
    "pdist",
    "fft",
    "rfft",
    "irfft",
    "grouped_matmul",
    "masked_scatter",
    "scatter_reduce",
}
SAMPLES_OF_AN_OP = 4


def samples():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(path.stem)
    every = (sample for family in FamilyChecks.__subclasses__() for sample in family.samples)
    usable = (one for one in every if not one.skips and "f32" in TABLE[one.op].dtypes)
    by_op = groupby(sorted(usable, key=str), key=str)
    return [one for _, own in by_op for one in islice(own, SAMPLES_OF_AN_OP)]


def formula_reference(sample, upstream):
    def compute(run):
        with without_escapes(run.shadows):
            outputs, inputs = pytorch.run(sample, track=bool(upstream))
            return outputs | (pytorch.gradients(outputs, inputs, upstream) if upstream else {})

    reference = Reference(compute, [])
    reference.refine(8, list(reference.estimates))
    return reference


@pytest.mark.parametrize("sample", samples(), ids=str)
def test_each_reference_holds_the_others_answer(sample):
    sample = sample.retyped("f32")
    outputs, inputs = pytorch.run(sample, track=True)
    upstream = random_upstream(outputs) if inputs else []
    try:
        estimates = formula_reference(sample, upstream).estimates
    except Unmodelled:
        assert sample.op in UNMODELLED
        return
    for name, answer in ask(sample, upstream, runs=16).items():
        if answer.rule:
            continue
        want, _, bound = (t.double().numpy() for t in estimates[name].margins_in(()))
        with np.errstate(invalid="ignore"):
            error = np.abs(want - answer.want)
            # An exact answer is rounded to its dtype, and a formula's is not.
            rounding = (
                np.abs(want) * torch.finfo(estimates[name].dtype).eps
                if want.size and estimates[name].dtype.is_floating_point and answer.exact
                else 0
            )
        judged = np.isfinite(answer.bound) & np.isfinite(bound) & np.isfinite(error)
        assert (error <= np.minimum(bound, answer.bound + rounding))[judged].all(), name
