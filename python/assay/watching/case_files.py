"""Cases of the catalogue as case files. docs/formats.md has the format."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from assay.driver import Message
from assay.formula.tensors import NAMES, comparable, tensors_in
from assay.literals import MOST_ELEMENTS
from assay.watching.translation import Case

FORMAT = 1
# The limits of a case file.
MOST_IN_TENSOR = 2**26
MOST_IN_STORAGE = 2**28

# Gives the `data` of a tensor argument with this name.
Data = Callable[[str, Tensor], Any]


def dense_on_host(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)


def _number(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _span(tensor: Tensor) -> int:
    return sum(
        max(n - 1, 0) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )


def overlaps_itself(tensor: Tensor) -> bool:
    is_expanded = any(n > 1 and not s for n, s in zip(tensor.shape, tensor.stride(), strict=True))
    return is_expanded or _span(tensor) + 1 < tensor.numel()


def fits(case: Case) -> bool:
    tensors = tensors_in(case.args, case.upstream)
    return all(t.numel() <= MOST_IN_TENSOR and _span(t) < MOST_IN_STORAGE for t in tensors)


def case_entry(case: Case, data: Data) -> Message:
    def entry(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [entry(f"{name}[{at}]", item) for at, item in enumerate(value)]
        if not isinstance(value, Tensor):
            return _number(value)
        tensor = {
            "dtype": NAMES[value.dtype],
            "shape": list(value.shape),
            "data": data(name, value),
        }
        is_stand_in = f"grad.{name}" in case.outputs and not any(value.stride())
        return (
            tensor
            if value.is_contiguous() or is_stand_in
            else tensor | {"strides": list(value.stride())}
        )

    whole = {"op": case.op, "args": {name: entry(name, value) for name, value in case.args.items()}}
    return (
        whole if case.upstream is None else whole | {"upstream": entry("upstream", case.upstream)}
    )


class Values:
    """Tensors' own values: the few in the case file, and the many in a file beside it."""

    def __init__(self, path: Path) -> None:
        self._path, self._tensors = path, dict[str, Tensor]()

    def __call__(self, name: str, tensor: Tensor) -> Any:
        if tensor.numel() > 0 and not any(tensor.stride()):
            tensor = tensor[(0,) * tensor.ndim]
        if tensor.numel() <= MOST_ELEMENTS:
            return [_number(value) for value in comparable(tensor).flatten().tolist()]
        key = f"{len(self._tensors)}.{name}"
        self._tensors[key] = dense_on_host(tensor)
        return {"file": self._path.name, "tensor": key}

    def save(self) -> None:
        if self._tensors:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            save_file(self._tensors, self._path)
        self._tensors.clear()


def write_case_file(path: Path, about: str, entries: list[Message]) -> None:
    """One case to a line."""
    cases = ",\n".join(map(json.dumps, entries))
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f'{{"format": {FORMAT}, "about": {json.dumps(about)}, "cases": [\n{cases}\n]}}\n'
    path.write_text(text, encoding="utf-8")
