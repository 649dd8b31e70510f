"""The sum over alignments of labels to frames that defines the CTC loss, in log space."""

import numpy as np

from assay_reference.dtypes import Array
from assay_reference.noise import current_noise


def _moved_up(scores: Array, steps: int) -> Array:
    moved = np.full_like(scores, -np.inf)
    moved[..., steps:] = scores[..., :-steps]
    return moved


def _log_add(a: Array, b: Array) -> Array:
    """A kernel rounds the sum before it takes the log, which is an absolute error."""
    noise = current_noise()
    both_count = np.isfinite(a[0]) & np.isfinite(b[0])
    return noise.add(np.logaddexp(a, b), noise.accumulator_eps * both_count)


def _sweep(emissions: Array, symbols: Array) -> tuple[Array, Array]:
    """The score of all ways to reach each state: before its frame's emission, and after it."""
    noise = current_noise()
    # A blank may be left out only between two labels that differ.
    may_skip = np.zeros(symbols.shape, bool)
    may_skip[:, 2:] = symbols[:, 2:] != symbols[:, :-2]
    scores = np.full((noise.runs + 1, *symbols.shape), -np.inf, emissions.dtype)
    scores[..., 0] = 0
    before, after = [], []
    for frame in range(emissions.shape[1]):
        skipping = np.where(may_skip, _moved_up(scores, 2), -np.inf)
        arriving = _log_add(_log_add(scores, _moved_up(scores, 1)), skipping)
        arriving = noise.disturb(arriving, noise.accumulator_eps)
        scores = noise.disturb(arriving + emissions[:, frame], noise.accumulator_eps)
        before.append(arriving)
        after.append(scores)
    return np.stack(before, 1), np.stack(after, 1)


class Alignments:
    """A batch of lattices whose states are the labels, with a blank on both sides of each.

    `symbols` is [batch, states], and `emissions` the runs of their log-probabilities as
    [runs, frames, batch, states], with -inf past each sample's `frames` and `states`.
    """

    def __init__(self, emissions: Array, symbols: Array, frames: Array, states: Array) -> None:
        self._emissions, self._symbols = emissions, symbols
        self._frames, self._states = frames, states
        self._samples = np.arange(len(frames))
        _, self._prefixes = _sweep(emissions, symbols)

    def log_total(self) -> Array:
        """The runs of each sample's log-likelihood. A path ends on the last label or after it."""
        last_frame = self._prefixes[:, self._frames - 1, self._samples]
        on_blank = last_frame[:, self._samples, self._states - 1]
        on_label = _moved_up(last_frame, 1)[:, self._samples, self._states - 1]
        without_frames = np.where(self._states == 1, 0, -np.inf)
        return np.where(self._frames > 0, _log_add(on_blank, on_label), without_frames)

    def log_through(self) -> Array:
        """The score of all paths through each state, shaped like the emissions."""
        _, frame_count, _, state_count = self._emissions.shape
        # Reverses each sample within its own lengths. Padding stays behind them.
        frame = (self._frames - 1 - np.arange(frame_count)[:, None])[..., None] % frame_count
        state = (self._states[:, None] - 1 - np.arange(state_count)) % state_count
        sample = self._samples[:, None]
        suffixes, _ = _sweep(self._emissions[:, frame, sample, state], self._symbols[sample, state])
        noise = current_noise()
        through = self._prefixes + suffixes[:, frame, sample, state]
        return noise.disturb(through, noise.accumulator_eps)
