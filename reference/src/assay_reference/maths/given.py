"""Inputs that a sound kernel uses exactly as they are given."""

from assay_reference.tensor import Tensor, unchanged


def as_given(t: Tensor) -> Tensor:
    """An input without its noise, where that noise alone would leave large values unjudged."""
    return t.moved(t.runs[:1], unchanged)
