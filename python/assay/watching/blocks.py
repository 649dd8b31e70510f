"""Judges a whole module, such as a fused or a compiled one, by a formula."""

from functools import partial
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_map_only

from assay.formula.tensors import tensors_in
from assay.judging.judge import judge, stages_for
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Arguments, Function, parameter_names
from assay.kernels.outputs import RESULT, named_leaves
from assay.kernels.problem import Problem, tracked_like, usual_upstream
from assay.kernels.state import keeping_random_state
from assay.kernels.trial import Trial
from assay.watching.examination import private_copy
from assay.watching.failures import Failure
from assay.watching.location import Location
from assay.watching.sampling import signature_of
from assay.watching.watcher import Watcher


def _with_keywords(function: Function, keywords: list[str], module: Module, *args: Any) -> Any:
    """As a partial of this, a function is known to hold the module's parameters."""
    count = len(args) - len(keywords)
    return function(*args[:count], **dict(zip(keywords, args[count:], strict=True)))


class Block:
    """The result that it really gave is judged. Its gradients are those of one more call."""

    def __init__(self, watcher: Watcher, module: Module, formula: Function) -> None:
        self._watcher, self._module, self._formula = watcher, module, formula
        self._name = type(getattr(module, "_orig_mod", module)).__name__
        # For each call that has begun: its signature, and its arguments if it is to be judged.
        self._pending: list[tuple[Any, tuple[Any, ...] | None]] = []
        self.hooks = (
            module.register_forward_pre_hook(
                torch.compiler.disable(self._before), with_kwargs=True
            ),
            module.register_forward_hook(
                torch.compiler.disable(self._after), with_kwargs=True, always_call=True
            ),
        )

    def _before(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        watcher = self._watcher
        if watcher.is_paused:
            return
        given, copies = (*args, *kwargs.values()), None
        key = (id(module), signature_of(given))
        watcher.is_paused = True
        with watcher.sparing_the_model(self._name, counts=False):
            if watcher.sampler.wants(key, watcher.locator.step, tensors_in(given)):
                copies = tree_map_only(
                    Tensor, lambda t: tracked_like(t, private_copy(t.detach())), given
                )
        watcher.is_paused = False
        watcher.covered += 1
        self._pending.append((key, copies))

    def _verdicts(self, arguments: Arguments, keywords: list[str], result: Any) -> list[Verdict]:
        kernel, formula = (
            partial(_with_keywords, f, keywords, self._module)
            for f in (self._module, self._formula)
        )
        problem = Problem(formula, arguments, usual_upstream, None)
        given = {
            name: [t.detach()]
            for name, t in named_leaves(RESULT, result)
            if name in problem.reference.estimates and isinstance(t, Tensor)
        }
        verdicts = judge(problem.reference, given, stages_for(problem.reference))
        if problem.upstream and not any(verdict.failed for verdict in verdicts):
            again = Trial(kernel, Problem(formula, arguments, usual_upstream, None)).once() or []
            verdicts += [
                verdict for verdict in again if verdict.name not in given or verdict.failed
            ]
        return verdicts

    def _record(self, arguments: Arguments, verdicts: list[Verdict]) -> None:
        watcher = self._watcher
        findings, at = watcher.findings, watcher.locator.on_stack()[0]
        for direction in dict.fromkeys(verdict.direction for verdict in verdicts):
            own = [verdict for verdict in verdicts if verdict.direction == direction]
            location = Location(
                direction, watcher.locator.path_of(self._module), at.source, at.caller
            )
            result = findings.record(self._name, location, str(arguments.device), own)
            worst = max(own, key=lambda verdict: verdict.rank)
            failure = Failure(self._name, location, watcher.locator.step, worst, str(arguments))
            if worst.failed and findings.add_failure(result, failure):
                findings.on_failure(failure)
        if skipped := [verdict for verdict in verdicts if verdict.status == "skip"]:
            findings.unjudged[self._name, skipped[0].message] += 1
        else:
            findings.judged += 1

    def _after(
        self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any = None
    ) -> None:
        watcher = self._watcher
        if watcher.is_paused or not self._pending:
            return
        (key, copies), start = self._pending.pop(), perf_counter()
        watcher.covered -= 1
        if result is None:
            return
        watcher.findings.calls += 1
        if copies is None:
            watcher.findings.repeats += 1
            return
        watcher.is_paused = True
        try:
            with watcher.sparing_the_model(self._name, counts=True):
                arguments = Arguments(
                    copies, [*parameter_names((self._formula, module), len(args)), *kwargs]
                )
                with keeping_random_state(arguments.device):
                    self._record(arguments, self._verdicts(arguments, list(kwargs), result))
        finally:
            watcher.is_paused = False
        watcher.sampler.charge(key, watcher.locator.step, perf_counter() - start)
