"""MLX, with its nn module and optimizers."""

import os
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import ml_dtypes
import mlx.core as mx
import numpy as np

from assay.subjects.adapter import AdapterError, Function
from assay.subjects.adapters.mlx_conventions import CONVENTIONS as CONVENTIONS
from assay.subjects.adapters.mlx_ops import OPS as OPS
from assay.subjects.arrays import Values

NAME = "mlx"
VERSION = version("mlx")
DTYPES = {
    "f16": mx.float16,
    "bf16": mx.bfloat16,
    "f32": mx.float32,
    "f64": mx.float64,
    "i32": mx.int32,
    "i64": mx.int64,
    "u8": mx.uint8,
    "i8": mx.int8,
    "bool": mx.bool_,
}

copy = mx.array
seed = mx.random.seed
view = mx.as_strided


def start(options: Mapping[str, Any]) -> dict[str, str]:
    name, _, index = options["device"].partition(":")
    if name not in ("cpu", "gpu") or not (index or "0").isdecimal():
        raise AdapterError(f"mlx has no device {options['device']}; expected cpu, gpu or gpu:N")
    kind, number = mx.cpu if name == "cpu" else mx.gpu, int(index or 0)
    if number >= mx.device_count(kind):
        raise AdapterError(f"mlx cannot use the device {options['device']}: there is none here")
    # On by default, and read at the first product.
    os.environ["MLX_ENABLE_TF32"] = str(int(options["tf32"]))
    mx.set_default_device(mx.Device(kind, number))
    return {} if name == "cpu" else {"f64": "MLX computes in f64 only on the CPU"}


def from_numpy(values: Values) -> mx.array:
    if values.dtype == ml_dtypes.bfloat16:
        array = mx.array(values.view(np.uint16)).view(mx.bfloat16)
        mx.eval(array)
        return array
    # Unless it is told, MLX narrows f64 to f32.
    return mx.array(values, mx.float64 if values.dtype == np.float64 else None)


def to_numpy(array: mx.array) -> Values:
    # An error that first shows in the buffer protocol would end the process.
    mx.eval(array)
    if array.dtype == mx.bfloat16:
        return np.asarray(to_numpy(array.view(mx.uint16)).view(ml_dtypes.bfloat16))
    return np.array(array)


def gradients(
    function: Function, inputs: list[mx.array], upstream: list[mx.array]
) -> tuple[list[mx.array], Sequence[mx.array]]:
    outputs: list[mx.array] = []

    def leading(*arrays: mx.array) -> list[mx.array]:
        outputs.extend(function(*arrays))
        return outputs[: len(upstream)]

    return outputs, mx.vjp(leading, inputs, upstream)[1]
