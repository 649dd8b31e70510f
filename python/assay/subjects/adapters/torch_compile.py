"""PyTorch through torch.compile, with the inductor back end."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
import torch._dynamo
import torch._inductor.config
from torch import Tensor

from assay.subjects.adapter import Function
from assay.subjects.adapters import torch as eager
from assay.subjects.adapters import torch_language as language
from assay.subjects.adapters.torch import *  # noqa: F403
from assay.subjects.conventions import Convention

NAME = "torch.compile"
# What inductor does not lower runs in the eager kernels, with their faults.
USES = eager.USES | {eager.NAME: str(eager.VERSION)}
CASES_PER_OP = 2
OPS_PER_RUN = 40
# With its gradient, each takes seconds to compile, so that a long sequence would pass for a hang.
MOST_UNROLLED_CELLS = 6
MOST_UNROLLED_FACTORS = 12
MOST_UNROLLED_WINDOWS = 6
# Past this many, inductor calls the eager kernel.
MOST_LOWERED_WINDOWS = {"max_pool1d": 25, "max_pool2d": 25, "avg_pool3d": 125}

# A pool of compilers gains nothing on one kernel, and each worker would start its own.
torch._inductor.config.compile_threads = 1
# Trust the processor's flags: the probe of each vector extension would import torch anew.
torch._inductor.config.cpp.vec_isa_ok = True
# Without these, backward() and ctc_loss would break the graph.
torch._dynamo.config.trace_autograd_ops = True
torch._dynamo.config.capture_dynamic_output_shape_ops = True


def _unrolls_many_cells(op: str, args: Mapping[str, Any]) -> bool:
    if op.removesuffix("_cached") not in ("gru", "lstm") or args["input"].ndim != 3:
        return False
    length = args["input"].shape[1 if args["batch_first"] else 0]
    return bool(length * args["num_layers"] > MOST_UNROLLED_CELLS)


def _unrolls_many_factors(op: str, args: Mapping[str, Any]) -> bool:
    if op != "cumprod" or "upstream" not in args or args["t"].ndim == 0:
        return False
    return bool(args["t"].shape[args["dim"]] > MOST_UNROLLED_FACTORS)


def _unrolls_many_windows(op: str, args: Mapping[str, Any]) -> bool:
    if op not in MOST_LOWERED_WINDOWS or "upstream" not in args:
        return False
    over_a_pixel = np.ceil(np.divide(args["kernel_size"], args["stride"])).prod()
    return bool(MOST_UNROLLED_WINDOWS < over_a_pixel <= MOST_LOWERED_WINDOWS[op])


def addcmul(t: Tensor, t1: Tensor, t2: Tensor, value: float) -> Tensor:
    """Integers are documented to take an int, and only eager mode lets a float pass."""
    has_float = any(tensor.is_floating_point() for tensor in (t, t1, t2))
    return torch.addcmul(t, t1, t2, value=value if has_float else int(value))


def scaled_matmul(a: Tensor, b: Tensor, *scales_and_dtype: Any) -> Tensor:
    """It is meant for rows by columns, and only eager mode on the CPU lets others pass."""
    return language.scaled_matmul(a.contiguous(), b.t().contiguous().t(), *scales_and_dtype)


OPS = eager.OPS | {"addcmul": addcmul, "scaled_matmul": scaled_matmul}
# AOTAutograd has no double backward.
gradient_graph = None  # type: ignore[assignment]

CONVENTIONS = [
    *eager.CONVENTIONS,
    Convention(
        f"recurrent layers are unrolled, so only up to {MOST_UNROLLED_CELLS} cells are compiled",
        "one_layer_rnn and one_layer_lstm in torch._decomp.decompositions",
        leaves_out=_unrolls_many_cells,
    ),
    Convention(
        f"cumprod's gradient is unrolled, so only {MOST_UNROLLED_FACTORS} factors are compiled",
        "the graph that AOTAutograd traces for it, with a kernel for each factor",
        leaves_out=_unrolls_many_factors,
    ),
    Convention(
        "the gradients of max_pool and avg_pool3d are unrolled over the windows that hold a pixel, "
        f"so only {MOST_UNROLLED_WINDOWS} of them are compiled",
        "max_pool2d_with_indices_backward and avg_pool3d_backward in torch._inductor.lowering",
        leaves_out=_unrolls_many_windows,
    ),
]


def wrap(function: Function) -> Function:
    def compiled(*tensors: Tensor) -> list[Tensor]:
        # Past its limit of recompilations, or at a graph break, dynamo would run eagerly.
        torch._dynamo.reset()
        try:
            return torch.compile(function, fullgraph=True, dynamic=False)(*tensors)
        except torch._dynamo.exc.Unsupported as error:
            raise NotImplementedError(f"dynamo cannot trace it: {error}") from error

    return compiled


def start(options: Mapping[str, Any]) -> dict[str, str]:  # type: ignore[no-redef]
    lacks = eager.start(options)
    # The first compilation probes the compiler, which must not count against a case's time.
    wrap(lambda t: [t + 1])(torch.ones(2))
    return lacks
