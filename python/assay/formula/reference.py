"""Runs a formula: once clean, and then with noise as often as the judge needs."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from assay.errors import Unjudged
from assay.formula.estimate import Estimate
from assay.formula.inputs import Inputs
from assay.formula.rounding import Allowance, Precision, Rounding
from assay.formula.rules import rule_of
from assay.formula.run import Run, Trail
from assay.formula.shadows import LastStep, Shadows
from assay.formula.tensors import reusing_memory
from assay.formula.ties import Ties

# Runs the formula, and names its outputs.
Compute = Callable[[Run], Mapping[str, Tensor]]


class Output(NamedTuple):
    values: Tensor
    dtype: torch.dtype
    exact: bool
    last_step: LastStep | None


def _output(shadows: Shadows, tensor: Tensor) -> Output:
    values = shadows.unrounded(tensor)
    values = shadows.read(tensor, keep=True) if values is None else values
    return Output(values, tensor.dtype, shadows.grain(tensor) == 0, shadows.last_step(tensor))


class Reference:
    def __init__(
        self, compute: Compute, tensors: list[Tensor], precision: Precision = None
    ) -> None:
        """`tensors` are the formula's inputs. Its first run may add to them."""
        self.on_run: Callable[[], object] = lambda: None
        self._compute = compute
        self._allowance = Allowance.of(tensors, precision)
        self._trail: Trail = []
        self._runs = 0
        # Two references with one seed have the same noise.
        self.seed = 0
        # The elements that a run computes.
        self.work = 0
        self._has_ties = False
        # The tensors that some outputs are the gradients of, and what ties do to those.
        self.points: dict[str, Tensor] = {}
        self.ties: dict[str, Ties] = {}
        outputs, has_cached = self._run(None)
        if has_cached:
            # Later runs will find that cache filled, and must have the same inputs as this one.
            self._trail.clear()
            outputs, _ = self._run(None)
        self.inputs, self._allowance = Inputs(tensors), Allowance.of(tensors, precision)
        if any(output.dtype.to_real() == torch.float64 for output in outputs.values()):
            self._allowance = replace(self._allowance, needs_f64=True)
        self.estimates = {name: self._estimate(output) for name, output in outputs.items()}

    def _estimate(self, output: Output) -> Estimate:
        estimate = Estimate(output.values, output.dtype, output.exact, self.inputs)
        if output.last_step:
            estimate.note_last_step(output.last_step, self._allowance.eps(output.dtype))
        return estimate

    def _run(self, rounding: Rounding | None) -> tuple[dict[str, Output], bool]:
        run = Run(rule_of, self._allowance, self._trail, rounding)
        shadows = run.shadows
        try:
            with run, reusing_memory():
                results = self._compute(run)
            outputs = {name: _output(shadows, t.detach()) for name, t in results.items()}
            self.work = shadows.elements
            self._has_ties |= run.has_ties
            del results
        finally:
            has_cached = shadows.close()
        return outputs, has_cached

    def _add_run(self, name: str, values: Tensor) -> None:
        estimate = self.estimates[name]
        estimate.add_run(values)
        if self._has_ties and name in self.points and values.is_floating_point():
            if name not in self.ties:
                self.ties[name] = Ties(estimate, self.points[name], self.inputs)
            self.ties[name].add_run(values)

    def refine(self, runs: int, names: Collection[str]) -> None:
        """Makes noisy runs until there have been this many, for the sake of these outputs."""
        while self._runs < runs:
            self._runs += 1
            try:
                outputs, _ = self._run(Rounding(self._runs + (self.seed << 32), self._allowance))
            except Unjudged:
                raise
            except Exception as error:
                raise Unjudged(f"with rounding errors, the formula raised {error!r}") from error
            for name in names:
                estimate, output = self.estimates[name], outputs.pop(name, None)
                if output is not None and output.values.shape == estimate.shape:
                    self._add_run(name, output.values)
                else:
                    estimate.is_unstable = True
                del output
            self.on_run()
