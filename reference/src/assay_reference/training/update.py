"""What happens between the gradients and the next weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from assay_reference import maths as m
from assay_reference.case import Message
from assay_reference.errors import require
from assay_reference.maths import Tensor

# Keeps a clipped norm just under its limit.
CLIP_MARGIN = 1e-6


class Optimizer:
    """SGD without momentum, Adam with L2 decay, or AdamW."""

    def __init__(self, settings: Message) -> None:
        self._kind = settings["kind"]
        require(
            self._kind in ("sgd", "adam", "adamw"),
            f"expected sgd, adam or adamw but received {self._kind!r}",
        )
        self._lr, self._beta1, self._beta2, self._eps, self._decay = (
            m.scalar(settings[name]) for name in ("lr", "beta1", "beta2", "eps", "weight_decay")
        )
        self._moments: dict[str, tuple[Tensor, Tensor]] = {}
        self._steps = 0

    def step(self, weights: dict[str, Tensor], gradients: Sequence[Tensor]) -> dict[str, Tensor]:
        self._steps += 1
        return {
            name: self._updated(name, weight, gradient)
            for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
        }

    def _updated(self, name: str, weight: Tensor, gradient: Tensor) -> Tensor:
        if self._kind == "adamw":
            weight = weight * (1 - self._lr * self._decay)
        elif self._decay.value != 0:
            gradient = gradient + self._decay * weight
        if self._kind == "sgd":
            return weight - self._lr * gradient
        first, second = (1 - self._beta1) * gradient, (1 - self._beta2) * m.square(gradient)
        if name in self._moments:
            first += self._beta1 * self._moments[name][0]
            second += self._beta2 * self._moments[name][1]
        self._moments[name] = first, second
        rate = self._lr / (1 - m.pow(self._beta1, self._steps))
        size = m.sqrt(second / (1 - m.pow(self._beta2, self._steps)))
        return weight - rate * first / (size + self._eps)


def clipped(gradients: Sequence[Tensor], max_norm: float) -> tuple[list[Tensor], Tensor]:
    """The gradients scaled to a joint norm of at most `max_norm`, and that norm before."""
    norm = m.sqrt(reduce(Tensor.__add__, (m.sum(m.square(gradient)) for gradient in gradients)))
    shrunk = max_norm / (norm + CLIP_MARGIN)
    factor = Tensor(np.where(norm.runs > max_norm, shrunk.runs, 1), m.F32)
    return [gradient * factor for gradient in gradients], norm


@dataclass
class LossScale:
    """Backs off at an overflow, and grows after `interval` steps without one."""

    scale: float
    growth: float
    backoff: float
    interval: int
    good_steps: int = 0

    def update(self, *, overflowed: bool) -> None:
        self.good_steps += 1
        if overflowed or self.good_steps == self.interval:
            self.scale *= self.backoff if overflowed else self.growth
            self.good_steps = 0
