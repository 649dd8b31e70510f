"""Measurements on a sample of one output's elements."""

from math import log2

import torch
from torch import Tensor

from assay.formula.estimate import BOUND_IN_SPREADS, FEW, Estimate
from assay.formula.inputs import Inputs

# The standard deviation of one rounding, in eps of a value of average digits.
ROUNDING = 0.21
# As the judge has it: beyond this share of the largest value, a bound says next to nothing.
WIDEST_USEFUL_BOUND = 0.1
# Among this many elements, the tests of bias and precision bite long before the bounds do.
MANY = 256
WIDEST_USEFUL_BOUND_OF_MANY = 0.5
FEWEST_BITS_OF_A_RIGHT_IDEA = 3


def _rms(values: Tensor) -> float:
    largest = float(values.abs().max()) if len(values) else 0.0
    return largest * float((values / largest).square().mean().sqrt()) if largest > 0 else 0.0


class Sample:
    def __init__(self, estimate: Estimate, got: Tensor) -> None:
        self._estimate = estimate
        want, self._spread, self._bound = estimate.margins_at(estimate.positions)
        self._want, self._got = want.double(), got.take(estimate.positions).double()
        eps = 0 if estimate.exact else torch.finfo(estimate.dtype).eps
        self._rounding = ROUNDING * eps * self._want.abs()
        self._known = self._want.isfinite() & self._bound.isfinite()

    def independence(self, inputs: Inputs) -> dict[str, float]:
        """How the noisy runs' errors go together, which says how far their averages may stray."""
        most = float(FEW if inputs.are_alike else max(len(self._want), 1))
        clear = self._known & (self._want.abs() > BOUND_IN_SPREADS * self._spread)
        runs = len(self._estimate.deviations)
        if runs < 2 or self._estimate.exact or not clear.any():
            return {"mean": most, "rms": most}
        unit = self._spread.hypot(self._rounding) * self._want.sign()
        errors = (torch.stack(self._estimate.deviations) / unit)[:, clear]
        together = (errors @ errors.T / errors.shape[1]).fill_diagonal_(0)
        variances = errors.mean(1).square().mean(), together.square().sum() / (runs * (runs - 1))
        mean, rms = (min(max(float(1 / variance), 1), most) for variance in variances)
        return {"mean": mean, "rms": rms}

    def bits(self, *, failed: bool) -> tuple[float | None, float | None]:
        """Delivered and expected, by the RMS of the errors against that of the values."""
        usable = self._known & self._got.isfinite()
        size = _rms(self._want[usable])
        if self._estimate.exact or size == 0:
            return None, None
        errors = self._got - self._want, self._spread.maximum(self._rounding)
        # A result without any error has what its dtype holds.
        least = _rms(self._rounding[usable])
        delivered, expected = (
            round(max(log2(size / max(_rms(error[usable]), least)), 0), 1) for error in errors
        )
        if failed:
            # The wrong elements may be small ones, which the RMS of all would hide.
            units = errors[1].maximum(self._bound / BOUND_IN_SPREADS)
            excess = _rms((errors[0] / units)[usable].nan_to_num(0, 0, 0))
            delivered = min(delivered, round(max(expected - log2(max(excess, 1)), 0), 1))
        # Without a noisy run, all that is known is that a sound kernel may have as few.
        return delivered, expected if self._estimate.deviations else min(expected, delivered)

    def lack_of_evidence(self, inputs: Inputs) -> str:
        """Why passing the bounds would mean nothing. Empty if it does mean something."""
        count = len(self._want)
        # An infinity is an answer. A NaN is one only beside others.
        answered = self._known | (self._bound == 0)
        if 2 * int(answered.count_nonzero()) < count:
            if 2 * int(self._want.isnan().count_nonzero()) >= count:
                return "the formula gives NaN for most of it"
            return "the formula overflows, or comes near a singularity, in most of it"
        if not self._known.any():
            return ""
        largest = float(self._want[self._known].abs().max())
        share = WIDEST_USEFUL_BOUND_OF_MANY if count >= MANY else WIDEST_USEFUL_BOUND
        typical = float(self._bound.nan_to_num(torch.inf, torch.inf).median())
        if typical <= share * largest:
            return ""
        # It cancels to zero, or a few elements do by chance. The inputs then give the scale.
        vanishes = largest <= typical * (1 if self._estimate.dtype == torch.float64 else 1e-6)
        if (vanishes or count < FEW) and typical <= max(WIDEST_USEFUL_BOUND * inputs.size, 1e-6):
            return ""
        return (
            f"the formula's own rounding swamps it: errors of {typical:.2g} are sound, in values "
            f"of up to {largest:.2g}. Write it so that less cancels, or so that it computes in f32"
        )

    def kind_of_error(self, cause: str, wrong_share: float) -> str:
        if cause.endswith("non-finite"):
            return "NaN or infinities"
        usable = self._known & self._got.isfinite()
        want, error = self._want[usable], (self._got - self._want)[usable]
        if _rms(want) == 0 or len(want) < FEW:
            return "wrong values"
        unit = self._spread.hypot(self._rounding)[usable]
        sizes = (error / unit).abs().nan_to_num(0)
        inside = sizes[error.abs() <= self._bound[usable]]
        # Lost precision shows in the elements that pass too.
        if cause.endswith("values") and wrong_share < 0.75 and _rms(inside) < 1.5:
            return "a few wild elements" if wrong_share < 0.05 else "a part of the output is wrong"
        slope = float((error * want).sum() / want.square().sum())
        rest = _rms(error - slope * want)
        if cause.endswith("bias") or rest < _rms(error) / 2:
            if abs(slope) > 2**-FEWEST_BITS_OF_A_RIGHT_IDEA:
                return f"a wrong scale: the values are multiplied by {round(1 + slope, 3) + 0:g}"
            way = "large" if slope > 0 else "small"
            return f"bias: the values are {100 * abs(slope):.3g}% too {way}"
        is_close = _rms(error) < _rms(want) / 2**FEWEST_BITS_OF_A_RIGHT_IDEA
        return "lost precision" if is_close else "wrong values throughout"
