"""Optimizer steps and clipping on their own, over a list of parameters."""

from collections.abc import Iterable
from importlib import import_module
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from assay_peer.workload import Context, Message

# PyTorch's like of each way in which the subject can step.
STYLES = {
    "per-tensor": {"foreach": False},
    "batched": {"foreach": True},
    "fused": {"fused": True},
    "capturable": {"fused": True, "capturable": True},
}


def import_lazy_modules() -> None:
    """The first optimizer imports these, whose memory is no part of a workload's."""
    import_module("torch._dynamo")


def make_optimizer(parameters: Iterable[Tensor], settings: Message, **style: Any) -> Optimizer:
    common = {"lr": settings["lr"], "weight_decay": settings["weight_decay"], **style}
    if settings["kind"] == "sgd":
        return torch.optim.SGD(parameters, **common)
    adam = torch.optim.Adam if settings["kind"] == "adam" else torch.optim.AdamW
    betas = (settings["beta1"], settings["beta2"])
    return adam(parameters, betas=betas, eps=settings["eps"], **common)


def _filled(description: Message, value: str, device: torch.device) -> list[Tensor]:
    return [torch.full(shape, description[value], device=device) for shape in description["shapes"]]


def _mean_first_element(tensors: list[Tensor]) -> float:
    return fmean(tensor.view(-1)[0].item() for tensor in tensors)


class OptimizerStep:
    """AdamW in the middle of a run. The digest is how far one step lowers the parameters."""

    def __init__(self, description: Message, context: Context) -> None:
        device = context.device
        self._start: float = description["parameter"]
        self._parameters = _filled(description, "parameter", device)
        style = STYLES[description["style"]]
        self._optimizer = make_optimizer(self._parameters, description["optimizer"], **style)
        steps_device = device if "fused" in style else "cpu"
        for parameter in self._parameters:
            parameter.grad = torch.full_like(parameter, description["gradient"])
            self._optimizer.state[parameter] = {
                "step": torch.tensor(float(description["steps"]), device=steps_device),
                "exp_avg": torch.full_like(parameter, description["first_moment"]),
                "exp_avg_sq": torch.full_like(parameter, description["second_moment"]),
            }

    def repeat(self, side: str, count: int) -> None:
        for _ in range(count):
            self._optimizer.step()

    def digest(self, side: str) -> float:
        self.repeat(side, 1)
        return self._start - _mean_first_element(self._parameters)


class Clipping:
    """The limit falls with every call, so that each one scales. The digest is a gradient."""

    def __init__(self, description: Message, context: Context) -> None:
        self._description = description
        self._calls = 0
        self._gradients = _filled(description, "gradient", context.device)
        # Only their gradients are read, so they need no memory.
        self._parameters = [t.new_zeros(()).expand_as(t) for t in self._gradients]
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient

    def repeat(self, side: str, count: int) -> None:
        description = self._description
        for _ in range(count):
            if self._calls == description["restart_after"]:
                self._calls = 0
                for gradient in self._gradients:
                    gradient.fill_(description["gradient"])
            self._calls += 1
            max_norm = description["norm"] * description["shrink"] ** self._calls
            torch.nn.utils.clip_grad_norm_(self._parameters, max_norm)

    def digest(self, side: str) -> float:
        self.repeat(side, 1)
        return _mean_first_element(self._gradients)
