"""The failures of earlier searches. docs/formats.md has the format."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from assay.kernels.arguments import Arguments
from assay.kernels.guards import once_each
from assay.kernels.problem import Problem, tracked_like

FORMAT = "1"
USUAL_FOLDER = ".assay/failures"


def upstream_key(position: int) -> str:
    return f"upstream{position}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def in_layout(values: Tensor, strides: list[int], offset: int) -> Tensor:
    span = sum(
        max(size - 1, 0) * stride for size, stride in zip(values.shape, strides, strict=True)
    )
    view = values.new_zeros(offset + span + 1).as_strided(values.shape, strides, offset)
    once_each(view).copy_(once_each(values, view))
    return view


class SavedFailures:
    """Those of one kernel, searched from examples of one kind."""

    def __init__(self, kernel: str, example: Arguments, kind: str) -> None:
        root = Path(os.environ.get("ASSAY_FAILURES") or USUAL_FOLDER)
        self._folder = root / f"{kernel:.60}-{_digest(kind.encode())}"
        self._example = example

    def save(self, problem: Problem, *, is_edge: bool) -> Path:
        upstream = {upstream_key(at): t for at, t in enumerate(problem.upstream.values())}
        tensors = problem.arguments.tensors | upstream
        case = {
            "edge": is_edge,
            "layouts": {
                name: [t.stride(), t.storage_offset() % 1024] for name, t in tensors.items()
            },
            "integers": {
                n: leaf for n, leaf in problem.arguments.leaves.items() if type(leaf) is int
            },
        }
        dense = {
            name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
            for name, tensor in tensors.items()
        }
        text = json.dumps(case)
        path = self._folder / f"{_digest(save(dense) + text.encode())}.safetensors"
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(save(dense, {"format": FORMAT, "case": text}))
        return draft.replace(path)

    def _load(self, path: Path) -> tuple[Arguments, list[Tensor], bool]:
        example = self._example
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError(f"its format is {metadata.get('format')}, not {FORMAT}")
            case = json.loads(metadata["case"])
            values: dict[str, Any] = dict(case["integers"])
            upstream = []
            for name, layout in case["layouts"].items():
                like = example.tensors.get(name)
                device = example.device if like is None else like.device
                tensor = in_layout(file.get_tensor(name).to(device), *layout)
                if like is None:
                    upstream.append(tensor)
                else:
                    values[name] = tracked_like(like, tensor)
        return example.replaced(values), upstream, case["edge"]

    def load(self, notes: list[str]) -> Iterator[tuple[Path, Arguments, list[Tensor], bool]]:
        """The newest first. A file that cannot be read is left as it is, with a note."""
        paths = self._folder.glob("*.safetensors")
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
            try:
                loaded = self._load(path)
            except (
                SafetensorError,
                OSError,
                ValueError,
                KeyError,
                TypeError,
                RuntimeError,
            ) as error:
                notes.append(f"skipped the saved failure {path}: {error}")
            else:
                yield path, *loaded
