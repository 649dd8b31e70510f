"""Measures the sizes and features that an op's goldens reach, for the op reference."""

import json
import struct
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from math import prod
from pathlib import Path
from typing import Any

import msgpack

GOLDENS = Path(__file__).parents[3] / "cases/golden"
VECTOR_LENGTHS = {width + step for width in (8, 16, 32, 64, 128) for step in (-1, 0, 1)}

Golden = dict[str, Any]
Shape = list[int]

LEGEND = """\
| Reach | the most that the op's [sampled goldens](formats.md#goldens) have in f32, and so every default run: the rank; the longest dim; the least of a tensor's two longest dims; the elements of one tensor. The letters are its features |

| Letter | The goldens have |
|---|---|
| V | dims of 8, 16, 32, 64 and 128, and of one less and one more |
| Q | a square of 16 or more |
| B | two operands that are broadcast along each other's dims |
| E | an empty dim; E1 if it is broadcast against a 1 |
| Z | a 0-d operand of another dtype |
| T | one tensor passed twice |
| L | the limits of f32 and f64 and the op's own kinks, or values around exp's overflow |
"""  # noqa: E501


@cache
def _family(name: str) -> tuple[dict[str, Any], bytes]:
    contents = (GOLDENS / f"{name}.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", contents)[0]
    return json.loads(contents[8:start]), contents[start:]


def sampled_goldens(family: str, op: str) -> list[Golden]:
    """None for an op that is not frozen yet."""
    header, data = _family(family) if (GOLDENS / f"{family}.safetensors").exists() else ({}, b"")
    if f"{op}/sampled" not in header:
        return []
    start, end = header[f"{op}/sampled"]["data_offsets"]
    return list(msgpack.unpackb(zlib.decompress(data[start:end])))


def _tensors(golden: Golden) -> Iterator[dict[str, Any]]:
    for value in golden["case"]["args"].values():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield item


def _aligned(one: Shape, other: Shape) -> list[tuple[int, int]]:
    return list(zip(reversed(one), reversed(other), strict=False))


def _features(golden: Golden) -> Iterator[str]:
    tensors = list(_tensors(golden))
    aim = golden["case"]["aim"]
    if any("same_as" in tensor for tensor in tensors):
        yield "T"
    if aim in ("limits", "exp_limit"):
        yield "L"
    for one, other in permutations((tensor for tensor in tensors if "shape" in tensor), 2):
        pairs = _aligned(one["shape"], other["shape"])
        if aim == "mutual_broadcast" and any(a == 1 < b for a, b in pairs):
            yield "B"
        if aim == "empty_dim" and len(pairs) > 1 and {(0, 1)} == {p for p in pairs if p[0] != p[1]}:
            yield "E1"
        if aim == "scalar_operand" and one["dtype"] != other["dtype"] and not one["shape"]:
            yield "Z"


def reach_of(family: str, op: str) -> str:
    """Such as "6 · 4,099 · 257 · 66,563 · V Q E L"."""
    goldens = [golden for golden in sampled_goldens(family, op) if golden["dtype"] == "f32"]
    goldens = goldens or sampled_goldens(family, op)
    shapes: list[Shape] = [
        tensor["shape"]
        for golden in goldens
        for tensor in (*_tensors(golden), *golden["outputs"])
        if "shape" in tensor
    ]
    if not shapes:
        return ""
    sizes = {size for shape in shapes for size in shape}
    found = {letter for golden in goldens for letter in _features(golden)}
    found |= {"V"} if sizes >= VECTOR_LENGTHS else set()
    found |= {"E"} if 0 in sizes and "E1" not in found else set()
    if any(shape.count(size) > 1 for shape in shapes for size in shape if size >= 16):
        found.add("Q")
    figures = (
        max(map(len, shapes)),
        max(sizes, default=1),
        max((sorted(shape)[-2] for shape in shapes if len(shape) > 1), default=1),
        max(map(prod, shapes)),
    )
    letters = " ".join(sorted(found, key=lambda letter: "VQBEZTL".index(letter[0])))
    return " · ".join([*(f"{figure:,}" for figure in figures), letters]).removesuffix(" · ")
