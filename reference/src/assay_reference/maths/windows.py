"""Windows that slide over the trailing dims of a tensor: convolutions, pools and patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from assay_reference.dtypes import Array, Shape
from assay_reference.errors import require
from assay_reference.maths.drift import take_drifting
from assay_reference.maths.movement import add_at
from assay_reference.tensor import Tensor

# The position of a tap that falls outside the image.
OUTSIDE = -1

# One number for each spatial dim.
Sizes = Sequence[int]


@dataclass(frozen=True)
class Slide:
    """How a window moves along one dim."""

    kernel: int
    stride: int
    padding: int
    dilation: int = 1

    def __post_init__(self) -> None:
        valid = min(self.kernel, self.stride, self.dilation) > 0 and self.padding >= 0
        require(valid, f"expected positive steps and no negative padding but received {self}")

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    def count(self, size: int, ceil_mode: bool = False) -> int:
        """With `ceil_mode` the last window may overhang, unless it would start past the image."""
        room = size + 2 * self.padding - self.span
        count = (room + self.stride - 1 if ceil_mode else room) // self.stride + 1
        if ceil_mode and (count - 1) * self.stride >= size + self.padding:
            count -= 1
        require(count > 0, f"expected room for {self} but received a size of {size}")
        return count

    def coordinates(self, count: int) -> Array:
        """[tap, window]. Those in the padding are negative, or past the image."""
        starts = np.arange(count) * self.stride - self.padding
        return starts + np.arange(self.kernel)[:, None] * self.dilation


def slides(*settings: Sizes) -> list[Slide]:
    """One Slide for each dim, from a list for each of its fields."""
    require(len({len(s) for s in settings}) == 1, "expected settings of one length")
    return [Slide(*fields) for fields in zip(*settings, strict=True)]


def image_extent(t: Tensor, rank: int) -> Shape:
    """The spatial sizes of [batch, channel, ...], where the batch may be absent or empty."""
    ranks = (rank + 1, rank + 2)
    require(t.ndim in ranks, f"expected a rank among {ranks} but received {t.shape}")
    require(all(t.shape[-rank - 1 :]), f"expected channels and pixels but received {t.shape}")
    return t.shape[-rank:]


def tap_positions(coordinates: Sequence[Array], extent: Shape) -> Array:
    """Row-major positions [tap, *windows] in an image, from [tap, window] along each dim."""
    table = np.zeros(1, np.int64)
    for along, size in zip(coordinates, extent, strict=True):
        earlier = table[:, None, ..., None]
        later = along.reshape(1, len(along), *(1,) * (table.ndim - 1), along.shape[1])
        inside = (earlier != OUTSIDE) & (later >= 0) & (later < size)
        table = np.where(inside, earlier * size + later, OUTSIDE)
        table = table.reshape(len(earlier) * len(along), *table.shape[2:])
    return table


def sliding_taps(windows: Sequence[Slide], extent: Shape, ceil_mode: bool = False) -> Array:
    pairs = zip(windows, extent, strict=True)
    return tap_positions([w.coordinates(w.count(size, ceil_mode)) for w, size in pairs], extent)


def in_each_image(taps: Array, leading: Shape, extent: Shape) -> Array:
    """Row-major positions [*leading, tap, *windows] in a tensor [*leading, *extent]."""
    starts = np.arange(prod(leading)).reshape(*leading, *(1,) * taps.ndim) * prod(extent)
    return np.where(taps == OUTSIDE, OUTSIDE, starts + taps)


def gather_taps(t: Tensor, taps: Array, fill: float = 0) -> Tensor:
    """[..., *extent] to [..., tap, *windows]."""
    rank = taps.ndim - 1
    return take_drifting(t, in_each_image(taps, t.shape[:-rank], t.shape[-rank:]), fill)


def scatter_taps(t: Tensor, taps: Array, extent: Shape) -> Tensor:
    """The adjoint of `gather_taps`: overlaps are summed."""
    leading = t.shape[: -taps.ndim]
    return add_at(t, in_each_image(taps, leading, extent), (*leading, *extent))
