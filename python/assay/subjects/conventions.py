"""Where a framework documents another choice than the catalogue's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Convention:
    """A documented behaviour, which reports list. Its other fields say how it is judged."""

    says: str
    # Where the framework documents it.
    source: str
    # A subnormal input or result may count as zero.
    flushes_subnormals: bool = False
    # By op, the slope where its first tensor equals a number or the argument of that name.
    # A tensor of that name gets the rest of the gradient.
    slopes: Mapping[str, Mapping[float | str, float]] = field(default_factory=dict)
    # The ops whose tied winners share the gradient.
    shares_ties: Sequence[str] = ()
    # By op, the arguments that are first converted to the promoted dtype of the tensors among them.
    promotes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The same, for ops whose result keeps the catalogue's dtype.
    compares: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # What that dtype becomes, if it is one of these.
    widens: Mapping[str, str] = field(default_factory=dict)
    # Given the op's name and its arguments in NumPy, whether the call is not to be judged.
    leaves_out: Callable[[str, Mapping[str, Any]], bool] | None = None

    def message(self) -> dict[str, Any]:
        return {
            "says": self.says,
            "source": self.source,
            "flushes_subnormals": self.flushes_subnormals,
            "slopes": {op: [*map(list, points.items())] for op, points in self.slopes.items()},
            "shares_ties": list(self.shares_ties),
            "promotes": {op: list(names) for op, names in self.promotes.items()},
            "compares": {op: list(names) for op, names in self.compares.items()},
            "widens": dict(self.widens),
        }
