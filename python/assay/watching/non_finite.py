"""Finds the first op that makes an infinity, and the first that makes a NaN."""

import math
from dataclasses import dataclass
from weakref import WeakSet

import torch
from torch import Tensor, UntypedStorage

from assay.formula.call import Call
from assay.formula.tensors import is_finite, is_inexact, is_plain
from assay.watching.location import Location


@dataclass(frozen=True)
class Origin:
    # "NaN" or "infinity".
    value: str
    op: str
    location: Location
    step: int
    # "the kernel", "the mathematics", or "unknown" if the call could not be judged.
    cause: str

    @property
    def module(self) -> str:
        return self.location.module

    def __str__(self) -> str:
        causes = {
            "the kernel": "the kernel is the cause: the right result has none there",
            "the mathematics": "the mathematics is the cause: a sound kernel gives it too",
        }
        place = f"{self.location.place}, {self.location.phase}, step {self.step}"
        return (
            f"the first {self.value} comes from {self.op} in {place}, at {self.location.source}; "
            + causes.get(self.cause, "the call could not be judged, so its cause is unknown")
        )


def _worst_value(tensor: Tensor) -> str:
    """ "NaN", "infinity" or nothing."""
    if not is_inexact(tensor.dtype) or tensor.itemsize == 1 or not is_plain(tensor):
        return ""
    # A sum is the quickest pass, but may itself overflow.
    if (not tensor.is_complex() and math.isfinite(tensor.sum())) or is_finite(tensor):
        return ""
    return "NaN" if tensor.isnan().any() else "infinity"


class Lookout:
    def __init__(self) -> None:
        self.origins: dict[str, Origin] = {}
        # An op in place has overwritten what would say so.
        self._spoiled: WeakSet[UntypedStorage] = WeakSet()

    def made_by(self, call: Call, earlier: Call, outputs: list[Tensor]) -> str:
        """What the call is the first to make. A NaN may come from infinities, as in inf - inf."""
        if "NaN" in self.origins:
            return ""
        with torch._C._DisableTorchDispatch():
            made = min(filter(None, map(_worst_value, outputs)), default="")
            if not made:
                return ""
            written = [tensor.untyped_storage() for tensor in call.written]
            was_spoiled = any(storage in self._spoiled for storage in written)
            self._spoiled.update(tensor.untyped_storage() for tensor in outputs)
            if made in self.origins:
                return ""
            given = {_worst_value(t) for t in earlier.floats if t.untyped_storage() not in written}
        for number in (*call.args, *call.kwargs.values()):
            if isinstance(number, float) and not math.isfinite(number):
                given.add("NaN" if math.isnan(number) else "infinity")
        is_inherited = "NaN" in given or (made == "infinity" and (was_spoiled or made in given))
        return "" if is_inherited else made
