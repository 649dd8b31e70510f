"""PyTorch through torch.compile, with the inductor back end."""

from collections.abc import Mapping
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config
from torch import Tensor

from assay.subjects.adapter import Function
from assay.subjects.adapters import torch as eager
from assay.subjects.adapters.torch import *  # noqa: F403

NAME = "torch.compile"
CASES_PER_OP = 2
OPS_PER_RUN = 40

# A pool of compilers gains nothing on one kernel, and each worker would start its own.
torch._inductor.config.compile_threads = 1
# Without these, backward() and ctc_loss would break the graph.
torch._dynamo.config.trace_autograd_ops = True
torch._dynamo.config.capture_dynamic_output_shape_ops = True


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
