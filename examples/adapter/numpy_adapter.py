"""Judges NumPy: assay check --subject examples/adapter/numpy_adapter.py"""

import numpy as np
from numpy.typing import NDArray

NAME = "numpy"
VERSION = np.__version__
DTYPES = {"f32": np.float32, "f64": np.float64}

# A function gets the op's arguments in order, and a lambda those that it names.
OPS = {
    "neg": np.negative,
    "exp": np.exp,
    "log1p": np.log1p,
    "tanh_op": np.tanh,
    "cumsum": lambda t, dim: np.cumsum(t, dim, np.float64).astype(t.dtype).reshape(t.shape),
    "flip": lambda t, dims: np.flip(t, tuple(dims)) if t.ndim else t,
    "zeros": lambda shape, dtype: np.zeros(shape, dtype),
}


def from_numpy(values: NDArray[np.generic]) -> NDArray[np.generic]:
    return values


def to_numpy(array: NDArray[np.generic]) -> NDArray[np.generic]:
    return np.asarray(array)
