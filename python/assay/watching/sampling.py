"""Which calls are judged."""

from collections import Counter
from collections.abc import Hashable
from random import Random
from time import perf_counter
from typing import Any

from torch import Tensor

from assay.formula.call import Call

# In the step in which a signature is new, this many of its calls in one place are all judged.
MOST_AT_FIRST = 64
# Every call is judged until this many have been, with this many elements in all. For a small model
# that is many steps, and a large one is past it in its first.
FREE_CALLS = 2000
FREE_ELEMENTS = 2**25
# After that, repeats get this share of the time that the model takes.
SHARE_FOR_REPEATS = 0.1


def signature_of(value: Any) -> Hashable:
    """A real number is no part of it, since a rate or a bias correction changes in every step."""
    if isinstance(value, Tensor):
        return value.shape, value.stride(), value.dtype, value.device
    if isinstance(value, list | tuple):
        return tuple(map(signature_of, value))
    return value if isinstance(value, int | str) else type(value).__name__


class Sampler:
    def __init__(self) -> None:
        self._first_step: dict[Hashable, int] = {}
        self._counts: Counter[Hashable] = Counter()
        # Why a signature's last examination judged nothing.
        self.lacks: dict[Hashable, str] = {}
        self._start, self._random = perf_counter(), Random(0)
        self._spent = self._spent_on_repeats = 0.0
        self._costs: dict[Hashable, float] = {}
        self._cost_of_all = 0.0
        self._calls = self._elements = 0

    @staticmethod
    def key_of(call: Call, place: Hashable) -> Hashable:
        return call.op, place, signature_of(call.args), signature_of(tuple(call.kwargs.items()))

    def _is_new(self, key: Hashable, step: int) -> bool:
        return self._first_step.setdefault(key, step) == step and self._counts[key] <= MOST_AT_FIRST

    @property
    def _is_free(self) -> bool:
        return self._calls <= FREE_CALLS and self._elements <= FREE_ELEMENTS

    def wants(self, key: Hashable, step: int, tensors: list[Tensor]) -> bool:
        self._counts[key] += 1
        self._calls += 1
        self._elements += sum(map(Tensor.numel, tensors)) if self._is_free else 0
        cost = self._costs.get(key, 0.0)
        self._cost_of_all += cost
        if self._is_new(key, step) or self._is_free:
            return True
        allowed = SHARE_FOR_REPEATS * (perf_counter() - self._start - self._spent)
        # Each has the same chance, so that the time does not all go to a step's first ops.
        is_drawn = self._random.random() * self._cost_of_all < 2 * allowed
        return is_drawn and self._spent_on_repeats + cost < allowed

    def charge(self, key: Hashable, step: int, seconds: float) -> None:
        if not self._is_new(key, step) and not self._is_free:
            self._spent_on_repeats += seconds
        self._spent += seconds
        self._costs[key] = seconds
