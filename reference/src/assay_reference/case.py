"""Reads the arguments of a case."""

import zlib
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import msgpack
import numpy as np

from assay_reference.dtypes import DTYPES
from assay_reference.errors import require
from assay_reference.noise import current_noise
from assay_reference.tensor import Tensor

# A MessagePack map, laid out as the README says.
Message = dict[str, Any]
Arguments = dict[str, Any]


def read_tensor(message: Message) -> Tensor:
    """An input, disturbed by the current noise."""
    dtype, shape, data = DTYPES[message["dtype"]], tuple(message["shape"]), message["data"]
    expected = prod(shape) * dtype.size
    require(len(data) == expected, f"expected {expected} bytes of data but received {len(data)}")
    runs = dtype.from_bytes(data).reshape(1, *shape)
    noise = current_noise()
    runs = (
        noise.disturb(runs.astype(noise.working_type)) if dtype.is_float else runs.astype(np.int64)
    )
    tensor = Tensor(runs, dtype, only_moved=True)
    if message.get("strides") is not None:
        tensor.strides = tuple(message["strides"])
    tensor.offset = message.get("offset") or 0
    if message.get("grad") is not None:
        tensor.grad = read_tensor(message["grad"])
    if message.get("tangent") is not None:
        tensor.tangent = read_tensor(message["tangent"])
    tensor.is_frozen = message.get("requires_grad") is False
    return tensor


def _value_of(name: str, value: Any, tensors: Mapping[str, Tensor]) -> Any:
    if isinstance(value, list):
        return [_value_of(f"{name}[{index}]", item, tensors) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    source = value.get("same_as") or name
    require(source in tensors, f"expected {name} to repeat a tensor but received {source!r}")
    return tensors[source]


def read_arguments(arguments: Message) -> Arguments:
    """A tensor that is passed twice is one Tensor, so both uses add to its gradient."""
    # Sorted, so that the noise does not depend on the order of the keys.
    arguments = dict(sorted(arguments.items()))
    tensors = {
        name: read_tensor(value)
        for name, value in named_values(arguments)
        if isinstance(value, dict) and not value.get("same_as")
    }
    return {name: _value_of(name, value, tensors) for name, value in arguments.items()}


def named_values(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Every argument, with the entries of lists named like "params[0]"."""
    for name, value in arguments.items():
        if isinstance(value, list):
            yield from ((f"{name}[{index}]", item) for index, item in enumerate(value))
        else:
            yield name, value


def float_tensors(arguments: Arguments) -> dict[str, Tensor]:
    return {
        name: value
        for name, value in named_values(arguments)
        if isinstance(value, Tensor) and value.dtype.is_float
    }


def tensor_messages(case: Message) -> list[Message]:
    return [value for _, value in named_values(case["args"]) if isinstance(value, dict)]


def seed_of(case: Message) -> int:
    """Depends on the op and the values of its arguments, but not on their layout."""
    seed = zlib.crc32(case["op"].encode())
    for _, value in named_values(dict(sorted(case["args"].items()))):
        seed = zlib.crc32(value["data"] if isinstance(value, dict) else msgpack.packb(value), seed)
    return seed
