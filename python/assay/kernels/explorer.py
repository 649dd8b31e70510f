"""Tries a kernel on the example and on its variations, and shrinks a failure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from math import prod
from time import monotonic

from assay.errors import Unjudged, Unmodelled
from assay.formula.rounding import Precision
from assay.formula.tensors import eps_of
from assay.judging.verdict import Verdict
from assay.kernels.arguments import Arguments, Function
from assay.kernels.calls import Refusal
from assay.kernels.problem import Problem, Upstream, usual_upstream
from assay.kernels.report import Report
from assay.kernels.trial import Trial
from assay.kernels.variations import MOST_WORK, Variation, Variations

SHARE_FOR_SCREENING = 0.6
# A case lets its dims grow if it takes less than this share of the time, and computes so little.
QUICK_SHARE = 0.05
LITTLE_WORK = 2**22
SMALL_SIZES = (1, 2, 3, 4, 8, 16, 17, 32, 33, 65, 129, 257, 1025, 4097)


@dataclass(frozen=True)
class Finding:
    problem: Problem
    verdicts: list[Verdict]
    # None for the example and for a saved case.
    variation: Variation | None = None

    @property
    def rank(self) -> int:
        return max((verdict.rank for verdict in self.verdicts), default=0)

    @property
    def worst(self) -> Verdict:
        return max(self.verdicts, key=lambda verdict: verdict.rank)

    def as_edge(self) -> "Finding":
        """Damage stays what it is."""
        verdicts = [
            replace(one, severity="edge") if one.rank in (2, 3) else one for one in self.verdicts
        ]
        return replace(self, verdicts=verdicts)

    def __str__(self) -> str:
        facts = "; ".join(self.worst.facts)
        return (
            f"{self.worst.name} failed on {self.problem.arguments}: {facts or self.worst.message}"
        )


class Explorer:
    def __init__(
        self,
        kernel: Function,
        formula: Function,
        example: Arguments,
        variations: Variations,
        precision: Precision,
        report: Report,
    ) -> None:
        self.kernel, self._formula, self._example = kernel, formula, example
        self._variations, self._precision, self.report = variations, precision, report
        self._usual_errors: dict[str, float] = {}
        self._is_screening = False

    def _judged(self, judge: Callable[[], list[Verdict] | None]) -> list[Verdict]:
        """Counts the case. Empty if it was not judged."""
        try:
            verdicts = judge()
        except Refusal as refusal:
            self.report.refusals[str(refusal)] += 1
            self.report.first_error = self.report.first_error or refusal.error
            return []
        except Unjudged:
            verdicts = []
        if verdicts is None:
            self.report.screened += 1
            return []
        is_judged = any(one.status != "skip" for one in verdicts)
        self.report.cases += is_judged
        self.report.unjudged += not is_judged
        return verdicts

    def of_example(self) -> Finding:
        problem = Problem(self._formula, self._example, usual_upstream, self._precision)
        self._variations.written = problem.written
        self._variations.has_gradients = bool(problem.upstream)
        trial = Trial(self.kernel, problem)
        verdicts = self._judged(lambda: trial.thoroughly(self.report.kernel))
        self.report.notes += trial.notes
        estimates = problem.reference.estimates
        self._usual_errors = {
            name: 0 if estimates[name].exact else max(error, eps_of(estimates[name].dtype))
            for name, error in trial.errors().items()
        }
        if self.report.refused and not verdicts:
            self.report.notes.append("the kernel refused the example itself")
        return Finding(problem, verdicts)

    def of_arguments(self, make: Callable[[], tuple[Arguments, Upstream]]) -> Finding | None:
        """None if the formula refuses them."""
        try:
            problem = Problem(self._formula, *make(), self._precision)
        except Unmodelled:
            self.report.unjudged += 1
            return None
        except Exception:
            self.report.invalid += 1
            return None
        usual = self._usual_errors if self._is_screening else None
        return Finding(problem, self._judged(lambda: Trial(self.kernel, problem).once(usual)))

    def of_variation(self, variation: Variation) -> Finding | None:
        found = self.of_arguments(lambda: self._variations.made(variation))
        if found is None:
            other = self._variations.with_multiples(variation)
            return None if other is None else self.of_variation(other)
        return replace(found.as_edge() if variation.is_edge else found, variation=variation)

    def findings(self, seconds: float) -> Iterator[Finding | None]:
        variations = self._variations
        for dim in sorted(variations.base, key=lambda dim: -variations.base[dim]):
            # A large example makes way for more cases, where the kernel takes smaller ones too.
            if prod(variations.base.values()) > MOST_WORK // 2 and variations.base[dim] > 32:
                yield (found := self.of_variation(Variation(variations.base | {dim: 32})))
                if found and found.variation and found.verdicts:
                    variations.base = dict(found.variation.sizes)
        # Most hidden faults are gross, so the first round judges only what looks worse than usual.
        end = monotonic() + SHARE_FOR_SCREENING * seconds
        for variation in takewhile(lambda _: monotonic() < end, variations.one_at_a_time()):
            self._is_screening = True
            found = self._timed(variation, seconds)
            self._is_screening = False
            yield found
        for variation in variations.endless():
            yield self._timed(variation, seconds)

    def _timed(self, variation: Variation, seconds: float) -> Finding | None:
        """Learns which dims may vary, and how far."""
        variations, start = self._variations, monotonic()
        found = self.of_variation(variation)
        if found:
            is_quick = monotonic() - start < QUICK_SHARE * seconds
            for dim, size in variation.sizes.items():
                if size != variations.base[dim]:
                    variations.free.add(dim)
                if is_quick and found.problem.reference.work <= LITTLE_WORK:
                    variations.ceilings[dim] = max(variations.ceilings[dim], 4 * size + size // 8)
        return found

    def shrunk(self, finding: Finding, deadline: float) -> Finding:
        def try_out(variation: Variation) -> bool:
            nonlocal finding
            found = self.of_variation(variation) if monotonic() < deadline else None
            if found is None or found.rank < finding.rank:
                return False
            finding = found
            return True

        if finding.variation is None and not try_out(Variation(self._variations.dims.sizes)):
            return finding
        assert finding.variation is not None
        for kind in ("layouts", "regimes"):
            for name in list(getattr(finding.variation, kind)):
                rest = {
                    n: choice for n, choice in getattr(finding.variation, kind).items() if n != name
                }
                try_out(replace(finding.variation, **{kind: rest}))  # type: ignore[arg-type]
        for dim in finding.variation.sizes:
            now = finding.variation
            any(
                try_out(replace(now, sizes={**now.sizes, dim: n}))
                for n in SMALL_SIZES
                if n < now.sizes[dim]
            )
        return finding
