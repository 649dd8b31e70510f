"""What a check or a search found."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from assay.driver import Message
from assay.errors import Mismatch, Unjudged
from assay.judging.verdict import Verdict
from assay.kernels.listeners import LISTENERS
from assay.results import add_verdicts, failure_entry, new_result

MOST_REFUSALS_SHOWN = 3


@dataclass(repr=False)
class Report:
    kernel: str
    device: str
    # The arguments that `outputs` is about: the failing ones, or else those that were given.
    arguments: str
    outputs: list[Verdict]
    notes: list[str] = field(default_factory=list)
    # The rest is for a search. The cases that were judged:
    cases: int = 1
    # Those whose errors were no larger than the example's, and so were looked at no further.
    screened: int = 0
    # How often the kernel raised each error.
    refusals: Counter[str] = field(default_factory=Counter)
    first_error: Exception | None = None
    # The cases that the formula refused, or left mostly unjudged.
    invalid: int = 0
    unjudged: int = 0
    seed: int | None = None
    # By cause, the failures that were below its `fail_on`.
    milder: dict[str, str] = field(default_factory=dict)
    # The source of a test that fails the same way, and the file with its tensors.
    test: str = ""
    saved: Path | None = None

    @property
    def failures(self) -> list[Verdict]:
        """The worst first."""
        return sorted((one for one in self.outputs if one.failed), key=lambda one: -one.rank)

    @property
    def severity(self) -> str | None:
        return self.failures[0].severity if self.failures else None

    @property
    def refused(self) -> int:
        return self.refusals.total()

    @property
    def skipped(self) -> list[Verdict]:
        return [one for one in self.outputs if one.status == "skip"]

    def _counts(self) -> list[str]:
        if self.seed is None:
            return []
        return [
            f"seed {self.seed}: {self.cases} cases judged, {self.screened} more screened, "
            f"{self.refused} refused by the kernel, {self.invalid} by the formula, "
            f"{self.unjudged} unjudged",
            *(
                f"  refused {count}: {error}"
                for error, count in self.refusals.most_common(MOST_REFUSALS_SHOWN)
            ),
        ]

    def __str__(self) -> str:
        if self.failures:
            lines = [f"{self.kernel} does not match its formula"]
        elif self.skipped or not self.cases:
            lines = [f"{self.kernel} is unjudged"]
        else:
            lines = [f"{self.kernel} matches its formula"]
        lines.append(f"  {self.arguments}")
        for one in self.failures:
            lines += [f"  {one.message}", *(f"    {fact}" for fact in one.facts)]
            lines.append(f"    severity: {one.severity}")
        for one in self.outputs:
            if one.status == "skip":
                lines.append(f"  {one.name} is mostly unjudged: {one.message}")
            elif not one.failed:
                unjudged = f"; {one.unjudged} of {one.elements} elements unjudged" * bool(
                    one.unjudged
                )
                lines.append(f"  {one.name} holds: {one.precision or 'no error'}{unjudged}")
        lines += [*self.notes, *self.milder.values(), *self._counts()]
        if self.saved:
            lines.append(f"saved as {self.saved}, which the next search tries first")
        if self.test:
            lines += ["", self.test]
        return "\n".join(lines)

    __repr__ = __str__

    def results(self, test: str) -> list[Message]:
        """For a run's folder: one for each direction."""
        results = []
        dtype = self.outputs[0].dtype if self.outputs else ""
        for direction in sorted({one.direction for one in self.outputs}) or ["forward"]:
            result = new_result("kernel", test, self.kernel, dtype, self.device, direction)
            add_verdicts(result, (one for one in self.outputs if one.direction == direction))
            result["failures"] = [
                failure_entry(one, arguments=self.arguments, snippet=self.test)
                for one in self.failures
                if one.direction == direction
            ]
            result["cases"] = result["cases"] and self.cases
            result["not_run"] += self.refused + self.unjudged
            notes = [*self.notes, *self.milder.values()]
            results.append(result | {"rejected": self.invalid, "notes": notes})
        return results

    def conclude(self) -> "Report":
        """Returns only if everything was judged, and held."""
        __tracebackhide__ = True
        for listener in LISTENERS:
            listener(self)
        if self.failures:
            raise Mismatch(self)
        if self.skipped or not self.cases:
            raise Unjudged(str(self)) from self.first_error
        return self
