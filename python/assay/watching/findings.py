"""What a watch has found so far."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from assay.driver import Message
from assay.judging.verdict import SEVERITIES, Verdict
from assay.results import RunFolder, add_verdicts, new_result
from assay.watching.failures import Failure
from assay.watching.location import Location
from assay.watching.non_finite import Origin

MOST_SHOWN = 10


class Findings:
    def __init__(self, out: str | Path | None, parent: Path = Path("out")) -> None:
        # In the order of execution. Those of one op, module and cause are one.
        self.failures: list[Failure] = []
        # The first infinity and the first NaN that the model made.
        self.non_finite: list[Origin] = []
        # The calls that compute, rather than view or allocate; those of them that were judged; and
        # those that were passed over since they repeat a judged one.
        self.calls = self.judged = self.repeats = 0
        # The rest, by op and reason.
        self.unjudged: Counter[tuple[str, str]] = Counter()
        self.notes: list[str] = []
        # The run's folder, once there is one.
        self.folder: Path | None = None
        self.on_failure: Callable[[Failure], object] = lambda failure: None
        self._out = Path(out).absolute() if out else None
        self._run = RunFolder("watch", parent)
        self._results: dict[tuple[str, ...], Message] = {}
        self._failures: dict[tuple[str, ...], tuple[Message, Failure]] = {}

    @property
    def judged_share(self) -> float:
        """Of the computing calls, those that were judged or that repeat one that was."""
        return (self.judged + self.repeats) / self.calls if self.calls else 0.0

    def fails(self, fail_on: str) -> bool:
        return any(one.verdict.rank > SEVERITIES.index(fail_on) for one in self.failures)

    def record(self, op: str, location: Location, device: str, verdicts: list[Verdict]) -> Message:
        """Returns the result that they count for."""
        direction = "backward" if location.phase == "backward" else "forward"
        key = (location.module, op, verdicts[0].dtype, device, direction)
        if key not in self._results:
            self._results[key] = new_result("watch", *key)
        add_verdicts(self._results[key], verdicts)
        return self._results[key]

    def add_failure(self, result: Message, failure: Failure) -> bool:
        """Returns whether it is the first of its kind."""
        key = (
            failure.op,
            failure.module,
            failure.location.phase,
            failure.verdict.cause,
            failure.source,
        )
        _, first = self._failures.setdefault(key, (result, failure))
        if first is failure:
            self.failures.append(failure)
        else:
            first.count += 1
            first.verdict = max(first.verdict, failure.verdict, key=lambda verdict: verdict.rank)
        return first is failure

    def prepared_folder(self) -> Path:
        self.folder = self.folder or self._run.prepare(self._out)
        return self.folder

    def _remarks(self) -> list[str]:
        counts = (
            f"{self.judged_share:.1%} of {self.calls} computing calls judged: {self.judged} "
            f"themselves, and {self.repeats} as repeats of those"
        )
        lacks = [f"unjudged, {n} of {op}: {why}" for (op, why), n in self.unjudged.most_common()]
        return [*map(str, self.non_finite), counts, *lacks, *self.notes]

    def write(self, fail_on: str, *, complete: bool) -> None:
        for result in self._results.values():
            result["failures"] = []
        for result, failure in self._failures.values():
            result["failures"].append(failure.entry(result["device"]))
        first = [
            f"the first failure: {one.op} in {one.location.place}" for one in self.failures[:1]
        ]
        self._run.environment |= {
            "complete": complete,
            "fail_on": fail_on,
            "remarks": [*first, *self._remarks()],
        }
        self._run.write(self.prepared_folder(), list(self._results.values()))

    def __str__(self) -> str:
        lines = [str(failure) for failure in self.failures[:MOST_SHOWN]]
        if rest := self.failures[MOST_SHOWN:]:
            lines.append(
                f"and {len(rest)} more, in {', '.join(dict.fromkeys(one.op for one in rest))}"
            )
        lines += self._remarks()
        lines.append(f"{len(self.failures) or 'no'} failure{'s' * (len(self.failures) != 1)}")
        return "\n".join(lines) + (f"; results in {self.folder}" if self.folder else "")

    __repr__ = __str__
