"""What the judge found of one output."""

from dataclasses import dataclass

# From the mildest to the worst.
SEVERITIES = ("edge", "inexact", "wrong", "crash")


@dataclass(frozen=True)
class Verdict:
    # Such as "result[1]" or "grad.weight".
    name: str
    dtype: str
    # "pass", "fail", or "skip" if it could not be judged.
    status: str
    message: str = ""
    # As in results.json: "result values", "grad.x bias", "damage".
    cause: str = ""
    severity: str = ""
    elements: int = 0
    wrong: int = 0
    unjudged: int = 0
    worst_ratio: float = 0
    # The significant bits that it has, and that a sound kernel's has. None if it is exact.
    bits: float | None = None
    expected_bits: float | None = None
    # Such as "lost precision".
    kind: str = ""
    # Such as "the last tile of 32, columns 128 to 129".
    where: str = ""
    # A digit for each block of elements, row by row. From 6 on, one of them is wrong.
    picture: tuple[str, ...] = ()

    @staticmethod
    def failure(name: str, dtype: str, what: str, message: str) -> "Verdict":
        """One that is not about values."""
        if what == "damage":
            return Verdict(name, dtype, "fail", message, what, "crash")
        return Verdict(name, dtype, "fail", message, f"{name.partition('[')[0]} {what}", "wrong")

    @property
    def failed(self) -> bool:
        return self.status == "fail"

    @property
    def rank(self) -> int:
        """Grows with the severity, from 0 for no failure."""
        return SEVERITIES.index(self.severity) + 1 if self.failed else 0

    @property
    def direction(self) -> str:
        return "backward" if self.name.startswith(("grad.", "upstream")) else "forward"

    @property
    def precision(self) -> str:
        if self.bits is None or self.expected_bits is None:
            return ""
        return f"{self.bits:.1f} significant bits, where {self.expected_bits:.1f} are expected"

    @property
    def facts(self) -> list[str]:
        named = {"error": self.kind, "precision": self.precision, "where": self.where}
        return [f"{name}: {text}" for name, text in named.items() if text]
