"""Transfers, which change no value."""

from assay_reference.declare import moves
from assay_reference.maths import Tensor


@moves
def to_device(t: Tensor) -> Tensor:
    return t


@moves
def to_device_async(t: Tensor) -> Tensor:
    return t
