"""Rounding-sized noise, and the working precision of the evaluation in progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from math import prod

import numpy as np

from assay_reference.dtypes import F32, F64, Array, DType, Shape

# Prime, so that a tensor longer than the pool does not meet the same numbers in every run.
POOL_SIZE = 2**19 - 1
# Equal values have equal rounding errors, which a long sum does not average away. So the elements
# of a large tensor also share one draw, of about the size of a real rounding error.
SHARED_PART = 0.25
FEWEST_SHARING = 16
# From this many elements, the arithmetic costs more than a loop over the runs.
FEWEST_RUN_BY_RUN = 2**13
# A few arrays of so many elements stay in a core's cache.
LONGEST_PIECE = 2**14

# From this many terms, a sound sum of equal ones can drift by more than twice its noise.
FEWEST_DRIFTING_TERMS = 256
LARGEST_DRIFT = 4
STALLED_SUM_IN_DEVIATIONS = 4
# Past so many smallest normals, a subnormal step adds under 1% to the noise of a rounding.
SMALL_IN_NORMALS = 16

# Sums a multiplicative function, such as the square, of the clean run's terms.
TermSum = Callable[[Callable[[Array], Array]], Array]


@cache
def _normal_pool() -> Array:
    # NumPy freezes the legacy generator's stream, so stored answers outlive an upgrade.
    return np.random.RandomState(0).standard_normal(POOL_SIZE)


@cache
def _factor_pool(eps: float, wide: bool) -> Array:
    return 1 + eps * _normal_pool().astype(working_type(wide))


def _stretch(pool: Array, start: int, count: int) -> Iterator[tuple[slice, Array]]:
    """`count` numbers that go round the pool, in pieces: where each belongs, and a view of it."""
    done = 0
    while done < count:
        piece = pool[(start + done) % POOL_SIZE :][: min(count - done, LONGEST_PIECE)]
        yield slice(done, done + len(piece)), piece
        done += len(piece)


@cache
def working_type(wide: bool) -> type[np.floating]:
    if not wide:
        return np.float64
    if np.finfo(np.longdouble).nmant <= F64.fraction_bits:
        raise RuntimeError("cannot judge f64: this platform's long double is no wider than double")
    return np.longdouble


def rounding_noise(dtype: DType) -> float:
    """The relative noise that stands for one rounding to this type."""
    return dtype.eps / 2 if dtype.is_half else dtype.eps


_steps: ContextVar[DType | None] = ContextVar("steps", default=None)


@contextmanager
def steps_in(dtype: DType | None) -> Iterator[None]:
    """Models an unsound kernel, which holds every intermediate, scalar and sum in this dtype."""
    token = _steps.set(dtype)
    try:
        yield
    finally:
        _steps.reset(token)


def step_type() -> DType | None:
    return _steps.get()


def accumulator_type(dtype: DType) -> DType:
    return step_type() or (F32 if dtype.is_half else dtype)


class Noise:
    """Disturbs arrays whose leading axis is the clean run followed by `runs` noisy ones."""

    def __init__(
        self, dtype: DType, *, runs: int = 0, seed: int = 0, wide: bool = False, tf32: bool = False
    ) -> None:
        self.runs = runs
        # Whether a matrix product in f32 may round its operands to TF32.
        self.tf32 = tf32
        # By what factor the errors of a sound kernel may all exceed this noise.
        self.drift = 1.0
        self.eps = rounding_noise(dtype)
        # Sums and double scalars are held in f32 even when the tensors are halves.
        self.accumulator_eps = accumulator_type(dtype).eps
        self._accumulator_largest = accumulator_type(dtype).largest
        self._wide = wide or dtype is F64
        self.working_type = working_type(self._wide)
        self._state = seed
        self._steps = step_type()
        # A stepwise kernel may still hold its partial sums in a wider dtype.
        self.sum_eps = self.accumulator_eps

    def _start(self, count: int) -> int:
        """Where in a pool the next `count` draws begin. Only more than a pool's worth wrap."""
        # Knuth's 64-bit linear congruential generator picks the offset.
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % 2**64
        offset = self._state >> 32
        return offset % (POOL_SIZE - count) if count < POOL_SIZE else -offset % POOL_SIZE

    def _draw(self, pool: Array, shape: Shape) -> Array:
        """One number for each run and element."""
        count = (self.runs + 1) * prod(shape)
        start = self._start(count)
        if count < POOL_SIZE:
            draws = pool[start : start + count]
        else:
            draws = np.concatenate([piece for _, piece in _stretch(pool, start, count)])
        return draws.reshape((self.runs + 1, *shape))

    def disturb(self, values: Array, eps: float | None = None, *, fresh: bool = False) -> Array:
        """Multiplies the noisy runs by 1 + eps N(0,1). `fresh` values may be overwritten."""
        if self.runs == 0:
            return values
        result = self._scale(values, eps or self.eps, fresh=fresh)
        return self._keep_to_range(result, self._steps) if self._steps else result

    def _keep_to_range(self, runs: Array, dtype: DType) -> Array:
        size = np.abs(runs[0])
        is_small = (size > 0) & (size < SMALL_IN_NORMALS * dtype.smallest_normal)
        if is_small.any():
            step = np.fmin(size[is_small], dtype.subnormal_step)
            runs[:, is_small] = self.add(runs[:, is_small], step, fresh=True)
        if (is_large := size > dtype.largest).any():
            runs[1:, is_large & np.isfinite(size)] = np.nan
        return runs

    def _scale(self, values: Array, eps: float, *, fresh: bool) -> Array:
        shape = values.shape[1:]
        size = prod(shape)
        if size >= FEWEST_RUN_BY_RUN:
            return self._disturb_run_by_run(values, eps, fresh=fresh)
        result: Array = values * self._draw(_factor_pool(eps, self._wide), shape)
        if size >= FEWEST_SHARING:
            result *= self._draw(_factor_pool(eps * SHARED_PART, self._wide), (1,) * len(shape))
        result[0] = values[0]
        return result

    def _rows(self, values: Array, *, fresh: bool) -> tuple[Array, Array]:
        """Each run as a row, and rows to write the result to, which have the clean run."""
        rows = values.reshape(len(values), -1)
        if fresh and len(rows) > self.runs and rows.dtype == self.working_type:
            return rows, rows
        rows = np.broadcast_to(rows, (self.runs + 1, rows.shape[1]))
        result = np.empty(rows.shape, np.result_type(rows, self.working_type))
        result[0] = rows[0]
        return rows, result

    def _disturb_run_by_run(self, values: Array, eps: float, *, fresh: bool) -> Array:
        """The same numbers, without copying the pool or multiplying the clean run."""
        pool, size = _factor_pool(eps, self._wide), values[0].size
        start = self._start((self.runs + 1) * size)
        shared = self._draw(_factor_pool(eps * SHARED_PART, self._wide), ())
        rows, result = self._rows(values, fresh=fresh)
        for run in range(1, self.runs + 1):
            for part, factors in _stretch(pool, start + run * size, size):
                disturbed = np.multiply(rows[run, part], factors, out=result[run, part])
                disturbed *= shared[run]
        return result.reshape(-1, *values.shape[1:])

    def _add_run_by_run(self, values: Array, deviation: Array, *, fresh: bool) -> Array:
        size = values[0].size
        start = self._start((self.runs + 1) * size)
        shared = SHARED_PART * self._draw(_normal_pool(), ())
        rows, result = self._rows(values, fresh=fresh)
        deviations = np.broadcast_to(deviation, values.shape[1:]).reshape(-1)
        for run in range(1, self.runs + 1):
            for part, normals in _stretch(_normal_pool(), start + run * size, size):
                added = deviations[part] * (normals + shared[run])
                np.add(rows[run, part], added, out=result[run, part])
        return result.reshape(-1, *values.shape[1:])

    def add(self, values: Array, deviation: Array, *, fresh: bool = False) -> Array:
        """Adds deviation N(0,1) to the noisy runs."""
        if self.runs == 0:
            return values
        shape = values.shape[1:]
        if prod(shape) >= FEWEST_RUN_BY_RUN and np.broadcast(deviation, values[0]).shape == shape:
            return self._add_run_by_run(values, deviation, fresh=fresh)
        normals = self._draw(_normal_pool(), shape)
        if prod(shape) >= FEWEST_SHARING:
            normals = normals + SHARED_PART * self._draw(_normal_pool(), (1,) * len(shape))
        result: Array = values + deviation * normals
        result[0] = values[0]
        return result

    def note_sum_of(self, terms: int | Array) -> None:
        """The errors of a long sum may all go one way."""
        longest = np.sqrt(np.max(terms, initial=0) / FEWEST_DRIFTING_TERMS)
        self.drift = max(self.drift, min(float(longest), LARGEST_DRIFT))

    def disturb_sum(
        self, total: Array, terms: int | Array, sum_of: TermSum, peak: Array | None = None
    ) -> Array:
        """Adds the error of accumulating `terms` terms, and may overwrite `total`.

        A typical partial sum has the size of the total, or of a random walk where terms cancel.
        Long runs of one sign that cancel later go further: as far as `peak`, if that is known.
        """
        squares = sum_of(np.square)
        walk = np.sqrt(squares)
        root = np.sqrt(terms)
        self.note_sum_of(terms)
        partial_sum = np.sqrt(np.square(total[0]) + squares / 4)
        if peak is not None:
            partial_sum = np.fmax(partial_sum, peak - 2 * walk)
        deviation = self.sum_eps * root * partial_sum
        if self._steps:
            # Such a sum stalls, so its errors all go one way, but no term loses more than itself.
            stalled = np.fmin(deviation * root, sum_of(np.abs))
            deviation = np.fmax(deviation, stalled / STALLED_SUM_IN_DEVIATIONS)
        runs = self.disturb(self.add(total, deviation, fresh=True), fresh=True)
        if (root * walk > self._accumulator_largest).any():
            runs[1:] = np.where(self._order_decides(total[0], sum_of), np.nan, runs[1:])
        return runs

    def _order_decides(self, total: Array, sum_of: TermSum) -> Array:
        """Where terms cancel beyond the accumulator's range: only some orders overflow."""
        magnitudes = sum_of(np.abs)
        both_signs = np.abs(sum_of(np.sign)) < sum_of(lambda terms: np.abs(np.sign(terms)))
        smaller_side = (magnitudes - np.abs(total)) / 2
        larger_side = magnitudes - smaller_side
        largest = self._accumulator_largest
        # The subtraction loses a side that is far smaller than the other, but may still overflow.
        lost = magnitudes * 16 * np.finfo(self.working_type).eps
        certain = (np.abs(total) > largest) & (smaller_side + lost < largest)
        return np.asarray((larger_side > largest) & both_signs & ~certain)

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            _current.reset(token)


_SILENT = Noise(F32)
_current: ContextVar[Noise] = ContextVar("noise")


def current_noise() -> Noise:
    return _current.get(_SILENT)
