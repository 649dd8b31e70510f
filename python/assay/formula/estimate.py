"""What one output should be, and how far a sound kernel may be from that."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from assay.formula.inputs import Inputs
from assay.formula.shadows import LastStep
from assay.formula.tensors import blocks_of, comparable, empty_like, eps_of, is_finite

BOUND_IN_SPREADS = 16
BOUND_IN_EPS = 2.0
# So few elements have no unlucky one among them, and no averages to test.
FEW = 16
BOUND_OF_FEW = 8, 1.5
SAMPLE_SIZE = 2**14
# With fewer runs, some element's spread comes out far too small by chance. It is then raised to a
# share of the typical one.
ENOUGH_RUNS = 8
SHARE_OF_TYPICAL_SPREAD = 0.3
# One run's deviation may as well be large by chance, so it counts for less.
SHARE_OF_ONE_RUN = 0.6
# With one run, nor is a spread a smaller part of its value than in so many of the elements.
LOW_QUANTILE = 0.2


@cache
def _draws() -> Tensor:
    generator = torch.Generator().manual_seed(0)
    return torch.rand(SAMPLE_SIZE, generator=generator, dtype=torch.float64, device="cpu")


def _sample_of(count: int, device: torch.device) -> Tensor:
    """One position from each of equal stretches."""
    if count <= SAMPLE_SIZE:
        return torch.arange(count, device=device)
    starts = torch.arange(SAMPLE_SIZE + 1, device="cpu") * count // SAMPLE_SIZE
    return (starts[:-1] + (_draws() * starts.diff()).long()).to(device)


class Margins(NamedTuple):
    want: Tensor
    spread: Tensor
    bound: Tensor


class Estimate:
    def __init__(self, want: Tensor, dtype: torch.dtype, exact: bool, inputs: Inputs) -> None:
        self.dtype, self.shape = dtype, want.shape
        self.want = comparable(want)
        self.exact = exact or not self.want.is_floating_point() or dtype.itemsize == 1
        self.positions = _sample_of(self.want.numel(), want.device)
        # The deviations of each noisy run at those positions.
        self.deviations: list[Tensor] = []
        # Some noisy run gave another shape.
        self.is_unstable = False
        self._squares: Tensor | None = None
        self._least_spread = self._least_share = 0.0
        self._inputs = inputs
        self._last_step, self._eps = LastStep(), 0.0

    def note_last_step(self, step: LastStep, eps: float) -> None:
        self._last_step, self._eps = step, eps

    @cached_property
    def _is_finite(self) -> bool:
        return is_finite(self.want)

    def _deviation(self, values: Tensor, want: Tensor) -> Tensor:
        deviation = values.double() - want
        if not self._is_finite:
            deviation.masked_fill_((values == want) | (want.isnan() & ~values.isfinite()), 0)
        return deviation.nan_to_num_(torch.inf, torch.inf, torch.inf)

    def add_run(self, values: Tensor) -> None:
        values = comparable(values)
        if self._squares is None:
            self._squares = empty_like(self.want, torch.float64, self.want.device).zero_()
        for index in blocks_of(values):
            deviation = self._deviation(values[index], self.want[index])
            self._squares[index].addcmul_(deviation, deviation)
        at = self.positions
        self.deviations.append(self._deviation(values.take(at), self.want.take(at)))
        self._least_spread = self._least_share = 0.0
        if len(self.deviations) < ENOUGH_RUNS and len(at) >= FEW:
            typical = float(self._squares.take(at).median() / len(self.deviations)) ** 0.5
            self._least_spread = SHARE_OF_TYPICAL_SPREAD * typical
        if len(self.deviations) == 1 and len(at) >= FEW:
            shares = (self.deviations[0] / self.want.take(at)).abs_().nan_to_num_(0, 0)
            self._least_share = SHARE_OF_ONE_RUN * float(shares.quantile(LOW_QUANTILE))

    def _spread(self, want: Tensor, squares: Tensor | None) -> Tensor:
        if squares is None:
            return torch.zeros_like(want, dtype=torch.float64)
        if len(self.deviations) > 1:
            return (squares / len(self.deviations)).sqrt_().clamp_min_(self._least_spread)
        least = want.abs().mul(self._least_share).clamp_min_(self._least_spread)
        return squares.sqrt().mul_(SHARE_OF_ONE_RUN).fmax(least.nan_to_num_(0, 0))

    def _margins(self, pick: Callable[[Tensor], Tensor]) -> Margins:
        want = pick(self.want)
        spread = self._spread(want, None if self._squares is None else pick(self._squares))
        relative, absolute = self._last_step
        if relative and len(self.deviations) < ENOUGH_RUNS:
            least = want.abs().mul(relative).nan_to_num_(0, 0)
            least = least if absolute is None else least.hypot_(pick(absolute))
            spread = spread.maximum(least.mul_(self._eps))
        in_spreads, in_eps = (
            BOUND_OF_FEW if self.want.numel() < FEW else (BOUND_IN_SPREADS, BOUND_IN_EPS)
        )
        bound = in_spreads * spread
        if not self.exact:
            info = torch.finfo(self.dtype)
            # f16 keeps its subnormals. The others may flush one that is then scaled up.
            floor = info.tiny * info.eps if info.tiny > 1e-30 else info.tiny / eps_of(torch.float32)
            bound.add_(want.abs(), alpha=in_eps * info.eps).add_(in_eps * floor)
        if not self._is_finite:
            # A NaN that no input explains is where the mathematics has no answer.
            of_nan = torch.nan if self._inputs.has_nan else torch.inf
            bound.masked_fill_(want.isinf(), 0).masked_fill_(want.isnan(), of_nan)
            bound.masked_fill_(spread.isinf(), torch.inf)
        return Margins(want, spread, bound)

    def margins_in(self, index: tuple[slice, ...]) -> Margins:
        return self._margins(lambda tensor: tensor[index])

    def margins_at(self, positions: Tensor) -> Margins:
        return self._margins(lambda tensor: tensor.take(positions))
