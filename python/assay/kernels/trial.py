"""Judges a kernel on one problem."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import inf

import torch
from torch import Tensor
from tqdm.auto import tqdm

from assay.errors import Unjudged
from assay.formula.tensors import is_inexact
from assay.judging.judge import CAREFUL, LARGE, THRIFTY, judge, stages_for, worst_element
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Function
from assay.kernels.calls import Caller, Outcome, Refusal
from assay.kernels.guards import MARK, POISON, fill_bytes, same_bits
from assay.kernels.neighbours import with_neighbours
from assay.kernels.problem import Problem

# Calls without a dispatch mode, for a small problem and for a large one.
REPEATS: dict[tuple[int, ...], int] = {CAREFUL: 4, LARGE: 1}
SECONDS_BEFORE_PROGRESS = 2
SUSPECT_FACTOR = 4


def _decoys(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Other values, with the same zeros and masks, and the same sign or order if they have one."""
    generator = torch.Generator().manual_seed(0)

    def decoy(tensor: Tensor) -> Tensor:
        if not is_inexact(tensor.dtype):
            flat = tensor.flatten()
            return tensor if (flat[1:] >= flat[:-1]).all() else tensor.roll(1)
        factors = 0.5 + 0.4 * torch.rand(tensor.shape[-1:], generator=generator, device="cpu")
        if tensor.is_floating_point() and tensor.itemsize > 1 and tensor.numel():
            low, high = torch.aminmax(tensor)
            factors *= -1 if -inf < low < 0 < high < inf else 1
        if tensor.itemsize == 1:
            return (tensor.float() * factors.to(tensor.device)).to(tensor.dtype)
        return tensor * factors.to(tensor.device, tensor.dtype)

    return {name: decoy(tensor.detach()) for name, tensor in tensors.items()}


def _with_destinations_spoiled(problem: Problem) -> dict[str, Tensor]:
    """An argument that is only written to must not hold the right answer already."""
    values, wanted = dict(problem.arguments.tensors), problem.reference.estimates
    for name in problem.written:
        spoiled = torch.empty_like(values[name].detach())
        fill_bytes(spoiled, POISON if is_inexact(spoiled.dtype) else MARK)
        if spoiled.dtype == torch.bool:
            spoiled = ~values[name]
        # If the formula raises, it reads that argument.
        with suppress(Exception):
            found = problem.on({name: spoiled}, problem.upstream).reference.estimates
            if all(same_bits(found[output].want, one.want) for output, one in wanted.items()):
                values[name] = spoiled
    return values


class Trial:
    def __init__(self, kernel: Function, problem: Problem) -> None:
        self._kernel, self._problem = kernel, problem
        self._stages = stages_for(problem.reference)
        self._outputs: dict[str, list[Tensor]] = defaultdict(list)
        self._faults: dict[str, Verdict] = {}
        self.notes: list[str] = []

    def _keep(self, outcome: Outcome) -> None:
        for name, tensor in outcome.outputs.items():
            if not any(same_bits(tensor, earlier) for earlier in self._outputs[name]):
                self._outputs[name].append(tensor)
        self._faults |= {fault.message: fault for fault in outcome.faults}
        if outcome.unreached and not self.notes:
            names = ", ".join(outcome.unreached)
            self.notes.append(f"skipped {names}: the kernel does not seem to have them")

    def _call_guarded(self, caller: Caller, values: Mapping[str, Tensor]) -> None:
        try:
            self._keep(caller.call(values, self._problem.upstream, guarded=True))
        except Refusal:
            self._keep(caller.call(values, self._problem.upstream, guarded=False))
            self.notes.append(
                "skipped the guards of its own tensors: it raises under a dispatch mode"
            )

    def _verdicts(self) -> list[Verdict]:
        judged = judge(self._problem.reference, self._outputs, self._stages)
        return [*self._faults.values(), *judged]

    def _share_of_error(self, name: str, got: Tensor) -> float:
        estimate = self._problem.reference.estimates[name]
        if (got.shape, got.dtype) != (estimate.shape, estimate.dtype):
            return inf
        return worst_element(estimate, got)[0] if got.numel() else 0

    def errors(self) -> dict[str, float]:
        """Of each output, the largest as a share of its value. This takes no noisy run."""
        outputs = self._outputs.items()
        return {
            name: max(self._share_of_error(name, t) for t in each) for name, each in outputs if each
        }

    def once(self, usual_errors: Mapping[str, float] | None = None) -> list[Verdict] | None:
        """With `usual_errors`, None unless some error is far above them."""
        self._call_guarded(Caller(self._kernel, self._problem), self._problem.arguments.tensors)
        if usual_errors is not None and not self._faults:
            errors = self.errors().items()
            if all(error <= SUSPECT_FACTOR * usual_errors.get(name, 0) for name, error in errors):
                return None
        self._stages = THRIFTY
        return self._verdicts()

    def _stale(self, decoy: Outcome) -> list[Verdict]:
        """Of the outputs that other arguments did not change, those that they should have."""
        same = {
            name: [tensor]
            for name, tensor in decoy.outputs.items()
            if name not in self._problem.unused
            and any(same_bits(tensor, later) for later in self._outputs[name])
        }
        decoy.outputs.clear()
        if not same:
            return []
        problem = self._problem
        try:
            other = problem.on(_decoys(problem.arguments.tensors), _decoys(problem.upstream))
            verdicts = judge(
                other.reference,
                {n: t for n, t in same.items() if n in other.reference.estimates},
                THRIFTY,
            )
        except (Unjudged, RuntimeError, ValueError, AssertionError, IndexError):
            # They were no valid arguments.
            return []
        remark = (
            "other values in the same tensors gave the same result, as from a cache. With them, "
        )
        return [replace(one, message=remark + one.message) for one in verdicts if one.failed]

    def _looked_at_again(self, verdict: Verdict) -> Verdict:
        if verdict.status != "pass":
            return verdict
        return with_neighbours(verdict, self._problem, self._kernel, self._outputs[verdict.name][0])

    def thoroughly(self, name: str) -> list[Verdict]:
        problem, repeats = self._problem, REPEATS[self._stages]
        total = 2 + repeats + next(filter(None, self._stages))
        with tqdm(
            desc=f"assay: {name}",
            total=total,
            delay=SECONDS_BEFORE_PROGRESS,
            leave=False,
            disable=None,
        ) as progress:

            def advance() -> None:
                # A suspect output takes more runs than were planned.
                progress.total = max(progress.total, progress.n + 2)
                progress.update()

            problem.reference.on_run = advance
            values, caller = _with_destinations_spoiled(problem), Caller(self._kernel, problem)
            decoy = Outcome()
            with suppress(Refusal):
                decoys = _decoys(problem.arguments.tensors)
                decoy = caller.call(decoys, _decoys(problem.upstream), guarded=True)
            decoys = {}
            advance()
            self._call_guarded(caller, values)
            stale = self._stale(decoy)
            for _ in range(repeats):
                advance()
                # Without its guards, a kernel that writes astray could bring the process down.
                if not self._faults:
                    self._keep(caller.call(values, problem.upstream, guarded=False))
            del caller
            verdicts = self._verdicts()
            if not any(verdict.failed for verdict in verdicts):
                verdicts = [self._looked_at_again(verdict) for verdict in verdicts]
        failed = {verdict.name for verdict in verdicts if verdict.failed}
        return verdicts + [verdict for verdict in stale if verdict.name not in failed]
