"""Judges a whole module, such as a fused or a compiled one, by a formula."""

from functools import partial
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_map_only

from assay.errors import Unjudged
from assay.formula.tensors import tensors_in
from assay.judging.judge import judge, stages_for
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Arguments, Function, parameter_names
from assay.kernels.outputs import results_of
from assay.kernels.problem import Problem, tracked_like, usual_upstream
from assay.kernels.state import keeping_random_state, restoring
from assay.kernels.trial import Trial
from assay.watching.examination import private_copy
from assay.watching.failures import Failure
from assay.watching.location import Location
from assay.watching.sampling import signature_of
from assay.watching.watcher import Watcher


def _with_keywords(function: Function, keywords: list[str], *args: Any) -> Any:
    # A module may work in place.
    args = tree_map_only(Tensor, Tensor.clone, args)
    count = len(args) - len(keywords)
    return function(*args[:count], **dict(zip(keywords, args[count:], strict=True)))


def _is_value(leaf: Any) -> bool:
    """Anything else, such as a cache, might be changed by one more call."""
    return leaf is None or isinstance(leaf, Tensor | int | float | str | torch.dtype | torch.Size)


class Block:
    """The result that it really gave is judged. Its gradients are those of one more call."""

    def __init__(self, watcher: Watcher, module: Module, formula: Function) -> None:
        self._watcher, self._module, self._formula = watcher, module, formula
        self._name = type(getattr(module, "_orig_mod", module)).__name__
        # For each call that has begun: its signature, and its arguments if it is to be judged.
        self._pending: list[tuple[Any, tuple[Any, ...] | None]] = []
        # A call may update what it has just used.
        self._buffers: list[Tensor] = []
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
                self._buffers = [buffer.clone() for buffer in module.buffers()]
                copies = tree_map_only(
                    Tensor, lambda t: tracked_like(t, private_copy(t.detach())), given
                )
        watcher.is_paused = False
        watcher.covered += 1
        self._pending.append((key, copies))

    def _verdicts(self, arguments: Arguments, keywords: list[str], result: Any) -> list[Verdict]:
        module = self._module
        kernel, formula = (partial(_with_keywords, f, keywords) for f in (module, self._formula))
        with restoring(list(module.buffers())):
            for buffer, earlier in zip(module.buffers(), self._buffers, strict=True):
                buffer.data.copy_(earlier)
            problem = Problem(formula, arguments, usual_upstream, None)
            results, wanted = results_of(result), problem.reference.estimates
            given = {
                n: [t.detach()] for n, t in results.items() if n in wanted and isinstance(t, Tensor)
            }
            if not given:
                raise Unjudged(
                    f"its formula gives {', '.join(wanted)}, but it {', '.join(results)}"
                )
            verdicts = judge(problem.reference, given, stages_for(problem.reference))
            may_repeat = all(map(_is_value, arguments.leaves.values()))
            if may_repeat and problem.upstream and not any(one.failed for one in verdicts):
                again = (
                    Trial(kernel, Problem(formula, arguments, usual_upstream, None)).once() or []
                )
                verdicts += [one for one in again if one.direction == "backward"]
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
