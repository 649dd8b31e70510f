"""PyTorch in eager mode."""

from collections.abc import Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch import Tensor

from assay.subjects.adapter import AdapterError, Function
from assay.subjects.adapters.torch_conventions import CONVENTIONS as CONVENTIONS
from assay.subjects.adapters.torch_ops import OPS as OPS
from assay.subjects.arrays import Values

NAME = "torch"
VERSION = torch.__version__
USES = {"libtorch": str(torch.__version__)}
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "i8": torch.int8,
    "bool": torch.bool,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}
# NumPy has these only through ml_dtypes, so they travel as integers.
BEYOND_NUMPY = {
    torch.bfloat16: np.dtype(ml_dtypes.bfloat16),
    torch.float8_e4m3fn: np.dtype(ml_dtypes.float8_e4m3fn),
    torch.float8_e5m2: np.dtype(ml_dtypes.float8_e5m2),
}
IN_TORCH = {theirs: ours for ours, theirs in BEYOND_NUMPY.items()}

copy = torch.clone
seed = torch.manual_seed
view = torch.as_strided


def start(options: Mapping[str, Any]) -> dict[str, str]:
    device = options["device"]
    try:
        torch.ones(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise AdapterError(f"torch cannot use the device {device}: {error}") from error
    # A default device slows every call.
    if device != "cpu":
        torch.set_default_device(device)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = options["tf32"]
    if options["deterministic"]:
        torch.use_deterministic_algorithms(True)
    if back_end := options["attention"]:
        torch.backends.cuda.enable_math_sdp(back_end == "math")
        torch.backends.cuda.enable_flash_sdp(back_end == "flash")
        torch.backends.cuda.enable_mem_efficient_sdp(back_end == "efficient")
        torch.backends.cuda.enable_cudnn_sdp(back_end == "cudnn")
    lacks = {}
    for name, dtype in DTYPES.items():
        try:
            torch.ones(1, dtype=dtype).cpu()
        except (RuntimeError, TypeError) as error:
            lacks[name] = str(error)
    return lacks


def set_threads(count: int) -> None:
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


def from_numpy(values: Values) -> Tensor:
    if dtype := IN_TORCH.get(values.dtype):
        return from_numpy(values.view(f"i{values.itemsize}")).view(dtype)
    # NumPy's memory is less aligned, and gives an empty array other strides.
    source = torch.from_numpy(values)
    return torch.empty(source.shape, dtype=source.dtype).copy_(source)


def to_numpy(tensor: Tensor) -> Values:
    if tensor.dtype in BEYOND_NUMPY:
        bits = tensor.detach().view(torch.int8 if tensor.itemsize == 1 else torch.int16)
        return np.asarray(to_numpy(bits).view(BEYOND_NUMPY[tensor.dtype]))
    return tensor.numpy(force=True)


def fill(tensor: Tensor, value: float) -> None:
    tensor.detach().fill_(value)


def track(tensor: Tensor, grad: Tensor | None) -> None:
    tensor.requires_grad_().grad = grad


def gradients(
    function: Function, inputs: list[Tensor], upstream: list[Tensor]
) -> tuple[list[Tensor], Sequence[Tensor | None]]:
    outputs = function(*(tensor.requires_grad_() for tensor in inputs))
    seeds = [(y, g) for y, g in zip(outputs, upstream, strict=False) if y.requires_grad]
    if not seeds:
        return outputs, [None] * len(inputs)
    ys, gs = zip(*seeds, strict=True)
    return outputs, torch.autograd.grad(ys, inputs, gs, allow_unused=True)


def gradient_graph(
    function: Function, inputs: list[Tensor], upstream: list[Tensor]
) -> tuple[list[Tensor], Sequence[Tensor]]:
    outputs = function(*inputs)
    seeds = [(y, g) for y, g in zip(outputs, upstream, strict=False) if y.requires_grad]
    if not seeds:
        return outputs, [torch.zeros_like(tensor) for tensor in inputs]
    ys, gs = zip(*seeds, strict=True)
    return outputs, torch.autograd.grad(ys, inputs, gs, create_graph=True, materialize_grads=True)
