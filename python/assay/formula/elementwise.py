"""The rules for ops that compute, move or compare element by element."""

from collections.abc import Callable
from math import hypot, sqrt
from typing import Any

import torch
from torch import Tensor

from assay.formula.call import Call
from assay.formula.rounding import SHARED_ERROR, Rounding
from assay.formula.run import MAGNIFICATION, Run
from assay.formula.shadows import LastStep, finest
from assay.formula.tensors import (
    block_size,
    blocks,
    empty_like,
    eps_of,
    is_inexact,
    map_tensors,
    part,
    tensors_in,
    widened,
)

# Far below any rounding, so it parts only values that are equal.
TIE_BREAK = 2.0**-45
# They divide a gradient evenly among tied winners, where a kernel may choose.
SHARING_GRADIENTS = frozenset(
    ["AmaxBackward0", "AminBackward0", "MaxBackward1", "MinBackward1", "MedianBackward0"]
)


def _in_blocks(call: Call, run: Run, compute: Callable[[Callable[[Tensor], Tensor]], Any]) -> Any:
    """`compute` is given what reads its operands. Blocks stay in the cache, and spare memory."""
    values = {id(tensor): run.shadows.read(tensor) for tensor in call.tensors}
    spread = torch.broadcast_tensors(*values.values())
    shape, device = spread[0].shape, max(values.values(), key=Tensor.numel).device
    if shape.numel() <= block_size(device):
        return compute(lambda tensor: values[id(tensor)])
    result = None
    for index in blocks(shape, block_size(device)):
        block = compute(lambda tensor: part(values[id(tensor)], index, len(shape)))  # noqa: B023
        if result is None:
            like = next((t for t in values.values() if t.shape == shape), spread[0])
            result = empty_like(like, block.dtype, device)
        result[index] = block
    return result


def _wide_if_floating(values: Tensor) -> Tensor:
    return widened(values) if is_inexact(values.dtype) else values


def _grain_of(run: Run, call: Call) -> float:
    return finest(*map(run.shadows.grain, call.floats))


def _narrowed_scalars(run: Run, call: Call) -> Call:
    """A kernel may hold a number that it adds or compares with in the tensor's dtype."""
    if run.rounding is None or not run.rounding.takes_other_way:
        return call

    def narrowed(value: Any) -> Any:
        if type(value) not in (int, float):
            return value
        return torch.tensor(value, dtype=torch.float64, device="cpu").to(call.dtype).item()

    return Call(call.op, (*map(narrowed, call.args[:2]), *call.args[2:]), call.kwargs)


def _last_step(
    run: Run, call: Call, error: float, cancelling: Callable[..., Tensor] | None
) -> LastStep:
    relative = hypot(error, SHARED_ERROR) / sqrt(3)
    if cancelling is None:
        return LastStep(relative)

    def absolute(read: Callable[[Tensor], Tensor]) -> Tensor:
        return cancelling(*map(read, call.floats)).abs_().float().nan_to_num_(0, 0)

    return LastStep(relative, _in_blocks(call, run, absolute))


def arithmetic(
    run: Run,
    call: Call,
    *,
    error: float,
    magnifies: bool,
    adds: bool = False,
    held_in: torch.dtype | None = None,
    cancelling: Callable[..., Tensor] | None = None,
) -> Any:
    """`cancelling` is given the operands, and gives the error in eps of terms that cancel."""
    dtype, rounding, shadows = call.dtype, run.rounding, run.shadows
    if all(map(shadows.is_constant, call.floats)):
        # Such as positions, which may be cut to indices later.
        values = call.run_on(lambda tensor: widened(shadows.read(tensor)))
        if not values.is_complex() and torch.equal(values.to(dtype).double(), values):
            return shadows.adopt(values.to(call.device, dtype))
    round_block = rounding.rounder(dtype, error, held_in) if rounding else None
    declared = isinstance(run.allowance.precision, torch.dtype)
    narrowed = _narrowed_scalars(run, call) if adds else call

    unrounded: Tensor | None = None

    def operand(tensor: Tensor, block: Tensor) -> Tensor:
        if rounding is None:
            return widened(block)
        if declared and shadows.grain(tensor) == 0:
            block = rounding.round_(
                widened(block, copy=True), tensor.dtype if block.is_floating_point() else dtype
            )
        elif rounding.takes_other_way and tensor.dtype != dtype and not tensor.is_complex():
            # Promotion narrows integers and 0-d tensors.
            block = block.to(dtype) if tensor.ndim == 0 or not block.is_floating_point() else block
        block = widened(block)
        return rounding.disturbed(block, dtype) if magnifies else block

    def compute(read: Callable[[Tensor], Tensor]) -> Tensor:
        nonlocal unrounded
        wide = narrowed.changed(lambda tensor: operand(tensor, read(tensor)))
        block: Tensor = wide.run_on(lambda tensor: tensor)
        if rounding and cancelling:
            rounding.blur_(block, cancelling(*wide.args).mul_(rounding.eps(dtype)))
        if round_block:
            unrounded = run.before_rounding(block, dtype)
            round_block(block)
        return block

    grain = max(eps_of(dtype), eps_of(held_in or dtype))
    result = shadows.hold(_in_blocks(call, run, compute), dtype, call.device, grain)
    if rounding is None and dtype in (torch.float32, torch.float64):
        shadows.note_last_step(result, _last_step(run, call, error, cancelling))
    is_whole = unrounded is not None and unrounded.shape == result.shape
    return shadows.note_unrounded(result, unrounded if is_whole else None)


