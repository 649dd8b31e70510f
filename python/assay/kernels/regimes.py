"""The values and the layouts that a search tries."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from assay.kernels.saved import in_layout


@dataclass(frozen=True)
class Draw:
    """Standard normal values in f64, and what the example's are like."""

    normal: Tensor
    mean: float
    deviation: float
    dtype: torch.dtype
    generator: torch.Generator

    @property
    def usual(self) -> Tensor:
        return self.mean + self.deviation * self.normal

    def uniform(self, *, by_row: bool = False) -> Tensor:
        shape = (*self.normal.shape[:-1], 1) if by_row and self.normal.ndim else self.normal.shape
        return torch.rand(shape, generator=self.generator, dtype=torch.float64)

    def within_f16(self, number: float, in_f16: float) -> float:
        return in_f16 if torch.finfo(self.dtype).max < 1e5 else number

    def with_some(self, share: float, values: Tensor | float) -> Tensor:
        """At least one, and never the first of a row."""
        lots = self.uniform()
        if lots.ndim and lots.shape[-1] > 1:
            lots[..., 0] = 1
        return torch.where((lots < share) | (lots == lots.min()), values, self.usual)


def _rising(draw: Draw) -> Tensor:
    """Along every dim, so that a running maximum moves in each tile."""
    values = draw.usual
    for dim, size in enumerate(values.shape):
        ramp = torch.linspace(-8, 8, size, dtype=torch.float64) * draw.deviation
        values = values + ramp.view(-1, *[1] * (values.ndim - dim - 1))
    return values


Regime = Callable[[Draw], Tensor]

# The likeliest to show a fault come first.
REGIMES: dict[str, Regime] = {
    "large": lambda draw: draw.usual * 60,
    "small": lambda draw: draw.usual * 1e-3,
    "offset": lambda draw: draw.usual + draw.within_f16(2000, 500),
    "negative offset": lambda draw: draw.usual - 200,
    "very large": lambda draw: draw.usual * draw.within_f16(3e4, 2000),
    "ties": lambda draw: (2 * draw.usual).round() / 2,
    "outliers": lambda draw: draw.with_some(0.01, 300 * draw.deviation * draw.normal),
    "spread": lambda draw: draw.usual * 6,
    "sparse": lambda draw: draw.usual * (draw.uniform() < 0.3),
    "zero rows": lambda draw: draw.usual * (draw.uniform(by_row=True) < 0.5),
    "very small": lambda draw: draw.usual * draw.within_f16(1e-7, 1e-4),
    "positive": lambda draw: draw.usual.abs(),
    "negative": lambda draw: -draw.usual.abs(),
    "constant": lambda draw: torch.full_like(draw.normal, 0.2 + 3 * float(draw.uniform().max())),
    "rising": _rising,
    "unequal rows": lambda draw: draw.usual * 10 ** (4 * draw.uniform(by_row=True) - 2.5),
    "slight offset": lambda draw: draw.usual + 30,
    "masked": lambda draw: draw.with_some(0.3, -1e4),
    "far below zero": lambda draw: draw.usual - 3e4,
    "huge": lambda draw: draw.usual * draw.within_f16(1e8, 8000),
    "zeros": lambda draw: torch.zeros_like(draw.normal),
}
# A kernel may well be meant for none of these.
EDGES: dict[str, Regime] = {
    "-inf": lambda draw: torch.where(
        draw.uniform().cumsum(-1) < draw.uniform().sum(-1, True) * 0.7, -torch.inf, draw.usual
    ),
    "NaN": lambda draw: draw.with_some(0, torch.nan),
    "inf": lambda draw: draw.with_some(0, torch.inf),
    "the end of the range": lambda draw: (
        draw.normal.clamp(-2, 2) * (torch.finfo(draw.dtype).max / 4)
    ),
    "either sign": lambda draw: draw.normal * max(abs(draw.mean), draw.deviation),
}


def _strides(shape: list[int], order: list[int], *, step: int = 1, padding: int = 0) -> list[int]:
    """`order` has the dims from the innermost out."""
    strides, stride = [0] * len(shape), step
    for dim in order:
        strides[dim] = stride
        stride = stride * max(shape[dim], 1) + (padding if dim == order[0] else 0)
    return strides


def laid_out(values: Tensor, layout: str, like: Tensor | None) -> Tensor:
    """With no `layout`, its dims have the order of the example's."""
    shape, order = list(values.shape), list(reversed(range(values.ndim)))
    if like is not None and not like.is_contiguous() and 0 not in like.stride():
        order.sort(key=like.stride)
    orders = {
        "transposed": [*order[1::-1], *order[2:]],
        "permuted": [*order[:1], *order[:0:-1]],
        "channels last": [*order[-2:-1], *order[:-2], *order[-1:]],
    }
    padding = {"padded": 3, "sliced": 16}.get(layout, 0)
    step = 2 if layout == "stepped" else 1
    strides = _strides(shape, orders.get(layout, order), step=step, padding=padding)
    if layout == "expanded" and strides:
        strides[0] = 0
    if layout == "one value":
        strides = [0] * len(strides)
    return in_layout(values, strides, {"offset": 1, "sliced": 16}.get(layout, 0))


# The least rank in which each differs from a dense tensor.
LAYOUTS = {
    "transposed": 2,
    "sliced": 1,
    "stepped": 1,
    "offset": 0,
    "padded": 2,
    "permuted": 3,
    "channels last": 3,
    "expanded": 1,
}
