"""The dispatch mode that sees every call."""

import os
import threading
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from assay.errors import Unjudged, Unmodelled
from assay.formula import copies
from assay.formula.call import Call, name_of_op
from assay.formula.rules import RULES, is_view
from assay.formula.tensors import has_subclass, is_plain, name_of, tensors_in
from assay.judging.verdict import Verdict
from assay.watching.examination import (
    CallJudge,
    Examined,
    Formula,
    as_it_is_now,
    changed_inputs,
    outputs_of,
)
from assay.watching.failures import Failure, describe_call, save_failure
from assay.watching.findings import Findings
from assay.watching.location import Location, Locator
from assay.watching.non_finite import Lookout, Origin
from assay.watching.sampling import Sampler
from assay.watching.slices import each_of_lists
from assay.watching.workload import Workload

# A fault of one op may fail in every layer. So many of its failures are shrunk and saved.
MOST_SAVED_OF_AN_OP = 3


@cache
def _computes(op: Any) -> bool:
    if not isinstance(op, OpOverload):
        return True
    returns_or_writes = op._schema.is_mutable or any(
        "Tensor" in str(one.type) for one in op._schema.returns
    )
    allocates = op.namespace == "aten" and RULES.get(name_of_op(op)) in (
        copies.create,
        copies.resize,
    )
    return returns_or_writes and not allocates and not is_view(op)


def _reason_of(error: Exception) -> str:
    if isinstance(error, Unjudged):
        return error.reason if isinstance(error, Unmodelled) else str(error)
    return f"Assay failed with {type(error).__name__}: {str(error).partition(chr(10))[0]:.200}"


