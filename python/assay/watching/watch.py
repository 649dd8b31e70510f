"""`assay.watch`."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.nn import Module
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from assay.errors import Mismatch, Unjudged
from assay.judging.verdict import SEVERITIES
from assay.watching.blocks import Block
from assay.watching.examination import Formula
from assay.watching.findings import Findings
from assay.watching.watcher import Watcher
from assay.watching.workload import Workload

KEYS = (Module, torch._ops.OpOverload, torch._ops.OpOverloadPacket)


def _by_op(formulas: Mapping[Any, Formula]) -> dict[Any, Formula]:
    # What torch.library.custom_op returns stands for its op.
    keyed = {
        getattr(key, "_opoverload", key) if not isinstance(key, KEYS) else key: f
        for key, f in formulas.items()
    }
    for key, formula in keyed.items():
        if not isinstance(key, KEYS) or not callable(formula):
            raise TypeError(
                "formulas: expected a function for each module or op of torch.ops, but received "
                f"{type(formula).__name__} for {type(key).__name__}"
            )
    return keyed


def _compiled_graphs() -> int:
    utils = sys.modules.get("torch._dynamo.utils")
    return int(utils.counters["stats"]["unique_graphs"]) if utils else 0


@contextmanager
def watching(
    findings: Findings, formulas: Mapping[Any, Formula], workload: Workload | None
) -> Iterator[None]:
    watcher = Watcher(findings, formulas, workload)
    locator = watcher.locator
    with ExitStack() as stack:
        stack.enter_context(
            register_optimizer_step_pre_hook(torch.compiler.disable(locator.before_optimizer))
        )
        stack.enter_context(
            register_optimizer_step_post_hook(torch.compiler.disable(locator.after_optimizer))
        )
        for module, formula in formulas.items():
            for hook in Block(watcher, module, formula).hooks if isinstance(module, Module) else ():
                stack.enter_context(hook)
        try:
            with watcher:
                yield
        finally:
            if _compiled_graphs():
                findings.notes.append(
                    "what torch.compile fuses is judged only if its module has a formula"
                )
            with watcher.sparing_the_model("the workload", counts=False):
                if workload:
                    findings.notes.append(f"{workload.path} has {workload.save()}")


@contextmanager
def watch(
    *,
    formulas: Mapping[Any, Formula] | None = None,
    fail_on: str | None = None,
    out: str | Path | None = None,
    save_workload: str | Path | None = None,
    with_data: bool = False,
) -> Iterator[Findings]:
    """Judges every op that runs inside, on the inputs that it received.

    `formulas` has the mathematics of modules and of custom ops. With `fail_on`, a failure of that
    severity or a worse one raises `Mismatch` at the end. The run's folder is `out`, or a new one in
    out/ if there is a failure. `save_workload` names a case file for the calls that were made.
    """
    if fail_on not in (None, *SEVERITIES):
        raise ValueError(
            f"fail_on: expected one of {', '.join(SEVERITIES)} but received {fail_on!r}"
        )
    findings, complete = Findings(out), False
    workload = Workload(Path(save_workload), with_data=with_data) if save_workload else None
    by_op = _by_op(formulas or {})
    if out:
        findings.prepared_folder()
    try:
        with watching(findings, by_op, workload):
            yield findings
        complete = True
    finally:
        try:
            if out or findings.failures:
                findings.write(fail_on or SEVERITIES[0], complete=complete)
        except Unjudged as error:
            warnings.warn(f"assay: the results were not written: {error}", stacklevel=3)
    if fail_on and findings.fails(fail_on):
        raise Mismatch(findings)
    if fail_on and not findings.judged:
        raise Unjudged(f"no call was judged\n{findings}")
