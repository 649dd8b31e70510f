"""Names a function's results, and differentiates them."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import get_gradient_edge

from assay.subjects.adapters.torch import from_numpy

RESULT = "result"
GRADIENT = "grad."


def named_leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A list and a tuple name their entries alike, and so do a dict and a dataclass."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Mapping):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from named_leaves(f"{name}[{key!r}]", item)
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            yield from named_leaves(f"{name}[{position}]", item)
    elif value is not None:
        yield name, value


def results_of(returned: Any) -> dict[str, Any]:
    """Its arrays and numbers. Anything else, such as a cache, is no result."""
    leaves = named_leaves(RESULT, returned)
    return {name: x for name, x in leaves if isinstance(x, int | float) or hasattr(x, "dtype")}


def as_tensor(name: str, value: Any, wanted: torch.dtype) -> Tensor:
    """A kernel's result, which may be a number or an array of NumPy, JAX or MLX."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, bool | int | float) and not isinstance(value, np.generic):
        own = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
        return own.to(wanted) if own.is_floating_point() == wanted.is_floating_point else own
    if str(value.dtype) == "mlx.core.bfloat16":
        # NumPy cannot read it.
        namespace = value.__array_namespace__()
        return from_numpy(np.array(value.astype(namespace.float32))).bfloat16()
    with torch.device("cpu"):
        tensor = from_numpy(np.array(value))
    # JAX and MLX have other integers for indices.
    is_index = wanted == torch.int64 and tensor.dtype in (torch.int32, torch.uint32)
    return tensor.long() if is_index else tensor


def gradients_of(
    seeds: list[tuple[Tensor, Tensor]], leaves: Mapping[str, Tensor]
) -> dict[str, Tensor | None]:
    """By edges, because `autograd.grad` would hide a torch function mode from the backward pass."""
    found = torch.autograd.grad(
        [get_gradient_edge(output) for output, _ in seeds],
        [get_gradient_edge(leaf) for leaf in leaves.values()],
        [upstream for _, upstream in seeds],
        allow_unused=True,
    )
    return {GRADIENT + name: gradient for name, gradient in zip(leaves, found, strict=True)}
