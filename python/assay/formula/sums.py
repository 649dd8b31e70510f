"""The rules for ops that add or multiply many terms."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import torch
from torch import Tensor

from assay.errors import Unmodelled
from assay.formula.call import Call
from assay.formula.inputs import LOOKED_AT
from assay.formula.rounding import Rounding
from assay.formula.run import Run
from assay.formula.tensors import HALVES, empty_like, eps_of, map_tensors, tensors_in, widened

# The number of terms in each element of the result with this position among the results.
Terms = Callable[[Call, Tensor, int], float]

FEWEST_THAT_DRIFT = 64


def _reduced(call: Call, result: Tensor, position: int) -> float:
    return call.floats[0].numel() / max(result.numel(), 1)


def _inner(call: Call, result: Tensor, position: int) -> float:
    return int(call.args[0].shape[-1])


def _window(call: Call, result: Tensor, position: int) -> float:
    named = call.named
    weight = named["weight"]
    is_backward = "grad_output" in named
    if is_backward and position > 0:
        return int(named["grad_output"].numel()) / max(int(named["grad_output"].shape[1]), 1)
    across = (
        weight.shape[0] / named["groups"] if is_backward != named["transposed"] else weight.shape[1]
    )
    return float(across * prod(weight.shape[2:]))


def _resampled(call: Call, result: Tensor, position: int) -> float:
    """Its weights come from rounded coordinates, which err as a sum of their square would."""
    return max(*call.floats[0].shape[2:], *result.shape[2:], 2) ** 2 * 16.0


def _pooled(call: Call, result: Tensor, position: int) -> float:
    return max(_reduced(call, result, position), 4)


def _squared(values: Tensor) -> Tensor:
    return torch.square(values, out=empty_like(values, values.dtype, values.device))


def _repeats(terms: Tensor) -> float:
    """The share of them that equal their neighbours but for rounding, as centred zeros do."""
    count = terms.numel() - 1
    at = torch.arange(0, count, count // LOOKED_AT | 1, device=terms.device)
    own = terms.take(at)
    return float(((own - terms.take(at + 1)).abs_() < 1e-6 * own.abs()).count_nonzero()) / len(at)


@dataclass(frozen=True)
class Sum:
    """An op that is linear in each floating operand."""

    # Without it, the op counts them itself, on operands of ones.
    terms: Terms | None = None
    # It runs on tensor cores.
    is_product: bool = False
    # The part of the error that neighbouring results have in common.
    shared: float = 0.25
    # In a half gradient, its few terms may be added in place, as by atomics.
    adds_in_place: bool = False

    def _operand(self, run: Run, tensor: Tensor) -> Tensor:
        rounding, allowance = run.rounding, run.allowance
        if rounding is None or not tensor.is_floating_point():
            return run.wide(tensor)
        values, grain = run.shadows.read(tensor), run.shadows.grain(tensor)
        if allowance.half and 0 < grain < eps_of(allowance.half):
            if self.is_product:
                return rounding.round_(widened(values, copy=True), allowance.half)
            if run.is_backward:
                return rounding.round_(
                    widened(values, copy=True), tensor.dtype, held_in=allowance.half
                )
        if isinstance(allowance.precision, torch.dtype) and grain == 0:
            return rounding.round_(widened(values, copy=True), tensor.dtype)
        if self.is_product and allowance.precision == "tf32" and tensor.dtype == torch.float32:
            return rounding.in_tf32(values)
        return widened(values)

    def _add_errors(
        self, rounding: Rounding, wide: Call, totals: Any, dtype: torch.dtype, is_backward: bool
    ) -> None:
        def on_floats(change: Callable[[Tensor], Tensor]) -> list[Tensor]:
            return tensors_in(wide.run_on(lambda t: change(t) if t.is_floating_point() else t))

        counts = None if self.terms else on_floats(torch.ones_like)
        pairs = zip(tensors_in(totals), on_floats(_squared), strict=True)
        for position, (total, squares) in enumerate(pairs):
            if not total.is_floating_point():
                continue
            if self.terms:
                # A gradient that is not asked for leaves a gap among the results.
                place = (
                    position
                    if isinstance(totals, Tensor)
                    else [t is total for t in totals].index(True)
                )
                terms: Tensor | float = self.terms(wide, total, place)
            elif counts:
                terms = counts[position].abs()
            if self.adds_in_place and is_backward and dtype in HALVES:
                several = torch.as_tensor(terms > 1, device=total.device)
                rounding.blur_(total, squares.abs().sqrt_().mul_(several * (eps_of(dtype) / 4)))
            is_long = self.terms is _reduced and terms > FEWEST_THAT_DRIFT
            repeats = _repeats(wide.floats[0]) if is_long else 0
            deviation = rounding.sum_deviation_(total, squares, terms, dtype, repeats)
            rounding.blur_(total, deviation, self.shared)

    def __call__(self, run: Run, call: Call) -> Any:
        dtype = call.dtype
        run.has_multiplied_matrices |= self.is_product
        if any(tensor.is_complex() for tensor in call.floats):
            return _complex_sum(run, call)
        wide = call.changed(lambda tensor: self._operand(run, tensor))
        if not call.floats:
            wide = wide.changed(widened)
        totals = wide.run_on(lambda tensor: tensor)
        if run.rounding:
            self._add_errors(run.rounding, wide, totals, dtype, run.is_backward)

        def held(total: Tensor) -> Tensor:
            unrounded = None
            if run.rounding and total.is_floating_point():
                unrounded = run.before_rounding(total, dtype)
                run.rounding.round_(total, dtype)
            result = run.shadows.hold(total, dtype, call.device, eps_of(dtype))
            return run.shadows.note_unrounded(result, unrounded)

        return map_tensors(held, totals)


def _complex_sum(run: Run, call: Call) -> Any:
    """As in the gradient of a broadcast rotation."""
    if call.op.overloadpacket is not torch.ops.aten.sum:
        raise Unmodelled(str(call.op), "its operands are complex")
    with run:
        parts = torch.view_as_real(call.args[0].clone()).unbind(-1)
        sums = [call.op(one, *call.args[1:]) for one in parts]
        return torch.view_as_complex(torch.stack(sums, -1))


REDUCTION = Sum(_reduced)
MATRIX_PRODUCT = Sum(_inner, is_product=True)
CONVOLUTION = Sum(_window, is_product=True)
SCATTERED = Sum(adds_in_place=True)
SCAN = Sum(shared=1)
POOL = Sum(_pooled, adds_in_place=True)
RESAMPLING = Sum(_resampled, adds_in_place=True)


def long_product(run: Run, call: Call) -> Any:
    """Each factor adds a rounding to the relative error."""
    values, dtype = call.run_on(lambda tensor: widened(run.shadows.read(tensor))), call.dtype
    if run.rounding:
        operand = call.args[0]
        is_scan = values.shape == operand.shape and operand.ndim > 0
        factors = operand.shape[call.args[1]] if is_scan else _reduced(call, values, 0)
        run.rounding.blur_(values, values.abs() * run.rounding.eps(dtype) * factors**0.5 / 3, 1)
        run.rounding.round_(values, dtype)
    return run.shadows.hold(values, dtype, call.device, eps_of(dtype))