class Watcher(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(
        self, findings: Findings, formulas: Mapping[Any, Formula], workload: Workload | None
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.findings, self.locator, self.sampler = findings, Locator(), Sampler()
        self._judge, self._lookout, self._workload = CallJudge(formulas), Lookout(), workload
        self._saved: Counter[str] = Counter()
        # Autograd has a thread for each device, and a data loader forks.
        self._lock, self._process = threading.RLock(), os.getpid()
        self.is_paused = False
        # How many modules that have a formula are being called.
        self.covered = 0

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Or compiled code would run in eager mode, and give other bits."""
        return True

    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if self.is_paused or os.getpid() != self._process:
            return func(*args, **kwargs)
        if has_subclass(types):
            # A tensor subclass comes back with the calls on its plain parts.
            return NotImplemented
        if not isinstance(func, OpOverload):
            self.findings.calls += 1
            self.findings.unjudged[str(func), "it is no ATen op"] += 1
            return func(*args, **kwargs)
        with self._lock, torch._C.DisableTorchFunction():
            return self._watched(Call(func, args, kwargs))

    @contextmanager
    def sparing_the_model(self, op: str, *, counts: bool) -> Iterator[None]:
        """Whatever goes wrong inside costs this op's verdict, and no more."""
        try:
            yield
        except Exception as error:
            if counts:
                self.findings.unjudged[op, _reason_of(error)] += 1
            elif (note := f"for {op}, {_reason_of(error)}") not in self.findings.notes:
                self.findings.notes.append(note)

    def _watched(self, call: Call) -> Any:
        op, location = str(call.op), Location("forward")
        with self.sparing_the_model(op, counts=False):
            location = self.locator.locate(call)
        if not _computes(call.op):
            results = call.run()
            if location.phase == "optimizer":
                with self.sparing_the_model(op, counts=False):
                    self.locator.in_optimizer(location, call.tensors, tensors_in(results))
            return results
        before = key = None
        with self.sparing_the_model(op, counts=True):
            if not all(map(is_plain, call.tensors)):
                raise Unmodelled(op, "it is given a tensor that is not plain and dense")
            if call.device.type == "cuda" and torch.cuda.is_current_stream_capturing():
                raise Unmodelled(op, "it is captured into a CUDA graph")
            owner = self.locator.owner_of(call.tensors) if location.phase == "optimizer" else None
            wanted = self.sampler.key_of(call, (location.module, location.phase, owner))
            before = (
                as_it_is_now(call)
                if self.sampler.wants(wanted, self.locator.step, call.tensors)
                else None
            )
            key = wanted
        self.findings.calls += 1
        results = call.run()
        if key is not None:
            with self.sparing_the_model(op, counts=True):
                self._after(call, before, results, location, key)
        return results

    def _after(
        self, call: Call, before: Call | None, results: Any, location: Location, key: Hashable
    ) -> None:
        start, findings, op = perf_counter(), self.findings, str(call.op)
        lacks = []
        pieces = zip(
            each_of_lists(call, results), each_of_lists(before or call, results), strict=True
        )
        for (piece, result), (earlier, _) in pieces:
            outputs, place = outputs_of(piece, result), location
            if location.phase == "optimizer":
                place = self.locator.in_optimizer(location, piece.tensors, list(outputs.values()))
            # What follows an attention's result may be padding.
            public = list(outputs.values())[
                : 1 if "attention" in op and "backward" not in op else None
            ]
            made, examined = self._lookout.made_by(piece, earlier, public), None
            if outputs and (before is not None or (made and not piece.written)):
                examined, lack = self._examined(
                    earlier, outputs, place, changed_inputs(piece, earlier)
                )
                lacks.append(lack)
            if made:
                self._note_origin(made, op, place, examined)
        if before is not None or lacks:
            self.sampler.charge(key, self.locator.step, perf_counter() - start)
            self.sampler.lacks[key] = next(filter(None, lacks), "")
        if not (lack := self.sampler.lacks.get(key, "")):
            findings.judged += bool(lacks)
            findings.repeats += not lacks
        elif self.covered:
            findings.calls -= 1
        else:
            findings.unjudged[op, lack] += 1

    def _examined(
        self, call: Call, outputs: dict[str, Tensor], location: Location, damage: list[Verdict]
    ) -> tuple[Examined | None, str]:
        """Also returns why it could not be judged, if so."""
        op, (name, first) = str(call.op), next(iter(outputs.items()))
        if self._workload:
            with self.sparing_the_model(op, counts=False), torch._C._DisableTorchDispatch():
                self._workload.add(call, location.eps)
        try:
            examined = self._judge.examine(call, outputs)
            examined = replace(examined, verdicts=examined.verdicts + damage)
            verdicts = examined.verdicts or [
                Verdict(name, name_of(first.dtype), "skip", "it has no result to judge")
            ]
        except Exception as error:
            examined, verdicts = (
                None,
                [Verdict(name, name_of(first.dtype), "skip", _reason_of(error))],
            )
        result = self.findings.record(op, location, str(first.device), verdicts)
        if examined and examined.failed:
            failure = Failure(
                op, location, self.locator.step, examined.worst, describe_call(examined.call)
            )
            failure.remarks += [f"slice: {examined.part} of {describe_call(call)}"] * bool(
                examined.part
            )
            failure.remarks += [
                f"also: {one.message}"
                for one in examined.verdicts
                if one.failed and one is not examined.worst
            ]
            if self.findings.add_failure(result, failure):
                self._save(failure, examined)
                self.findings.on_failure(failure)
            return examined, ""
        skipped = (one.message.partition(":")[0] for one in verdicts if one.status == "skip")
        return examined, next(skipped, "") if examined else verdicts[0].message

    def _save(self, failure: Failure, examined: Examined) -> None:
        self._saved[failure.op] += 1
        if self._saved[failure.op] > MOST_SAVED_OF_AN_OP or failure.verdict.cause == "damage":
            return
        smaller = None
        with self.sparing_the_model(failure.op, counts=False):
            smaller = self._judge.shrunk(examined)
        with self.sparing_the_model(failure.op, counts=False), torch._C._DisableTorchDispatch():
            save_failure(
                failure,
                [smaller, examined] if smaller else [examined],
                self.findings.prepared_folder(),
            )

    def _note_origin(
        self, made: str, op: str, location: Location, examined: Examined | None
    ) -> None:
        cause = "unknown"
        if examined:
            is_wrong = any(one.cause.endswith("non-finite") for one in examined.verdicts)
            cause = "the kernel" if is_wrong else "the mathematics"
        origin = self._lookout.origins[made] = Origin(made, op, location, self.locator.step, cause)
        self.findings.non_finite.append(origin)
