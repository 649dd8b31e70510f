"""The protocol's tensors, in NumPy."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from assay_reference.dtypes import dtype_from_code

Message = dict[str, Any]
Values = NDArray[Any]

DTYPES: dict[str, np.dtype[Any]] = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "u8": np.dtype(np.uint8),
    "i8": np.dtype(np.int8),
    "bool": np.dtype(np.bool_),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


def dtype_name(code: int) -> str:
    return dtype_from_code(code).name


def is_float(tensor: Message) -> bool:
    return bool(tensor["dtype"].startswith(("f", "bf")))


def values_of(tensor: Message) -> Values:
    """Read-only."""
    return np.frombuffer(tensor["data"], DTYPES[tensor["dtype"]]).reshape(tensor["shape"])


def message_of(name: str, values: Values) -> Message:
    if values.dtype not in NAMES:
        raise TypeError(f"{name} has the dtype {values.dtype}, which no op returns")
    dtype = NAMES[values.dtype]
    return {"name": name, "dtype": dtype, "shape": values.shape, "data": values.tobytes()}
