"""Small functions and products in NumPy, which does not share a kernel's fault in every dtype."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._ops import OpOverload

MOST_ELEMENTS = 2**14
MOST_PRODUCTS = 2**19
SAME_NAME = "exp exp2 expm1 log log2 log10 log1p sqrt reciprocal sin cos tan sinh cosh tanh"


def _special(name: str) -> Callable[..., Any]:
    def function(values: Any) -> Any:
        # It is slow to import.
        import scipy.special

        return getattr(scipy.special, name)(values)

    return function


def _gelu_backward(grad: Any, x: Any) -> Any:
    return grad * (_special("ndtr")(x) + x * np.exp(-x * x / 2) / np.sqrt(2 * np.pi))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in SAME_NAME.split()},
    "rsqrt": lambda values: 1 / np.sqrt(values),
    "sigmoid": lambda values: 1 / (1 + np.exp(-values)),
    "erf": _special("erf"),
    "gelu": lambda values: values * _special("ndtr")(values),
    "gelu_backward": _gelu_backward,
    # Not matmul, whose threads would fight PyTorch's for the cores.
    "mm": partial(np.einsum, "ik,kj->ij"),
    "bmm": partial(np.einsum, "bik,bkj->bij"),
}


@cache
def _function_of(op: OpOverload) -> Callable[..., Any] | None:
    return FUNCTIONS.get(op.name().removeprefix("aten::"))


def _suits(value: Any) -> bool:
    is_wide = isinstance(value, Tensor) and value.dtype == torch.float64
    return is_wide and value.is_cpu and 0 < value.numel() <= MOST_ELEMENTS


def computed(op: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    function = _function_of(op)
    if function is None or not all(map(_suits, args)):
        return op(*args, **kwargs)
    if op.name().endswith("mm") and args[0].numel() * args[1].shape[-1] > MOST_PRODUCTS:
        return op(*args, **kwargs)
    with np.errstate(all="ignore"):
        return torch.from_numpy(np.asarray(function(*(t.numpy(force=True) for t in args))))
