"""What the verdict needs to know of the values that went in."""

from functools import cached_property

import torch
from torch import Tensor

from assay.formula.tensors import comparable, is_inexact

# The limit of docs/failures.md. A mask is ordinary whatever its size.
HUGE = 2.0**60
FEW_VALUES = 32
LOOKED_AT = 4096


class Inputs:
    def __init__(self, tensors: list[Tensor]) -> None:
        self._floats = [
            comparable(t.detach()) for t in tensors if is_inexact(t.dtype) and t.numel()
        ]

    @cached_property
    def has_nan(self) -> bool:
        return any(bool(tensor.isnan().any()) for tensor in self._floats)

    @cached_property
    def has_infinity(self) -> bool:
        return any(bool(tensor.isposinf().any()) for tensor in self._floats)

    @cached_property
    def are_huge(self) -> bool:
        return any(float(tensor.nan_to_num(0, 0).max()) > HUGE for tensor in self._floats)

    @cached_property
    def size(self) -> float:
        """The largest norm."""
        norms = (t.cpu().double().nan_to_num(0, 0, 0).norm() for t in self._floats)
        return max(map(float, norms), default=0.0)

    @cached_property
    def are_alike(self) -> bool:
        """Whether the largest one varies so little that its rounding errors may go one way."""
        if not self._floats:
            return False
        largest = max(self._floats, key=Tensor.numel)
        count = largest.numel()
        positions = torch.arange(0, count, (count // LOOKED_AT) | 1, device=largest.device)
        sizes = largest.take(positions).cpu().double().abs()
        return len(sizes.unique()) <= FEW_VALUES or bool(sizes.std() < sizes.mean() / 10)
