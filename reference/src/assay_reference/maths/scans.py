"""Running sums and products along the last dim, and where their order of evaluation matters.

Second derivatives of products divide by the factors, so beside a zero they are not judged.
"""

import numpy as np

from assay_reference.dtypes import I64, Array, DType
from assay_reference.maths.drift import WORST_RATE, relative_drift, with_drift
from assay_reference.maths.gradients import undefined_gradient, with_gradient
from assay_reference.maths.lanes import shifted
from assay_reference.maths.movement import where
from assay_reference.maths.spread import widen
from assay_reference.noise import accumulator_type, current_noise
from assay_reference.tensor import Tensor, unchanged

# Equal terms round the same way at every step. From this many, that outgrows a random walk.
DRIFT_TERMS = 400


def _flipped(lanes: Tensor) -> Tensor:
    return lanes[..., ::-1]


def _accumulation_spread(partial_sums: Array) -> Array:
    terms = np.arange(1, partial_sums.shape[-1] + 1)
    squares = np.square(partial_sums).cumsum(-1) * np.maximum(terms / DRIFT_TERMS, 1)
    return np.asarray(current_noise().accumulator_eps * np.sqrt(squares))


def running_sum(lanes: Tensor) -> Tensor:
    runs = lanes.runs.cumsum(-1)
    if not lanes.dtype.is_float:
        return Tensor(runs, I64)
    sums = Tensor(runs, lanes.dtype, [(lanes, lambda g, _: _flipped(running_sum(_flipped(g))))])
    current_noise().note_sum_of(lanes.shape[-1])
    return widen(sums, _accumulation_spread(sums.value))


def running_sum_depends_on_order(lanes: Tensor) -> Array:
    """Where terms of one sign overflow the accumulator, and others may bring the sum back."""
    largest = accumulator_type(lanes.dtype).largest * (1 - lanes.dtype.eps)
    values = lanes.value
    open_ended = np.zeros(lanes.shape, bool)
    for terms in (values, -values):
        overflows = np.where(np.isfinite(terms), terms.clip(min=0), 0).cumsum(-1) > largest
        open_ended |= overflows & np.logical_or.accumulate(terms < 0, -1)
    return open_ended & ~np.logical_or.accumulate(np.isnan(values), -1)


def _log2_sizes(values: Array) -> Array:
    """Zeros, infinities and NaN count as factors of 1."""
    logs = np.log2(np.abs(values)).astype(np.float64)
    return np.where(np.isfinite(logs), logs, 0)


def _split_running_products(runs: Array) -> tuple[Array, Array]:
    """Mantissas near 1 and powers of two, so that no product leaves the working range."""
    exponents = np.rint(_log2_sizes(runs[0]).cumsum(-1)).astype(np.int64)
    return np.ldexp(runs, shifted(exponents, 0) - exponents).cumprod(-1), exponents


def _products_of_the_others(lanes: Tensor) -> Tensor:
    before, before_exponents = _split_running_products(shifted(lanes.runs, 1))
    after, after_exponents = _split_running_products(shifted(lanes.runs[..., ::-1], 1))
    runs = np.ldexp(before * after[..., ::-1], before_exponents + after_exponents[..., ::-1])
    products = Tensor(current_noise().disturb(runs), lanes.dtype)
    return with_drift(products, lanes.shape[-1], WORST_RATE)


def product(lanes: Tensor) -> Tensor:
    """One element for each lane. Integers give i64, and wrap."""
    if not lanes.dtype.is_float:
        return Tensor(lanes.runs.prod(-1, keepdims=True), I64)
    mantissas, exponents = _split_running_products(np.insert(lanes.runs, 0, 1, axis=-1))
    runs = np.ldexp(mantissas[..., -1:], exponents[..., -1:])

    def gradient(g: Tensor, _: Tensor) -> Tensor:
        slope = _products_of_the_others(lanes)
        if lanes.tracked:
            slope = with_gradient(slope, (product(lanes) / lanes, unchanged))
        overflows = np.abs(slope.value) > accumulator_type(lanes.dtype).largest / 2
        return where(overflows | product_depends_on_order(lanes), np.nan, g * slope)

    return with_drift(Tensor(runs, lanes.dtype, [(lanes, gradient)]), lanes.shape[-1], WORST_RATE)


