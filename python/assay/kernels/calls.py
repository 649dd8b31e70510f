"""Calls a kernel on guarded copies of its arguments."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field

import torch
from torch import Tensor

from assay.formula.tensors import name_of
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Function
from assay.kernels.guards import GuardedAllocations, Placement, same_bits
from assay.kernels.outputs import GRADIENT, RESULT, as_tensor, gradients_of, named_leaves
from assay.kernels.problem import Problem, holdings
from assay.kernels.state import restoring

# About 20 ms, which is longer than Python needs to launch a kernel and to copy its results.
HELD_BACK_CYCLES = 4 * 10**7


class Refusal(Exception):
    """The kernel raised `error`."""

    def __init__(self, error: Exception) -> None:
        super().__init__(f"{type(error).__name__}: {str(error).partition(chr(10))[0]:.100}")
        self.error = error


@dataclass
class Outcome:
    outputs: dict[str, Tensor] = field(default_factory=dict)
    # What is wrong whatever the values are.
    faults: list[Verdict] = field(default_factory=list)
    # The gradients of parameters that the kernel does not share with the formula.
    unreached: list[str] = field(default_factory=list)


class Caller:
    """Every call finds its arguments at the same addresses, which a stale cache gives away."""

    def __init__(self, kernel: Function, problem: Problem) -> None:
        self._kernel, self._problem = kernel, problem
        self._estimates = problem.reference.estimates
        tensors = problem.arguments.tensors
        self._dtype = name_of(next(iter(self._estimates.values())).dtype)
        self._device = problem.arguments.device
        self._arguments = Placement(tensors, problem.written)
        self._upstream = Placement({_upstream_name(n): t for n, t in problem.upstream.items()})
        self._given = {
            name: view.detach().requires_grad_() if tensors[name].requires_grad else view[...]
            for name, view in self._arguments.views.items()
        }
        self._held = holdings(kernel, problem.arguments)
        # The kernel's own parameter of that name, or else the formula's, which it may use.
        self._parameters = {
            name: own
            if (own := self._held.get(name, tensor)).requires_grad and own.shape == tensor.shape
            else tensor
            for name, tensor in problem.held.items()
            if tensor.requires_grad
        }

    def _fault(self, name: str, what: str, message: str) -> Verdict:
        return Verdict.failure(name, self._dtype, what, message)

    def _hold_back(self) -> None:
        """Keeps the current stream busy, so that work on another one is sure to be out of order."""
        if self._device.type == "cuda":
            with torch.cuda.device(self._device):
                torch.cuda._sleep(HELD_BACK_CYCLES)

    def _tracked(self, values: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """What the kernel is given, and the leaves to differentiate by."""
        given, leaves = dict(self._given), {}
        for name, example in self._problem.arguments.tensors.items():
            if not example.requires_grad:
                continue
            leaves[name] = given[name]
            if example.is_leaf:
                given[name].grad = None if example.grad is None else example.grad.clone()
            elif name in self._problem.written:
                leaves[name] = values[name].detach().requires_grad_()
                given[name] = given[name].detach().copy_(leaves[name])
        return given, leaves | self._parameters

    def _results(self, returned: object, outcome: Outcome) -> dict[str, Tensor]:
        own = dict(named_leaves(RESULT, returned))
        wanted = [name for name in self._estimates if name.partition("[")[0] == RESULT]
        for name in wanted:
            if name not in own and name not in self._problem.returned_in_place:
                message = f"{name} is missing; the kernel gave {', '.join(own) or 'nothing'}"
                outcome.faults.append(self._fault(name, "missing", message))
        # A formula that only updates its arguments says nothing of what is returned.
        if extra := wanted and not outcome.faults and [name for name in own if name not in wanted]:
            outcome.faults.append(
                self._fault(extra[0], "extra", f"the formula gives no {extra[0]}")
            )
        return {n: as_tensor(n, own[n], self._estimates[n].dtype) for n in wanted if n in own}

    def _gradients(
        self, results: Mapping[str, Tensor], leaves: Mapping[str, Tensor], outcome: Outcome
    ) -> dict[str, Tensor]:
        wanted = [name for name in self._estimates if name.startswith(GRADIENT)]
        upstream = self._problem.upstream
        if (
            not wanted
            or outcome.faults
            or any(results[n].shape != t.shape for n, t in upstream.items())
        ):
            return {}
        if lacking := [name for name in upstream if not results[name].requires_grad]:
            message = (
                f"{lacking[0]} has no gradient, but the formula's has. If that is meant, detach it "
                "in the formula, or check under torch.no_grad()"
            )
            outcome.faults.append(self._fault(wanted[0], "missing", message))
            return {}
        seeds = [(results[name], self._upstream.views[_upstream_name(name)]) for name in upstream]
        self._hold_back()
        gradients = {}
        for name, gradient in gradients_of(seeds, leaves).items():
            leaf = name.removeprefix(GRADIENT)
            if gradient is not None:
                gradients[name] = (
                    gradient if gradient.layout == torch.strided else gradient.to_dense()
                )
            elif leaf in self._parameters and leaf not in self._held:
                outcome.unreached.append(name)
            else:
                gradients[name] = torch.zeros_like(leaves[leaf])
        return gradients

    def call(
        self, values: Mapping[str, Tensor], upstream: Mapping[str, Tensor], *, guarded: bool
    ) -> Outcome:
        """`guarded`: so are the tensors that it allocates. That takes a dispatch mode."""
        outcome, allocations = Outcome(), GuardedAllocations()
        mode = allocations if guarded else nullcontext()
        upstream = {_upstream_name(name): tensor for name, tensor in upstream.items()}
        # Its copies would be those of the last call's values.
        torch.clear_autocast_cache()
        self._hold_back()
        self._arguments.fill(values)
        self._upstream.fill(upstream)
        given, leaves = self._tracked(values)
        with restoring([*self._held.values(), *self._problem.held.values()]):
            try:
                with mode:
                    returned = self._kernel(*self._problem.arguments.with_values(given))
                results = self._results(returned, outcome)
                results |= {name: given[name] for name in self._problem.written}
                results = {
                    n: given[x] for n, x in self._problem.returned_in_place.items()
                } | results
                # At once, and on the current stream, as the next op of a program would read them.
                outcome.outputs = {name: t.detach().clone() for name, t in results.items()}
                with mode:
                    gradients = self._gradients(results, leaves, outcome)
                outcome.outputs |= {name: t.detach().clone() for name, t in gradients.items()}
            except Exception as error:
                raise Refusal(error) from error
            if self._device.type != "cpu":
                torch.accelerator.synchronize(self._device)
            late = [
                n for n, t in (results | gradients).items() if not same_bits(t, outcome.outputs[n])
            ]
        self._note_damage(outcome, values, upstream, late, allocations.strays())
        return outcome

    def _note_damage(
        self,
        outcome: Outcome,
        values: Mapping[str, Tensor],
        upstream: Mapping[str, Tensor],
        late: list[str],
        strays: list[str],
    ) -> None:
        views = self._arguments.views
        reshaped = [
            name
            for name, tensor in self._given.items()
            if (tensor.shape, tensor.stride(), tensor.data_ptr())
            != (views[name].shape, views[name].stride(), views[name].data_ptr())
        ]
        changed = [*self._arguments.changes(values), *self._upstream.changes(upstream), *reshaped]
        outside = [*self._arguments.strays(), *self._upstream.strays(), *strays]
        messages = {
            **{name: f"the kernel wrote outside {name}" for name in outside},
            **{name: f"the kernel changed {name}, which the formula does not" for name in changed},
            **{
                name: f"{name} changed after the kernel had returned it: work was left on another "
                "stream or thread, or the backward pass overwrote it"
                for name in late
            },
        }
        outcome.faults += [self._fault(name, "damage", text) for name, text in messages.items()]


def _upstream_name(output: str) -> str:
    return f"upstream of {output}"
