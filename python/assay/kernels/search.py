"""`assay.search`."""

import warnings
from dataclasses import replace
from math import isfinite
from pathlib import Path
from time import monotonic
from typing import Any

from assay.formula.rounding import Precision
from assay.judging.verdict import SEVERITIES
from assay.kernels.arguments import Arguments, Function
from assay.kernels.check import arguments_of
from assay.kernels.dims import Shapes
from assay.kernels.explorer import Explorer, Finding
from assay.kernels.paste import name_of_function, source_of_test
from assay.kernels.problem import given_upstream
from assay.kernels.report import Report
from assay.kernels.saved import SavedFailures
from assay.kernels.state import keeping_random_state
from assay.kernels.variations import Variations
from assay.literals import value_source

USUAL_SECONDS = 10
# Without a `time`, a search also ends after this many cases.
USUAL_CASES = 400
SECONDS_FOR_SHRINKING = 3


def _kind_of_search(kernel: Function, formula: Function, example: Arguments, shapes: Shapes) -> str:
    """Tells searches apart whose cases may not suit each other's kernels."""
    names = [getattr(one, "__qualname__", name_of_function(one)) for one in (kernel, formula)]
    kinds = [(name, str(leaf.dtype), leaf.ndim) for name, leaf in example.tensors.items()]
    others = {name: value_source(leaf, lambda _: "") for name, leaf in example.leaves.items()}
    return repr((names, kinds, others, shapes))


def _require_options(seed: int, time: float | None, fail_on: str) -> None:
    if type(seed) is not int or seed < 0:
        raise ValueError(f"seed: expected an integer of 0 or more but received {seed!r}")
    if time is not None and not (isinstance(time, int | float) and isfinite(time) and time > 0):
        raise ValueError(f"time: expected a positive number of seconds but received {time!r}")
    if fail_on not in SEVERITIES:
        raise ValueError(
            f"fail_on: expected one of {', '.join(SEVERITIES)} but received {fail_on!r}"
        )


def _first_failure(
    explorer: Explorer, store: SavedFailures, gate: int, time: float | None
) -> tuple[Finding, Path | None] | None:
    """With its file, if it was saved before."""
    report = explorer.report
    for path, arguments, upstream, is_edge in store.load(report.notes):
        found = explorer.of_arguments(lambda: (arguments, given_upstream(upstream)))  # noqa: B023
        found = found.as_edge() if found and is_edge else found
        if found and found.rank >= gate:
            return found, path
    found = explorer.of_example()
    report.outputs = found.verdicts
    if found.rank:
        return found, None
    seconds, start = time or USUAL_SECONDS, monotonic()
    for count, found in enumerate(explorer.findings(seconds)):
        if found and found.rank >= gate:
            return found, None
        if found and found.rank:
            worst = found.worst
            text = f"{worst.severity}, with {found.variation}: {worst.message}"
            report.milder.setdefault(worst.cause, text)
        if monotonic() - start > seconds or (time is None and count >= USUAL_CASES):
            break
    return None


def _report_on(
    explorer: Explorer, store: SavedFailures, first: Finding, saved: Path | None
) -> Report:
    # The cases of the shrinking are not counted.
    report = replace(explorer.report, refusals=explorer.report.refusals.copy())
    finding = first if saved else explorer.shrunk(first, monotonic() + SECONDS_FOR_SHRINKING)
    if finding is not first:
        report.notes.append(f"before it was shrunk, {first}")
    report.outputs, report.arguments = finding.verdicts, str(finding.problem.arguments)
    if finding.variation:
        report.arguments += f"  ({finding.variation})"
    try:
        report.saved = saved or store.save(finding.problem, is_edge=finding.rank == 1)
    except (OSError, KeyError) as error:
        report.notes.append(f"the failure could not be saved: {error}")
    report.test = source_of_test(explorer.kernel, finding.problem, report.saved)
    return report


def search(
    kernel: Function,
    formula: Function,
    /,
    *args: Any,
    seed: int = 1,
    time: float | None = None,
    shapes: Shapes = None,
    precision: Precision = None,
    fail_on: str = "inexact",
) -> Report:
    """As `check`, and then on other values, sizes and layouts, for `time` seconds.

    `shapes` has a string such as "*batch n" for each tensor. Without it, equal dims vary together.
    A drawn case that fails less gravely than `fail_on` gives a warning, and the search goes on.
    """
    __tracebackhide__ = True
    _require_options(seed, time, fail_on)
    example, name = arguments_of(kernel, formula, args), name_of_function(kernel)
    report = Report(name, str(example.device), str(example), [], cases=0, seed=seed)
    store = SavedFailures(name, example, _kind_of_search(kernel, formula, example, shapes))
    explorer = Explorer(
        kernel, formula, example, Variations(example, shapes, seed), precision, report
    )
    with keeping_random_state(example.device):
        if failure := _first_failure(explorer, store, SEVERITIES.index(fail_on) + 1, time):
            report = _report_on(explorer, store, *failure)
    if report.milder and not report.failures:
        found = "; ".join(report.milder.values())
        warnings.warn(f"{name} fails below fail_on={fail_on!r}: {found}", stacklevel=2)
    return report.conclude()
