"""Ops on the bits of integers, and on bool."""

from collections.abc import Callable

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.traits import POINTWISE, PROMOTES, SCALAR
from assay_reference.declare import EXACT, op
from assay_reference.maths import Array, Tensor, require

of_bits = op.like(EXACT, dtypes="bits", gradients="", traits=POINTWISE | SCALAR)
of_two = of_bits.like(traits=PROMOTES)


def _on_bits(function: Callable[..., Array], *operands: Tensor) -> Tensor:
    require(not any(t.dtype.is_float for t in operands), "expected integers or bool")
    return m.elementwise(function, *((t, None) for t in operands))


@of_bits()
def bitwise_not(t: Tensor) -> Tensor:
    """~t, in two's complement; for bool, not t."""
    return _on_bits(np.logical_not if t.dtype is m.BOOL else np.invert, t)


@of_two()
def bitwise_and(a: Tensor, b: Tensor) -> Tensor:
    """a & b; broadcasts and promotes."""
    return _on_bits(np.bitwise_and, a, b)


@of_two()
def bitwise_or(a: Tensor, b: Tensor) -> Tensor:
    """a | b; broadcasts and promotes."""
    return _on_bits(np.bitwise_or, a, b)


@of_two()
def bitwise_xor(a: Tensor, b: Tensor) -> Tensor:
    """a ^ b; broadcasts and promotes."""
    return _on_bits(np.bitwise_xor, a, b)