def product_depends_on_order(lanes: Tensor) -> Array:
    """Where the small factors underflow together, and the large ones magnify what is lost."""
    accumulator = accumulator_type(lanes.dtype)
    logs = _log2_sizes(lanes.value)
    underflows = logs.clip(max=0).sum(-1, keepdims=True) < np.log2(accumulator.smallest_normal)
    magnified = logs.clip(min=0).sum(-1, keepdims=True) > accumulator.fraction_bits
    magnified |= np.isinf(lanes.value).any(-1, keepdims=True)
    decided = (np.isnan(lanes.value) | (lanes.value == 0)).any(-1, keepdims=True)
    return np.asarray(underflows & magnified & ~decided)


def _discounted_suffix_sums(terms: Array, factors: Array) -> Array:
    """s[i] = terms[i] + factors[i + 1] s[i + 1], by doubling the reach of each sum."""
    sums, reach = terms.copy(), 1
    links = np.roll(factors, -1, -1)
    while reach < sums.shape[-1]:
        sums[..., :-reach] += links[..., :-reach] * sums[..., reach:]
        links[..., :-reach] = links[..., :-reach] * links[..., reach:]
        reach *= 2
    return sums


def _running_product_gradient(lanes: Tensor, g: Tensor) -> Tensor:
    terms, factors = np.broadcast_arrays(g.runs, lanes.runs)
    before = shifted(factors, 1).cumprod(-1)
    gradient = Tensor(before * _discounted_suffix_sums(terms, factors), lanes.dtype)
    # Neighbouring terms share nearly all their factors' noise, but each is rounded on its own.
    sizes = np.abs(before[0]) * _discounted_suffix_sums(np.abs(g.value), np.abs(lanes.value))
    drift = relative_drift(2 * lanes.shape[-1], WORST_RATE)
    gradient = widen(gradient, (current_noise().eps + drift) * sizes)
    if not lanes.tracked:
        return gradient
    by_division = _flipped(running_sum(_flipped(g * running_product(lanes)))) / lanes
    return with_gradient(gradient, (by_division, unchanged))


def _some_stretch_overflows(lanes: Tensor, accumulator: DType) -> Array:
    logs = np.insert(_log2_sizes(lanes.value), 0, 0, axis=-1).cumsum(-1)
    rise = (logs - np.minimum.accumulate(logs, -1)).max(-1, keepdims=True)
    return np.asarray(rise > accumulator.max_exponent + 1)


def running_product(lanes: Tensor) -> Tensor:
    if not lanes.dtype.is_float:
        return Tensor(lanes.runs.cumprod(-1), I64)
    # The gradient is made of products of consecutive factors, also of those behind a zero.
    held = undefined_gradient(lanes, _some_stretch_overflows(lanes, accumulator_type(lanes.dtype)))
    runs = lanes.runs.cumprod(-1)
    products = Tensor(runs, lanes.dtype, [(held, lambda g, _: _running_product_gradient(lanes, g))])
    return with_drift(products, np.arange(lanes.shape[-1]), WORST_RATE)


def running_product_depends_on_range(products: Tensor) -> Array:
    """Where an earlier product has left the accumulator's normal range, which a kernel may keep."""
    accumulator = accumulator_type(products.dtype)
    size = np.abs(products.value)
    too_small = (size > 0) & (size < accumulator.smallest_normal)
    too_large = np.isfinite(size) & (size > accumulator.largest * (1 - 16 * accumulator.eps))
    return shifted(np.logical_or.accumulate(too_small | too_large, -1), False)
