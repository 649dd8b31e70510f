"""What `check`, `search` and `watch` raise."""

from typing import Any


class Mismatch(AssertionError):
    """The results are not what the mathematics allows. `report` has the details."""

    def __init__(self, report: Any) -> None:
        super().__init__(report)
        self.report = report


class Unjudged(RuntimeError):
    """Assay can give no verdict, which is never a pass."""


class Unmodelled(Unjudged):
    """The formula uses an op whose rounding Assay cannot model."""

    def __init__(self, op: str, reason: str) -> None:
        super().__init__(op, reason)
        self.op, self.reason = op, reason

    def __str__(self) -> str:
        return f"cannot model {self.op}: {self.reason}"
