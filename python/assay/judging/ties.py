"""At a tie, a gradient may go to any of the tied elements, but it must not be counted twice."""

import torch
from torch import Tensor

from assay.formula.estimate import SAMPLE_SIZE, Estimate
from assay.formula.inputs import Inputs

# An element has jumped if it differs by this share of its value.
JUMP = 1 / 64


def total_at_ties(
    estimate: Estimate, got: Tensor, inputs: Inputs
) -> tuple[Estimate, Tensor] | None:
    """The sum of the elements that may jump: what it should be, and what it is."""
    if not (estimate.deviations and got.is_floating_point() and got.numel() <= SAMPLE_SIZE):
        return None
    want, own = estimate.want.flatten().double(), got.flatten().double()
    runs = torch.stack([own - want, *estimate.deviations])
    jumps = runs.abs().amax(0) > JUMP * want.abs()
    if not (jumps.any() and runs.isfinite().all()):
        return None
    total = Estimate(want[jumps].sum(), torch.float64, exact=False, inputs=inputs)
    rounding = torch.finfo(got.dtype).eps / 4 * (want.abs() + own.abs())[jumps].sum()
    for deviations in estimate.deviations:
        total.add_run(total.want + deviations[jumps].sum().abs() + rounding)
    return total, own[jumps].sum()
