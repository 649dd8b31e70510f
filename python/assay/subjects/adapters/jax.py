"""JAX, with each call compiled as a whole, as in a program under `jax.jit`."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from assay.subjects.adapter import AdapterError, Function
from assay.subjects.adapters.jax_conventions import CONVENTIONS as CONVENTIONS
from assay.subjects.adapters.jax_ops import OPS as OPS
from assay.subjects.adapters.jax_ops import SEEDS
from assay.subjects.arrays import Values

# Without it there is no f64, and no i64 for the indices.
jax.config.update("jax_enable_x64", True)

NAME = "jax"
VERSION = jax.__version__
CASES_PER_OP = 12
DTYPES = {
    "f16": jnp.float16,
    "bf16": jnp.bfloat16,
    "f32": jnp.float32,
    "f64": jnp.float64,
    "i32": jnp.int32,
    "i64": jnp.int64,
    "u8": jnp.uint8,
    "i8": jnp.int8,
    "bool": jnp.bool_,
    "f8e4m3": jnp.float8_e4m3fn,
    "f8e5m2": jnp.float8_e5m2,
}

seed = SEEDS.seed


def start(options: Mapping[str, Any]) -> dict[str, str]:
    name = options["device"]
    platform, _, index = name.partition(":")
    try:
        device = jax.devices(platform)[int(index or 0)]
    except (IndexError, RuntimeError, ValueError) as error:
        raise AdapterError(f"jax cannot use the device {name}: {error}") from error
    jax.config.update("jax_default_device", device)
    # On an accelerator, f32 products are by default computed in TF32 or bf16.
    if platform != "cpu":
        precision = "tensorfloat32" if options["tf32"] else "float32"
        jax.config.update("jax_default_matmul_precision", precision)
    return {"f64": "a TPU has no f64 arithmetic"} if platform == "tpu" else {}


def from_numpy(values: Values) -> Array:
    array: Array = jax.device_put(values)
    return array


def to_numpy(array: Array) -> Values:
    return np.asarray(array)


def wrap(function: Function) -> Function:
    def compiled(*arrays: Array) -> list[Array]:
        try:
            return list(jax.jit(function)(*arrays))
        except jax.errors.ConcretizationTypeError:
            # The result's shape depends on the values, or it is a Python number.
            return function(*arrays)

    return compiled


def gradients(
    function: Function, inputs: list[Array], upstream: list[Array]
) -> tuple[list[Array], Sequence[Array]]:
    def both(inputs: list[Array], upstream: list[Array]) -> tuple[list[Array], Sequence[Array]]:
        def leading(*arrays: Array) -> tuple[list[Array], list[Array]]:
            outputs = function(*arrays)
            return outputs[: len(upstream)], outputs

        _, pull_back, outputs = jax.vjp(leading, *inputs, has_aux=True)
        # A stored case has them in the catalogue's dtypes.
        return outputs, pull_back(
            [g.astype(y.dtype) for g, y in zip(upstream, outputs, strict=False)]
        )

    outputs, found = jax.jit(both)(inputs, upstream)
    return outputs, found
