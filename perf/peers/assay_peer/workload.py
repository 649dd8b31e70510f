"""What every kind of workload has in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import torch

from assay.subjects.catalogue import Signature

# A MessagePack map.
Message = dict[str, Any]


class Unsupported(Exception):
    """The peer cannot do this work, which is no failure."""


@dataclass(frozen=True)
class Context:
    device: torch.device
    catalogue: Mapping[str, Signature]


class Workload(Protocol):
    def repeat(self, side: str, count: int) -> None:
        """Makes `count` calls or steps, without waiting for the device."""

    def digest(self, side: str) -> float:
        """Does the work on the fresh workload, and sums the outcome up in one number."""
