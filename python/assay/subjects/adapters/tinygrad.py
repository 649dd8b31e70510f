"""tinygrad, with its default renderer for the device."""

import importlib.metadata
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tinygrad import Context, Device, Tensor, dtypes
from tinygrad.device import CompileError
from tinygrad.helpers import DEV, PARALLEL

from assay.subjects.adapter import AdapterError, Function
from assay.subjects.adapters.tinygrad_conventions import CONVENTIONS as CONVENTIONS
from assay.subjects.adapters.tinygrad_ops import OPS as OPS
from assay.subjects.arrays import DTYPES as NUMPY_DTYPES
from assay.subjects.arrays import Values

NAME = "tinygrad"
VERSION = importlib.metadata.version("tinygrad")
CASES_PER_OP = 6
DTYPES = {
    "f16": dtypes.float16,
    "bf16": dtypes.bfloat16,
    "f32": dtypes.float32,
    "f64": dtypes.float64,
    "i32": dtypes.int32,
    "i64": dtypes.int64,
    "u8": dtypes.uint8,
    "i8": dtypes.int8,
    "bool": dtypes.bool,
    "f8e4m3": dtypes.fp8e4m3,
    "f8e5m2": dtypes.fp8e5m2,
}
# tinygrad does not know these by their NumPy dtypes, so they cross as bytes.
AS_BYTES = {DTYPES[name]: NUMPY_DTYPES[name] for name in ("bf16", "f8e4m3", "f8e5m2")}

# Its pool of compiling processes would import the main module again, and outlive a crash.
PARALLEL.value = 0

copy = Tensor.clone
seed = Tensor.manual_seed


def _lack(name: str, device: str) -> str | None:
    """tinygrad lists dtypes that an older compiler rejects, so only a kernel can tell."""
    try:
        # The cache on disk may hold this kernel from another compiler.
        with Context(CACHELEVEL=0):
            to_numpy(from_numpy(np.ones(2, NUMPY_DTYPES[name])) + 1)
    except (CompileError, KeyError, RuntimeError, subprocess.CalledProcessError):
        return f"the compiler for {device} rejects tinygrad's kernels in this dtype"
    return None


def start(options: Mapping[str, Any]) -> dict[str, str]:
    device = options["device"]
    compiler = os.environ.get("CC", "clang")
    if device.partition(":")[0] == "cpu" and not shutil.which(compiler):
        raise AdapterError(
            f"tinygrad compiles its CPU kernels with {compiler}, which was not found: "
            "install clang, or name it in CC"
        )
    name, _, index = device.partition(":")
    # What follows the colon in DEV is a renderer.
    if index not in ("", "0"):
        raise AdapterError(f"tinygrad's default device has no index: use {name}, not {device}")
    try:
        DEV.value = name.upper()
        Device[Device.DEFAULT]
        (Tensor([1.0]) + 1).numpy()
    except Exception as error:
        raise AdapterError(f"tinygrad cannot use the device {device}: {error}") from error
    return {dtype: lack for dtype in DTYPES if (lack := _lack(dtype, device))}


def from_numpy(values: Values) -> Tensor:
    for dtype, numpy_dtype in AS_BYTES.items():
        if values.dtype == numpy_dtype:
            return Tensor(values.tobytes(), dtype=dtype).realize().reshape(values.shape)
    # A 0-d array would become a constant in the kernel.
    return Tensor(values.reshape(-1)).realize().reshape(values.shape)


def realize(*tensors: Tensor) -> None:
    try:
        Tensor.realize(*tensors)
    except RuntimeError as error:
        # clang calls this in some kernels, and libgcc has it only from GCC 13 on.
        if "undefined symbol __truncsfbf2" in str(error):
            raise NotImplementedError("this machine's libgcc_s cannot round to bf16") from error
        raise


def to_numpy(tensor: Tensor) -> Values:
    if tensor.dtype not in AS_BYTES:
        return np.asarray(tensor.numpy())
    if tensor.numel() == 0:
        return np.empty(tensor.shape, AS_BYTES[tensor.dtype])
    # `numpy` would fuse a cast to f32 into the kernel, and `bitcast` refuses some views.
    realize(stored := tensor.contiguous())
    return np.frombuffer(bytes(stored._data()), AS_BYTES[tensor.dtype]).reshape(tensor.shape)


def track(tensor: Tensor, grad: Tensor | None) -> None:
    tensor.grad = grad


def gradients(
    function: Function, inputs: list[Tensor], upstream: list[Tensor]
) -> tuple[list[Tensor], Sequence[Tensor | None]]:
    outputs = function(*inputs)
    parts = [
        y.gradient(*inputs, gradient=g)
        for y, g in zip(outputs, upstream, strict=False)
        if y.is_floating_point()
    ]
    if not parts or not inputs:
        return outputs, [None] * len(inputs)
    totals = [sum(terms[1:], terms[0]).contiguous() for terms in zip(*parts, strict=True)]
    # In one schedule, so that the gradients read what an assignment is about to overwrite.
    realize(*totals, *outputs)
    return outputs, totals
