"""Transfers, which change no value."""

from assay_reference.catalogue.traits import MAY_ALIAS, SCALAR
from assay_reference.declare import moves
from assay_reference.maths import Tensor

transfer = moves.like(
    dtypes="any",
    traits=SCALAR | MAY_ALIAS,
    parameters="tensor t, device device",
    transfers="upload download backward:upload backward:download",
)


@transfer()
def to_device(t: Tensor) -> Tensor:
    """Tensor.to(device), blocking; same device returns the input itself."""
    return t


@transfer()
def to_device_async(t: Tensor) -> Tensor:
    """Tensor.to(device, non_blocking=True); synchronise before reading on the host."""
    return t
