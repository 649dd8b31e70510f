"""At a tie, a gradient may go to any of the tied elements, but none of it may be lost or doubled.

Ties outlast a change that scales all elements of one magnitude alike. So the gradient's total over
such a group, with the elements' signs, is the same however they are broken.
"""

import torch
from torch import Tensor

from assay.formula.estimate import Estimate
from assay.formula.inputs import Inputs
from assay.formula.tensors import blocks_of

# A prime. Magnitudes that share a group only make it larger.
GROUPS = 65521
# A group is tied if its total moves this much less than its elements do.
STEADINESS = 8
# An element has jumped if it differs by this share of its value, or if few elements differ.
JUMP = 1 / 8
FEW_WINNERS = 1 / 16


def _groups(point: Tensor) -> Tensor:
    return point.abs().float().view(torch.int32).long() % GROUPS


class Ties:
    """Of one gradient. `point` is the tensor that it is the gradient of."""

    def __init__(self, estimate: Estimate, point: Tensor, inputs: Inputs) -> None:
        self._estimate, self._inputs = estimate, inputs
        self._point = point.detach().to(estimate.want.device)
        self._wanted = self._sums(estimate.want, less_want=False)
        # For each noisy run, the total of each group's deviations.
        self._runs: list[Tensor] = []
        # Over all runs, the squares of those totals and of the deviations themselves.
        self._squares = torch.zeros_like(self._wanted)

    def _sums(self, values: Tensor, *, less_want: bool = True) -> Tensor:
        """For each group, the total and the sum of the squares."""
        want = self._estimate.want
        sums = torch.zeros(2, GROUPS, dtype=torch.float64, device=want.device)
        for index in blocks_of(want):
            point = self._point[index]
            terms = values[index].double() - want[index] if less_want else values[index].double()
            groups = _groups(point).flatten()
            sums[0].index_add_(0, groups, terms.where(point >= 0, -terms).flatten())
            sums[1].index_add_(0, groups, terms.square().flatten())
        return sums

    def add_run(self, values: Tensor) -> None:
        totals, squares = self._sums(values)
        self._runs.append(totals)
        self._squares += torch.stack([totals.square(), squares])

    def _tied(self) -> Tensor:
        totals, squares = self._squares[0], self._squares[1]
        return squares.isfinite() & (totals < squares / STEADINESS**2)

    def totals(self, got: Tensor) -> tuple[Estimate, Tensor] | None:
        """Of the tied groups: what they should be, and what they are."""
        if not (tied := self._tied()).any():
            return None
        want, own = self._wanted[:, tied], self._sums(got, less_want=False)[:, tied]
        rounding = torch.finfo(got.dtype).eps / 2 * (want[1] + own[1]).sqrt().nan_to_num(0, 0)
        totals = Estimate(want[0], torch.float64, exact=False, inputs=self._inputs)
        for deviations in self._runs:
            totals.add_run(totals.want + deviations[tied].abs() + rounding)
        return totals, own[0]

    def without_jumps(self, got: Tensor) -> Tensor:
        """Few runs do not break many ties in every way, so the totals must answer for these."""
        tied, want = self._tied(), self._estimate.want
        outside = torch.empty(got.shape, dtype=torch.bool, device=got.device)
        jumps = torch.empty_like(outside)
        for index in blocks_of(got):
            errors = (got[index] - want[index]).abs()
            outside[index] = errors > self._estimate.margins_in(index).bound
            outside[index] &= tied[_groups(self._point[index])]
            jumps[index] = outside[index] & (errors > JUMP * want[index].abs())
        are_few = outside.count_nonzero() <= FEW_WINNERS * got.numel()
        return want.to(got.dtype).where(outside if are_few else jumps, got)
