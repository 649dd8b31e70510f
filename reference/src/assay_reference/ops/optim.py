"""Optimizer steps, and gradient clipping."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.catalogue.parameters import Counted, Leaf, Updated
from assay_reference.catalogue.traits import EXTREME, LONG, OPTIMIZER, SCALAR, fuses
from assay_reference.declare import ACCUMULATED, Output, Result, op
from assay_reference.maths import Tensor, require

NORM_PADDING = "1e-6"

update_op = op.like(ACCUMULATED, dtypes="float", gradients="", traits=EXTREME)
adam_op = update_op.like(
    loose_infinities=True,
    allowance="the moments and the step may be subnormal before the division",
    traits=OPTIMIZER,
)
clipping_op = update_op.like(
    loose_infinities=True,
    allowance="the factor jumps at norm = max_norm, and rounding decides on which side a norm lies",
    traits=LONG | SCALAR | OPTIMIZER,
)


class Entry(NamedTuple):
    """One parameter with its gradient and its moments."""

    param: Tensor
    grad: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor

    def check(self, step: float) -> None:
        m.same_float_dtype(*self)
        for tensor in self:
            m.require_shape("a gradient and moments", tensor, self.param.shape)
        require(step >= 1, f"expected a step of at least 1 but received {step}")


def moving_average(start: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """A kernel may take the difference of the two, and so overflow where they cancel."""
    result = accumulator.may_underflow((1 - weight) * start + weight * end)
    return accumulator.unless_overflowing(result, np.abs(start.value) + np.abs(end.value))


def descend(param: Tensor, change: Tensor) -> Tensor:
    """A change that overflows may cancel against the parameter, which no kernel can follow."""
    return accumulator.unless_overflowing(param - change, np.abs(change.value))


@dataclass(frozen=True)
class Adam:
    lr: float
    beta1: float
    beta2: float
    eps: float
    weight_decay: float
    decoupled: bool

    def __post_init__(self) -> None:
        require(0 <= self.beta1 < 1 and 0 <= self.beta2 < 1, "expected betas from 0 to below 1")
        sizes = (self.lr, self.eps, self.weight_decay)
        require(all(size >= 0 for size in sizes), "expected no negative lr, eps or weight_decay")

    def update(self, entry: Entry, step: float) -> Entry:
        param, grad, exp_avg, exp_avg_sq = entry
        lr, beta1, beta2 = m.scalar(self.lr), m.scalar(self.beta1), m.scalar(self.beta2)
        if self.weight_decay != 0 and self.decoupled:
            param = param * (1 - lr * m.scalar(self.weight_decay))
        elif self.weight_decay != 0:
            decayed = grad + param * m.scalar(self.weight_decay)
            grad = accumulator.unless_overflowing(decayed, np.abs(grad.value))
        exp_avg = moving_average(exp_avg, grad, 1 - beta1)
        exp_avg_sq = accumulator.may_underflow(beta2 * exp_avg_sq + (1 - beta2) * m.square(grad))

        stride = accumulator.may_underflow(exp_avg * (lr / (1 - m.pow(beta1, step))))
        rms = m.sqrt(m.abs(exp_avg_sq) / (1 - m.pow(beta2, step)))
        param = descend(param, stride / (rms + m.scalar(self.eps)))
        # A state that has overflowed no longer says how far to move.
        reach = np.maximum(np.abs(stride.value), exp_avg_sq.value)
        return Entry(accumulator.unless_overflowing(param, reach), entry.grad, exp_avg, exp_avg_sq)

    def update_all(
        self,
        lists: Sequence[list[Tensor]],
        steps: list[int],
        grad_scale: Tensor | None,
        found_inf: Tensor | None,
    ) -> dict[str, list[Tensor]]:
        for control in (grad_scale, found_inf):
            require(
                control is None or (control.dtype is m.F32 and control.size == 1),
                "expected grad_scale and found_inf to be single f32 values",
            )
        entries = checked_entries(lists, steps)
        if found_inf is not None and found_inf.value.item() == 1:
            return by_list(entries)
        if grad_scale is not None:
            entries = [unscaled(entry, grad_scale) for entry in entries]
        return by_list(list(map(self.update, entries, steps)))


def unscaled(entry: Entry, grad_scale: Tensor) -> Entry:
    divisor = m.constant(grad_scale.value.item(), entry.grad.dtype)
    return entry._replace(grad=entry.grad / divisor)


def checked_entries(lists: Sequence[list[Tensor]], steps: Sequence[float]) -> list[Entry]:
    require(all(len(tensors) == len(steps) for tensors in lists), "expected lists of one length")
    entries = [Entry(*tensors) for tensors in zip(*lists, strict=True)]
    for entry, step in zip(entries, steps, strict=True):
        entry.check(step)
    return entries


def by_list(entries: list[Entry]) -> dict[str, list[Tensor]]:
    return {f"{name}s": [getattr(entry, name) for entry in entries] for name in Entry._fields}


@adam_op(traits=fuses("adamw"), generator="adam_step_batched")
def adam_step_batched(
    params: Counted[Updated],
    grads: Counted[Tensor],
    exp_avgs: Counted[Updated],
    exp_avg_sqs: Counted[Updated],
    lrs: Counted[float],
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> dict[str, list[Tensor]]:
    """adam_step on each entry with its own lr and one shared step."""
    entries = checked_entries((params, grads, exp_avgs, exp_avg_sqs), [step] * len(lrs))
    updated = [
        Adam(lr, beta1, beta2, eps, max(weight_decay, 0), decoupled=True).update(entry, step)
        for entry, lr in zip(entries, lrs, strict=True)
    ]
    return {name: tensors for name, tensors in by_list(updated).items() if name != "grads"}


@adam_op(traits=fuses("adamw"), generator="adam_step")
def adam_step(
    param: Updated,
    grad: Tensor,
    exp_avg: Updated,
    exp_avg_sq: Updated,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> Result:
    """one AdamW update: decay is DECOUPLED despite the name, and applied only if > 0; step counts
    from 1; eps added after the bias-corrected sqrt."""
    lists = adam_step_batched(
        [param], [grad], [exp_avg], [exp_avg_sq], [lr], beta1, beta2, eps, weight_decay, step
    )
    return {name.removesuffix("s"): tensors[0] for name, tensors in lists.items()}


def _declare_fused(formula: str, meaning: str) -> None:
    @adam_op(
        name=f"fused_{formula}_", meaning=meaning, traits=fuses(formula), generator="fused_adam"
    )
    def update(
        params: Counted[Updated],
        grads: Counted[Updated],
        exp_avgs: Counted[Updated],
        exp_avg_sqs: Counted[Updated],
        lr: float,
        beta1: float,
        beta2: float,
        eps: float,
        weight_decay: float,
        steps: Counted[int],
        grad_scale: Tensor | None,
        found_inf: Tensor | None,
    ) -> Result:
        adam = Adam(lr, beta1, beta2, eps, weight_decay, decoupled=formula == "adamw")
        return adam.update_all((params, grads, exp_avgs, exp_avg_sqs), steps, grad_scale, found_inf)


FUSED_MEANING = (
    "steps per parameter, from 1, never incremented; f32 grad_scale divides the grads IN PLACE; "
    "f32 found_inf=1 skips the update; no amsgrad or maximize."
)
_declare_fused("adam", f"torch._fused_adam_: L2 decay added to the gradient; {FUSED_MEANING}")
_declare_fused("adamw", f"torch._fused_adamw_: decoupled decay; {FUSED_MEANING}")


def total_norm(grads: list[Tensor]) -> Tensor:
    """In f32, unless all the gradients are f64."""
    dtype = m.F64 if all(grad.dtype is m.F64 for grad in grads) else m.F32
    flat = [m.zeros((0,), dtype), *(grad.typed(dtype).reshape(grad.size) for grad in grads)]
    return m.p_norm(m.concat(flat, 0), 2)


def clipped(grad: Tensor, norm: Tensor, max_norm: float) -> Output | Tensor:
    factor = m.scalar(max_norm) / (norm + m.precise(NORM_PADDING))
    result = (grad * factor).typed(grad.dtype) if norm > max_norm else grad
    undecided = abs(norm.value - max_norm) < 64 * norm.dtype.eps * max_norm
    if not undecided:
        return result
    return Output(result, ACCUMULATED, floor=np.abs(grad.value * (1 - factor.value)))


@clipping_op(generator="clip_grad_norm", results="f64", transfers="download")
def clip_grad_norm(params: list[Leaf], max_norm: float) -> Result:
    """clip_grad_norm_, L2, on the .grad of params (those without one skipped); returns the norm
    before clipping, 0 if none; scales by max_norm/(norm+1e-6) only when norm > max_norm, so a NaN
    norm changes nothing."""
    require(max_norm >= 0, f"expected a max_norm of at least 0 but received {max_norm}")
    grads = [param.grad for param in params]
    norm = total_norm([grad for grad in grads if grad is not None])
    return {
        "result": Output(norm, as_double=True),
        "grad.params": [None if grad is None else clipped(grad, norm, max_norm) for grad in grads],
    }
