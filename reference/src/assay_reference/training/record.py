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


def spread_of(runs: Array) -> Array:
    """The RMS deviation of the noisy runs from the clean one."""
    return np.asarray(np.sqrt(np.square(runs[1:] - runs[0]).sum(0) / max(len(runs) - 1, 1)))


def slope_of(gradient: Array) -> Array:
    """The way down in each run, with a root mean square of 1."""
    size = np.sqrt(np.square(gradient).mean(tuple(range(1, gradient.ndim)), keepdims=True))
    return np.asarray(-gradient / np.where(size > 0, size, 1))


class Record:
    """The outputs of a run, in the order in which they are judged."""

    def __init__(self, spread_factor: float) -> None:
        self.outputs: list[Message] = []
        self._spread_factor = spread_factor

    def add(self, step: int, name: str, runs: Array, floor: Array | float = 0) -> None:
        want, spread = np.asarray(runs[0]), spread_of(runs)
        # A few runs may agree on one element by chance, but not on half of a tensor.
        spread = np.maximum(spread, np.median(spread))
        bound = self._spread_factor * (spread + F32.eps * np.abs(want) + F32.smallest_normal)
        self._append(step, name, want, bound=bounds.encode(np.asarray(bound + floor), F32))

    def add_change(
        self, step: int, name: str, runs: Array, doubt: Array, folds: int, slope: Array | None
    ) -> None:
        """A weight's change, folded. Each element may be off by its `doubt` as well.

        With a `slope`, each element is weighted by it. The terms of a fold then have one sign
        instead of cancelling, and those whose step is in doubt count least.
        """
        weights = np.ones((1, *runs.shape[1:])) if slope is None else slope
        folded_doubt = np.sqrt(fold(np.square(doubt * weights[:1]), folds)[0])
        what = "change" if slope is None else "descent"
        self.add(step, f"{what} of {name}", fold(runs * weights, folds), folded_doubt)

    def add_distance(self, step: int, name: str, runs: Array, doubt: Array) -> None:
        """The length of a weight's change."""
        # Noise flips the sign of Adam's step for a gradient near zero, which keeps the length.
        # Real rounding can make that gradient exactly zero, so the unsteady part may be absent.
        size = np.abs(runs[0])
        one_reversal = np.max(size**2 - np.maximum(size - doubt, 0) ** 2)
        unsteady = np.square(spread_of(runs)).sum() + one_reversal
        lengths = np.linalg.norm(runs.reshape(len(runs), -1), axis=1)
        steady_length = np.sqrt(max(lengths[0] ** 2 - unsteady, 0))
        self.add(step, f"distance moved by {name}", lengths, lengths[0] - steady_length)

    def add_exact(self, step: int, name: str, value: float) -> None:
        self._append(step, name, np.array(value))

    def _append(self, step: int, name: str, want: Array, **more: Message) -> None:
        described = {"name": f"step {step}: {name}", "dtype": F32.name, "shape": [*want.shape]}
        self.outputs.append({**described, "want": bounds.encode(want, F32), **more})
