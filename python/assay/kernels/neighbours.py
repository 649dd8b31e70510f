"""More evidence on an output of few elements, such as a loss, from arguments close to the given.

A bound must admit the unluckiest result, and few elements have no averages to test. Together with
the results of their neighbours they have.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import sqrt

import torch
from torch import Tensor

from assay.formula.estimate import FEW, Estimate
from assay.formula.tensors import HALVES
from assay.judging.judge import CAREFUL, judge_output
from assay.judging.sample import ROUNDING
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Function
from assay.kernels.calls import Caller
from assay.kernels.domains import domain_of
from assay.kernels.problem import Problem
from assay.kernels.statistics import statistics_among

# The RMS error, in those of a sound kernel, from which on neighbours are asked.
SUSPECT = 2.0
POOLED_ELEMENTS = 64
FEWEST_NEIGHBOURS = 16
# Of the elements that one run of the formula computes.
MOST_WORK = 2**22
# Each element shrinks by up to this share, which changes the digits even of a bf16.
JITTER = 2.0**-5
# Errors that grow by this factor show that the kernel does not take such arguments.
MOST_GROWTH = 8

Result = tuple[Estimate, Tensor]


def _last_rounding(estimate: Estimate) -> Tensor:
    """It is left out of the spread of so few halves."""
    eps = torch.finfo(estimate.dtype).eps if estimate.dtype in HALVES else 0
    return ROUNDING * eps * estimate.want.flatten().double().abs()


def _excess(estimate: Estimate, got: Tensor) -> float:
    """The RMS of the errors, each over that of a sound kernel that rounds once too often."""
    want, spread, _ = estimate.margins_at(estimate.positions)
    unit = spread.hypot(sqrt(2) * _last_rounding(estimate))
    errors = got.to(want.device).flatten().double() - want
    return float((errors / unit).nan_to_num(0, 0, 0).square().mean().sqrt())


def _neighbours(problem: Problem, kernel: Function, name: str) -> Iterator[Result]:
    tensors = problem.arguments.tensors
    free = [n for n, t in tensors.items() if t.is_floating_point() and domain_of(t, ()).is_free]
    statistics = statistics_among(problem.arguments)
    caller, generator = Caller(kernel, problem), torch.Generator().manual_seed(0)

    def jittered(tensor: Tensor) -> Tensor:
        factors = 1 - JITTER * torch.rand(tensor.shape, generator=generator, device="cpu")
        return (tensor.detach() * factors.to(tensor.device)).to(tensor.dtype)

    for seed in range(1, 1 + POOLED_ELEMENTS if free else 0):
        values = {n: jittered(tensors[n]) for n in free}
        values |= {n: one.of(tensors | values, tensors[n]) for n, one in statistics.items()}
        # If the formula or the kernel raises, they were no valid arguments.
        with suppress(Exception):
            reference = problem.on(values, problem.upstream).reference
            reference.seed = seed
            reference.refine(CAREFUL[0], [name])
            got = caller.call(tensors | values, problem.upstream, guarded=False).outputs[name]
            estimate = reference.estimates[name]
            if got.shape == estimate.shape and estimate.want.isfinite().all():
                yield estimate, got


def _pooled(problem: Problem, results: list[Result]) -> Result:
    estimates = [estimate for estimate, _ in results]
    want = torch.cat([one.want.flatten().double() for one in estimates])
    pool = Estimate(want, estimates[0].dtype, exact=False, inputs=problem.reference.inputs)
    rounding = sqrt(3) * torch.cat([*map(_last_rounding, estimates)])
    generator = torch.Generator().manual_seed(0)
    for deviations in zip(*(one.deviations for one in estimates), strict=False):
        draws = 2 * torch.rand(len(want), generator=generator, device="cpu") - 1
        pool.add_run(want + torch.cat(deviations) + rounding * draws.to(want.device))
    return pool, torch.cat([got.flatten() for _, got in results])


def with_neighbours(verdict: Verdict, problem: Problem, kernel: Function, got: Tensor) -> Verdict:
    """Fails an output that passed narrowly, if the kernel errs as much on its neighbours."""
    reference, name = problem.reference, verdict.name
    estimate = reference.estimates[name]
    is_few = 0 < got.numel() < FEW and got.is_floating_point() and not estimate.exact
    if not is_few or reference.work > MOST_WORK or _excess(estimate, got) <= SUSPECT:
        return verdict
    reference.refine(CAREFUL[-1], [name])
    if (excess := _excess(estimate, got)) <= SUSPECT:
        return verdict
    wanted = max(FEWEST_NEIGHBOURS, POOLED_ELEMENTS // got.numel())
    found = islice(_neighbours(problem, kernel, name), wanted)
    alike = [one for one in found if _excess(*one) <= MOST_GROWTH * excess]
    if 2 * len(alike) <= wanted:
        return verdict
    pooled = judge_output(name, *_pooled(problem, [(estimate, got), *alike]), reference.inputs)
    if not pooled.failed:
        return verdict
    worst = int((got.to(estimate.want.device) - estimate.want).abs().argmax())
    message = (
        f"{name}: got {got.flatten()[worst]:.8g}, want {estimate.want.flatten()[worst]:.8g}. That "
        f"might be bad luck, but it errs as much on {len(alike)} sets of arguments close to these"
    )
    return replace(
        pooled, message=message, elements=verdict.elements, wrong=0, where="", picture=()
    )
