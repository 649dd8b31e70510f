"""Verdicts as the results of a run's folder. docs/formats.md has the keys."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic
from typing import Any

from assay import driver
from assay.driver import Message
from assay.judging.verdict import Verdict

STATUSES = ("skip", "pass", "fail")


def failure_entry(verdict: Verdict, facts: Sequence[str] = (), **more: Any) -> Message:
    return {
        "status": "fail",
        "cause": verdict.cause,
        "severity": verdict.severity,
        "message": verdict.message,
        "facts": [*facts, *verdict.facts],
        "picture": list(verdict.picture),
        **more,
    }


def new_result(suite: str, check: str, op: str, dtype: str, device: str, direction: str) -> Message:
    key = {"suite": suite, "family": suite, "check": check, "op": op, "dtype": dtype}
    counts = dict.fromkeys(("cases", "not_run", "elements", "unjudged", "worst_ratio"), 0)
    return key | counts | {"device": device, "direction": direction, "status": "skip"}


def add_verdicts(result: Message, verdicts: Iterable[Verdict]) -> None:
    """Counts them as one case. The bits are those of the output that falls furthest short."""
    statuses = set()
    for verdict in verdicts:
        statuses.add(verdict.status)
        result["elements"] += verdict.elements
        result["unjudged"] += verdict.unjudged
        result["worst_ratio"] = max(result["worst_ratio"], verdict.worst_ratio)
        if verdict.status == "skip":
            result["reason"] = f"{verdict.name} is unjudged: {verdict.message}".lstrip()
        elif verdict.bits is not None and verdict.expected_bits is not None:
            bits = {"bits": verdict.bits, "expected_bits": verdict.expected_bits}
            known = [bits, result.get("measured", bits)]
            result["measured"] = min(known, key=lambda one: one["bits"] - one["expected_bits"])
    # A case with an unjudged output is no pass.
    status = "fail" if "fail" in statuses else "pass" if statuses == {"pass"} else "skip"
    result["not_run" if status == "skip" else "cases"] += 1
    result["status"] = max(result["status"], status, key=STATUSES.index)


class RunFolder:
    def __init__(self, command: str, parent: Path) -> None:
        """Without a chosen folder, the run gets a new one in `parent`."""
        self._parent, self._start = parent.absolute(), monotonic()
        started = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.environment: Message = {"command": command, "started": started, "name": "torch"}

    def prepare(self, chosen: str | Path | None) -> Path:
        folder = str(Path(chosen).absolute()) if chosen else None
        request = {"do": "prepare", "folder": folder, "parent": str(self._parent)}
        return Path(driver.ask(request)["folder"])

    def write(self, folder: Path, results: list[Message]) -> str:
        """Returns the failures as text."""
        devices = [result["device"] for result in results if result["device"] != "cpu"]
        environment: Message = self.environment | {
            "seconds": monotonic() - self._start,
            "device": devices[0] if devices else "cpu",
        }
        if torch := sys.modules.get("torch"):
            environment["versions"] = {"torch": str(torch.__version__)}
            if environment["device"].startswith("cuda"):
                environment["hardware"] = torch.cuda.get_device_name(environment["device"])
        request = {"do": "write", "folder": str(folder), "environment": environment}
        failures: str = driver.ask(request | {"results": results})["failures"]
        return failures
