"""A model's training step, eager or as a CUDA graph."""

import torch
from torch import Tensor

from assay_peer.models import MODELS, Plan, weights_of
from assay_peer.optimizers import make_optimizer
from assay_peer.tensors import read_tensor
from assay_peer.workload import Context, Message

GRAPH_SIDE = "pytorch-graph"
WARM_UP_STEPS = 3


def _fill_with_tile(weight: Tensor, tile: Tensor) -> None:
    flat = weight.view(-1)
    whole = len(flat) // len(tile) * len(tile)
    flat[:whole].view(-1, len(tile)).copy_(tile)
    flat[whole:].copy_(tile[: len(flat) - whole])


class Training:
    """Steps on one batch, which start over before the gradients can fade into subnormals."""

    def __init__(self, description: Message, context: Context) -> None:
        device, weights = context.device, description["weights"]
        plan = Plan({weight["name"]: weight["shape"] for weight in weights}, description["heads"])
        # Made without memory, so that no time goes into drawing weights.
        with torch.device("meta"):
            self._model = MODELS[description["model"]](plan)
        self._model.to_empty(device=device)
        self._tiles = {weight["name"]: read_tensor(weight["tile"], device) for weight in weights}
        self._batch = {item["name"]: read_tensor(item, device) for item in description["batch"]}
        settings, captures = description["optimizer"], description["graph"]
        # SGD counts no steps, and so can always be captured.
        style = {"capturable": True} if captures and settings["kind"] != "sgd" else {}
        self._optimizer = make_optimizer(self._model.parameters(), settings, fused=True, **style)
        self._digest_steps: int = description["digest_steps"]
        self._restart_after: int = description["restart_after"]
        self._restart()
        if captures:
            self._graph = self._captured_step()
            self._restart()

    def _restart(self) -> None:
        self._steps = 0
        with torch.no_grad():
            for name, weight in weights_of(self._model).items():
                _fill_with_tile(weight, self._tiles[name])
        for state in self._optimizer.state.values():
            for tensor in state.values():
                tensor.zero_()

    def _step(self) -> None:
        self._optimizer.zero_grad()
        self._model(**self._batch).backward()
        self._optimizer.step()

    def _captured_step(self) -> torch.cuda.CUDAGraph:
        # A capture cannot use the default stream, so the warm-up must not tie anything to it.
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(WARM_UP_STEPS):
                self._step()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self._step()
        return graph

    def repeat(self, side: str, count: int) -> None:
        step = self._graph.replay if side == GRAPH_SIDE else self._step
        for _ in range(count):
            if self._steps == self._restart_after:
                self._restart()
            self._steps += 1
            step()

    def digest(self, side: str) -> float:
        self.repeat(side, self._digest_steps)
        return float(self._model(**self._batch).item())
