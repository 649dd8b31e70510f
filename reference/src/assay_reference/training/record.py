"""Turns what a noisy training run went through into wanted values and bounds."""

import numpy as np

from assay_reference import bounds
from assay_reference.case import Message
from assay_reference.dtypes import F32, Array


def fold(runs: Array, width: int) -> Array:
    """Sums the elements whose row-major positions are equal modulo `width`, in each run.

    Every element still counts, and a large tensor takes no more room than a small one.
    """
    flat = runs.reshape(len(runs), -1)
    if flat.shape[1] <= width:
        return flat
    rest = flat.shape[1] % width
    folded = flat[:, : flat.shape[1] - rest].reshape(len(runs), -1, width).sum(1)
    folded[:, :rest] += flat[:, flat.shape[1] - rest :]
    return np.asarray(folded)


def _spread(runs: Array) -> Array:
    """The RMS deviation of the noisy runs from the clean one."""
    return np.asarray(np.sqrt(np.square(runs[1:] - runs[0]).sum(0) / max(len(runs) - 1, 1)))


class Record:
    """The outputs of a run, in the order in which they are judged."""

    def __init__(self, spread_factor: float) -> None:
        self.outputs: list[Message] = []
        self._spread_factor = spread_factor

    def add(self, step: int, name: str, runs: Array, floor: float = 0) -> None:
        want, spread = np.asarray(runs[0]), _spread(runs)
        # A few runs may agree on one element by chance, but not on half of a tensor.
        spread = np.maximum(spread, np.median(spread))
        bound = self._spread_factor * (spread + F32.eps * np.abs(want) + F32.smallest_normal)
        self._append(step, name, want, bound=bounds.encode(np.asarray(bound + floor), F32))

    def add_length(self, step: int, name: str, runs: Array) -> None:
        """The Euclidean norm.

        Noise flips the sign of Adam's step for a gradient near zero, which leaves the norm as it
        is. Real rounding can make that gradient exactly zero, so the uncertain part may be absent.
        """
        lengths = np.linalg.norm(runs.reshape(len(runs), -1), axis=1)
        certain = np.sqrt(max(lengths[0] ** 2 - np.square(_spread(runs)).sum(), 0))
        self.add(step, name, lengths, floor=lengths[0] - certain)

    def add_exact(self, step: int, name: str, value: float) -> None:
        self._append(step, name, np.array(value))

    def _append(self, step: int, name: str, want: Array, **more: Message) -> None:
        described = {"name": f"step {step}: {name}", "dtype": F32.name, "shape": [*want.shape]}
        self.outputs.append({**described, "want": bounds.encode(want, F32), **more})
