"""Transfers, which change no value."""

from assay_reference.maths import Tensor
from assay_reference.ops.tensor import moves


@moves
def to_device(t: Tensor) -> Tensor:
    return t


@moves
def to_device_async(t: Tensor) -> Tensor:
    return t
