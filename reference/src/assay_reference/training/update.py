"""What happens between the gradients and the next weights."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from assay_reference import maths as m
from assay_reference.case import Message
from assay_reference.errors import require
from assay_reference.maths import Array, Tensor
from assay_reference.training.record import spread_of

# Keeps a clipped norm just under its limit.
CLIP_MARGIN = 1e-6


class Optimizer:
    """SGD without momentum, Adam with L2 decay, or AdamW."""

    def __init__(self, settings: Message, spread_factor: float) -> None:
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
        self._spread_factor = spread_factor
        # For each weight, how far its elements may have gone the other way. See `_note_doubt`.
        self.doubt: defaultdict[str, Array] = defaultdict(lambda: np.zeros(()))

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
        self._note_doubt(name, gradient, size)
        return weight - rate * first / (size + self._eps)

    def _note_doubt(self, name: str, gradient: Tensor, size: Tensor) -> None:
        """Where all gradients so far are within their bound of zero, a step's sign is open.

        The noisy runs reach only a part of that bound, so they may all agree on the sign.
        """
        bound = self._spread_factor * spread_of(gradient.runs)
        reversal = 2 * self._lr.value * bound / (bound + self._eps.value)
        self.doubt[name] = self.doubt[name] + np.where(size.value < bound, reversal, 0)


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
