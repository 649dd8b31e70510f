"""The values that suit an argument. The generators keep to them in every regime."""

from dataclasses import dataclass, replace
from math import inf


@dataclass(frozen=True)
class Values:
    low: float = -inf
    high: float = inf
    excludes_zero: bool = False
    is_strict: bool = False
    # Ordinary values in every regime.
    is_calm: bool = False
    kink_values: tuple[float, ...] = ()
    usual_values: tuple[float, ...] = ()

    def strict(self) -> "Values":
        """No NaN, infinity or zero is added from outside the bounds: the call would be invalid."""
        return replace(self, is_strict=True)

    def kinks(self, *points: float) -> "Values":
        """Where the op changes its formula. These points and their neighbours are drawn."""
        return replace(self, kink_values=points)

    def usually(self, *values: float) -> "Values":
        """What a scalar is more often than not, the default first."""
        return replace(self, usual_values=values)


def one_of(*values: float) -> Values:
    """For a scalar that takes these values and no others."""
    return Values(values[0], values[0], is_calm=True, usual_values=values)


REALS = Values()
POSITIVE = Values(low=0, excludes_zero=True)
NON_ZERO = Values(excludes_zero=True)
