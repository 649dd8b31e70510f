"""Calls a kernel on guarded copies of its arguments."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import torch
from torch import Tensor

from assay.formula.tensors import name_of
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Function
from assay.kernels.guards import GuardedAllocations, Placement, same_bits
from assay.kernels.outputs import GRADIENT, RESULT, as_tensor, gradients_of, results_of
from assay.kernels.problem import Problem
from assay.kernels.state import Holdings, rebinding, restoring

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
    # The outputs about the formula's parameters and buffers that the kernel has nothing for.
    unreached: list[str] = field(default_factory=list)


@contextmanager
def _without_autocast_cache() -> Iterator[None]:
    """It would keep the copies of one call's values for the next."""
    was_enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(was_enabled)


class Caller:
    """Every call finds its arguments at the same addresses, which a stale cache gives away."""

    def __init__(self, kernel: Function, problem: Problem) -> None:
        self._kernel, self._problem = kernel, problem
        self._estimates = problem.reference.estimates
        self._dtype = name_of(next(iter(self._estimates.values())).dtype)
        self._device = problem.arguments.device
        self._arguments = Placement(problem.arguments.tensors, problem.written)
        self._upstream = Placement({_upstream_name(n): t for n, t in problem.upstream.items()})
        self._given = {name: self._new_view(name) for name in problem.arguments.tensors}
        self._holdings = holdings = Holdings(kernel, problem.arguments.leaves)
        names = {name: holdings.counterpart(name, t) for name, t in problem.held.items()}
        # Without one of its own, it may still reach the formula's tensor in some other way.
        self._held = {
            n: holdings.tensors[own] if own else problem.held[n] for n, own in names.items()
        }
        # Those that the kernel is sure to be meant to use.
        self._owed = {name for name, own in names.items() if own and own not in holdings.incidental}

    def _new_view(self, name: str) -> Tensor:
        view, example = self._arguments.views[name], self._problem.arguments.tensors[name]
        return view.detach().requires_grad_() if example.requires_grad else view[...]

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
            if example.is_leaf:
                given[name].grad = None if example.grad is None else example.grad.clone()
            if example.requires_grad:
                leaves[name] = given[name]
            if not example.is_leaf and name in self._problem.written:
                leaves[name] = values[name].detach().requires_grad_()
                given[name] = given[name].detach().copy_(leaves[name])
        parameters = {n: t for n, t in self._held.items() if GRADIENT + n in self._estimates}
        return given, leaves | parameters

    def _results(self, returned: object, outcome: Outcome) -> dict[str, Tensor]:
        own = results_of(returned)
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
        if all(name in self._held and name not in self._owed for name in leaves) and not all(
            results[name].requires_grad for name in upstream
        ):
            outcome.unreached += wanted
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
            elif leaf in self._held and leaf not in self._owed:
                outcome.unreached.append(name)
            else:
                gradients[name] = torch.zeros_like(leaves[leaf])
        return gradients

    @contextmanager
    def _restoring(self) -> Iterator[dict[int, Tensor]]:
        modules = [*self._holdings.modules, *self._problem.holdings.modules]
        tensors = {id(t): t for t in (*self._holdings.worth_keeping(), *self._held.values())}
        # Its other attributes stay, or a stale cache in one would go unseen.
        with (
            rebinding([one._buffers for one in modules]),
            _without_autocast_cache(),
            restoring([*tensors.values()]) as before,
        ):
            yield before

    def _updates(
        self, given: dict[str, Tensor], before: dict[int, Tensor], outcome: Outcome
    ) -> dict[str, Tensor]:
        """What the kernel has made of the tensors that the formula changes."""
        problem = self._problem
        updates = {result: given[name] for result, name in problem.returned_in_place.items()}
        updates |= {name: given[name] for name in problem.written}
        for name in problem.written_grads:
            grad = given[name].grad
            updates[f"{name}.grad"] = torch.zeros_like(given[name]) if grad is None else grad
        for name, tensor in self._held.items():
            is_changed = not same_bits(tensor, before[id(tensor)])
            if name not in problem.held_and_written:
                message = f"the kernel changed {name}, which the formula does not"
                outcome.faults += [self._fault(name, "damage", message)] * is_changed
            elif is_changed or name in self._owed:
                updates[name] = tensor
            else:
                outcome.unreached.append(name)
        return updates

    def call(
        self, values: Mapping[str, Tensor], upstream: Mapping[str, Tensor], *, guarded: bool
    ) -> Outcome:
        """`guarded`: so are the tensors that it allocates. That takes a dispatch mode."""
        outcome, allocations = Outcome(), GuardedAllocations()
        mode = allocations if guarded else nullcontext()
        upstream = {_upstream_name(name): tensor for name, tensor in upstream.items()}
        self._hold_back()
        self._arguments.fill(values)
        self._upstream.fill(upstream)
        given, leaves = self._tracked(values)
        with self._restoring() as before:
            try:
                with mode:
                    returned = self._kernel(*self._problem.arguments.with_values(given))
                results = self._updates(given, before, outcome) | self._results(returned, outcome)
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
        self._given |= {name: self._new_view(name) for name in reshaped}
        # An empty `out=` is resized into its own guard.
        resized = [name for name in reshaped if name in self._problem.written]
        changed = [*self._arguments.changes(values), *self._upstream.changes(upstream)]
        changed += [name for name in reshaped if name not in resized]
        outside = [name for name in self._arguments.strays() if name not in resized]
        outside += [*self._upstream.strays(), *strays]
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
