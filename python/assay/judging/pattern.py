"""Where in an output the wrong elements lie."""

from math import gcd

import torch
from torch import Tensor
from torch.nn.functional import adaptive_max_pool2d

FIRST_WRONG_LEVEL = 6
PICTURE_SIZE = (32, 64)
MOST_LISTED = 4
SMALLEST_TILE = 4
# A pattern is named only if chance would give it less often than this.
CHANCE = 0.01


def _ordinal(number: int) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{'th' if number % 100 in (11, 12, 13) else endings.get(number % 10, 'th')}"


def _noun(dim: int, rank: int) -> tuple[str, str]:
    """Singular and plural."""
    if rank == 1:
        return "element", "elements"
    if dim >= rank - 2:
        return ("column", "columns") if dim == rank - 1 else ("row", "rows")
    return f"dim {dim} index", f"dim {dim} indices"


def _along(hits: list[int], size: int, count: int, noun: str, nouns: str) -> str:
    """`count` wrong elements have these indices along a dim."""
    first, last = hits[0], hits[-1]
    if len(hits) == size:
        return ""
    if len(hits) == 1:
        return f"the last {noun}, {first}" if first == size - 1 else f"{noun} {first}"
    period = gcd(*(hit - first for hit in hits))
    if period > 1 and len(hits) > 2 and period ** (1 - count) < CHANCE:
        return f"every {_ordinal(period)} {noun}, from {first}"
    span, is_telling = last - first + 1, count >= 3 * len(hits)
    if (span / size) ** (count - 1) < CHANCE and 2 * len(hits) > span:
        tile = max(1 << (size - first - 1).bit_length(), SMALLEST_TILE)
        is_last_tile = first > 0 and first % tile == 0 and last == size - 1
        return f"{'the last tile, ' if is_last_tile else ''}{nouns} {first} to {last} of {size}"
    return f"{nouns} {', '.join(map(str, hits))}" if len(hits) <= MOST_LISTED and is_telling else ""


def describe_place(wrong: Tensor) -> str:
    count = int(wrong.count_nonzero())
    if count == 0 or wrong.numel() == 1:
        return ""
    if count == 1:
        return "the last element" if wrong.flatten()[-1] else "one element"
    if count == wrong.numel():
        return "everywhere"
    otherwise = "nearly everywhere" if 2 * count > wrong.numel() else "scattered over the output"
    parts = []
    for dim, size in enumerate(wrong.shape):
        hit = wrong.movedim(dim, 0).reshape(size, -1).any(1)
        hits = hit.nonzero().flatten().tolist()
        parts.append(_along(hits, size, count, *_noun(dim, wrong.ndim)))
    return "; ".join(filter(None, parts)) or otherwise


def levels_of(share_of_bound: Tensor, wrong: Tensor) -> Tensor:
    """Each level below the first wrong one is half the error of the next."""
    levels = (share_of_bound.log2() + FIRST_WRONG_LEVEL).nan_to_num(0).floor()
    inside = levels.clamp(0, FIRST_WRONG_LEVEL - 1)
    return torch.where(wrong, levels.clamp(FIRST_WRONG_LEVEL, 9), inside).to(torch.uint8)


def picture_of(levels: Tensor) -> tuple[str, ...]:
    if levels.numel() < 2:
        return ()
    rows = levels.reshape(1, -1, levels.shape[-1]).float()
    size = tuple(map(min, rows.shape[1:], PICTURE_SIZE))
    return tuple(
        "".join(map(str, row)) for row in adaptive_max_pool2d(rows, size)[0].int().tolist()
    )