def _held(run: Run, call: Call, results: Any, grain: float) -> Any:
    dtype, device = call.dtype, call.device

    def hold(values: Tensor) -> Tensor:
        if grain == 0 and values.is_floating_point():
            # This rounds only the numbers that the op filled in.
            values = values.to(dtype)
        return run.shadows.hold(values, dtype, device, grain)

    return map_tensors(hold, results)


def move(run: Run, call: Call) -> Any:
    """For ops whose every result is one of their operands' elements."""
    if torch.Tag.pointwise in call.op.tags:
        results = _in_blocks(
            call, run, lambda read: call.run_on(lambda t: _wide_if_floating(read(t)))
        )
    else:
        results = call.run_on(run.wide)
    return _held(run, call, results, _grain_of(run, call))


def scatter(run: Run, call: Call, *, add: Callable[[Call], Any]) -> Any:
    """Of several values for one place, a kernel may keep any. Their mean stands for that."""
    target, source = call.args[0], call.floats[-1]
    if run.rounding is None or not run.rounding.takes_other_way or source is target:
        return move(run, call)
    wide = call.changed(run.wide)
    results, zeros = wide.run(), torch.zeros_like(wide.args[0])

    def summed(values: Tensor) -> Any:
        args = tuple(values if arg is wide.floats[-1] else arg for arg in wide.args[1:])
        return add(Call(call.op, (zeros, *args), {}))

    counts = summed(torch.ones_like(wide.floats[-1]))
    results = results.where(counts <= 1, summed(wide.floats[-1]) / counts)
    return _held(run, call, results, _grain_of(run, call))


def kink(run: Run, call: Call) -> Any:
    """As `move`, but an element just short of the kink gets some spread too."""
    clean = {id(tensor): run.clean_values(call.op, tensor) for tensor in call.floats}
    if all(values is None for values in clean.values()):
        return move(run, call)

    def clean_or_own(tensor: Tensor) -> Tensor:
        values = clean.get(id(tensor))
        return run.wide(tensor) if values is None else values

    start = call.run_on(clean_or_own)
    far = call.run_on(lambda tensor: run.magnified(tensor, clean.get(id(tensor))))
    results = far.where(~start.isfinite(), start.lerp(far, 1 / MAGNIFICATION))
    return _held(run, call, results, _grain_of(run, call))


def step(run: Run, call: Call, *, rounds: bool = False) -> Any:
    """For ops that jump: comparisons, `floor`, `remainder`."""
    clean = {id(tensor): run.clean_values(call.op, tensor) for tensor in call.floats}
    narrowed = _narrowed_scalars(run, call) if torch.Tag.pointwise in call.op.tags else call
    results = narrowed.run_on(lambda tensor: run.magnified(tensor, clean.get(id(tensor))))
    if not rounds:
        return _held(run, call, results, _grain_of(run, call))
    results = widened(results)
    if run.rounding:
        run.rounding.round_(results, call.dtype)
    return _held(run, call, results, eps_of(call.dtype))


def _one_of_each(rounding: Rounding, winners: Tensor, extremes: Tensor) -> bool:
    """Leaves one winner for each of the extremes. Returns whether there were more."""
    places = winners.nonzero(as_tuple=True)
    if len(places[0]) <= extremes.numel():
        return False
    numbers = torch.arange(extremes.numel(), device=winners.device)
    groups = numbers.view(extremes.shape).expand(winners.shape)[places]
    lots = torch.zeros_like(groups, dtype=torch.float64)
    rounding.blur_(lots, lots + 1)
    best = lots.new_empty(len(numbers)).scatter_reduce_(0, groups, lots, "amax", include_self=False)
    winners[places] = lots == best[groups]
    return True


def equality(run: Run, call: Call) -> Any:
    """Not magnified, or a maximum would no longer equal the element that it came from."""
    narrowed = _narrowed_scalars(run, call) if call.floats else call
    results = narrowed.run_on(run.wide)
    if run.rounding and run.rounding.takes_other_way and len(call.floats) == 2 and results.ndim:
        node = torch._C._current_autograd_node()
        if node is not None and node.name() in SHARING_GRADIENTS:
            extremes = min(call.floats, key=Tensor.numel)
            run.has_ties |= _one_of_each(run.rounding, results, extremes)
    return _held(run, call, results, 0)


def ranking(run: Run, call: Call) -> Any:
    """For ops that give the indices of the largest or the like. Among ties, any is right."""
    operand = call.args[0]
    values = run.magnified(operand, run.clean_values(call.op, operand))
    results = call.run_on(run.wide)
    if run.rounding:
        if not call.named.get("stable"):
            values = values.clone()
            run.rounding.blur_(values, values.abs() * TIE_BREAK + torch.finfo(values.dtype).tiny)
        ranked = call.run_on(lambda tensor: values if tensor is operand else run.wide(tensor))
        run.has_ties |= not torch.equal(tensors_in(ranked)[-1], tensors_in(results)[-1])
        results = ranked if isinstance(results, Tensor) else (results[0], ranked[1])
    return _held(run, call, results, _grain_of(run, call))
