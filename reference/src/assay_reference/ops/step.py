"""The parts of a training step whose rate, counts and loss scale are tensors."""

from collections.abc import Sequence

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.catalogue.parameters import Counted, Updated
from assay_reference.catalogue.traits import OPTIMIZER, fuses
from assay_reference.declare import EXACT, Output, Result, ulp
from assay_reference.maths import DType, Tensor, require
from assay_reference.noise import accumulator_type
from assay_reference.ops import optim
from assay_reference.ops.optim import adam_op, clipping_op, update_op

LARGEST_INTERVAL = 2**31 - 1
# Multiplying by the reciprocal rounds twice.
UNSCALING_ULPS = 2


def number(name: str, t: Tensor, dtype: DType = m.F32) -> float:
    require(t.dtype is dtype and t.ndim == 0, f"expected {name} to be a 0-d {dtype} tensor")
    return float(t.value)


def not_negative(name: str, t: Tensor, dtype: DType = m.F32) -> float:
    value = number(name, t, dtype)
    require(value >= 0, f"expected {name} to be at least 0 but received {value}")
    return value


def loss_scale(scale: Tensor) -> float:
    value = number("scale", scale)
    require(0 < value < np.inf, f"expected a positive and finite scale but received {value}")
    return value


def is_set(found_inf: Tensor | None) -> bool:
    return found_inf is not None and number("found_inf", found_inf) != 0


def in_f32(value: float) -> float:
    return float(m.F32.round(np.array(value)))


def exactly(value: float) -> Output:
    return Output(m.constant(in_f32(value), m.F32), EXACT)


def unless_overflowed(t: Tensor) -> Tensor:
    """A direction that has overflowed no longer says how far to move."""
    return accumulator.unless_overflowing(t, np.abs(t.value))


@update_op(loose_infinities=True, traits=OPTIMIZER | fuses("sgd"), generator="capturable_sgd")
def capturable_sgd_(
    params: Counted[Updated],
    grads: Counted[Tensor],
    momentum_buffers: list[Updated],
    lr: Tensor,
    momentum: float,
    weight_decay: float,
    found_inf: Tensor | None,
) -> Result:
    """buffer = momentum*buffer + grad + weight_decay*param, then param -= lr*buffer; buffers start
    at zero, and there are none if momentum is 0; lr and found_inf are 0-d f32 on the params'
    device; any found_inf but 0 skips the update."""
    require(momentum >= 0 and weight_decay >= 0, "expected no negative momentum or weight_decay")
    require(len(grads) == len(params), "expected a gradient for each parameter")
    require(
        len(momentum_buffers) == (len(params) if momentum else 0),
        "expected a buffer for each parameter, or none if momentum is 0",
    )
    for others in (grads, momentum_buffers):
        for param, other in zip(params, others, strict=False):
            m.same_float_dtype(param, other)
            m.require_shape("a gradient and a buffer", other, param.shape)
    rate = m.scalar(not_negative("lr", lr))
    if is_set(found_inf):
        return {"params": params, "momentum_buffers": momentum_buffers}

    moved, buffers = [], []
    for index, (param, grad) in enumerate(zip(params, grads, strict=True)):
        direction = grad
        if weight_decay:
            direction = unless_overflowed(direction + param * m.scalar(weight_decay))
        if momentum:
            buffers.append(momentum_buffers[index] * m.scalar(momentum) + direction)
            direction = unless_overflowed(buffers[-1])
        moved.append(optim.descend(param, direction * rate))
    return {"params": moved, "momentum_buffers": buffers}


def counted_update(
    adam: optim.Adam, lists: Sequence[list[Tensor]], steps: list[Tensor], found_inf: Tensor | None
) -> Result:
    taken = [not_negative("steps", step) for step in steps]
    counts = [in_f32(count + 1) for count in taken]
    entries = optim.checked_entries(lists, counts)
    if is_set(found_inf):
        counts = taken
    else:
        entries = list(map(adam.update, entries, counts))
    updated = {name: tensors for name, tensors in optim.by_list(entries).items() if name != "grads"}
    return {**updated, "steps": [exactly(count) for count in counts]}


def _declare_capturable(formula: str, meaning: str) -> None:
    @adam_op(
        name=f"capturable_{formula}_",
        meaning=meaning,
        traits=fuses(formula),
        generator="capturable_adam",
    )
    def update(
        params: Counted[Updated],
        grads: Counted[Tensor],
        exp_avgs: Counted[Updated],
        exp_avg_sqs: Counted[Updated],
        steps: Counted[Updated],
        lr: Tensor,
        beta1: float,
        beta2: float,
        eps: float,
        weight_decay: float,
        found_inf: Tensor | None,
    ) -> Result:
        adam = optim.Adam(
            number("lr", lr), beta1, beta2, eps, weight_decay, decoupled=formula == "adamw"
        )
        return counted_update(adam, (params, grads, exp_avgs, exp_avg_sqs), steps, found_inf)


_declare_capturable(
    "adam",
    "Adam with L2 decay added to the gradient; steps, lr and found_inf are 0-d f32 on the params' "
    "device; steps count the updates made so far, from 0, and are incremented here; any found_inf "
    "but 0 skips the update and the count.",
)
_declare_capturable("adamw", "capturable_adam_ with decoupled decay.")


@clipping_op(traits=fuses("clipping"), generator="clip_grads", results="tensor")
def clip_grads_(grads: list[Updated], max_norm: float) -> Result:
    """clip_grad_norm on one or more gradients of one device; returns the norm before clipping, 0-d
    on that device, in f32 unless all grads are f64."""
    require(len(grads) > 0, "expected at least one gradient")
    require(max_norm >= 0, f"expected a max_norm of at least 0 but received {max_norm}")
    norm = optim.total_norm(grads)
    # An f64 gradient among others is clipped by a norm that has only the digits of f32.
    coarse = m.widen(norm, m.F32.eps * np.sqrt(sum(grad.size for grad in grads)) * norm.value)
    return {
        "result": norm,
        "grads": [
            optim.clipped(grad, coarse if grad.dtype.eps < norm.dtype.eps else norm, max_norm)
            for grad in grads
        ],
    }


def overflows_within(t: Tensor, margin: float) -> bool:
    """Whether an element is not finite in its dtype, once moved by this many roundings."""
    factor = 1 + margin * accumulator_type(t.dtype).eps
    return not np.isfinite(t.dtype.round(np.asarray(t.value * factor))).all()


@update_op(
    ulp(UNSCALING_ULPS),
    traits=OPTIMIZER | fuses("unscaling"),
    generator="unscale_grads",
    results="tensor",
)
def unscale_grads_(grads: list[Updated], scale: Tensor) -> Result:
    """divides by the positive scale, 0-d f32 on the grads' device; returns found_inf, 0-d f32: 1 if
    a gradient is inf or NaN AFTER the division, else 0."""
    divisor = loss_scale(scale)
    quotients = [grad / m.constant(divisor, m.same_float_dtype(grad)) for grad in grads]
    # Only a scale below 1 can take a finite value to where rounding decides on an overflow.
    margin = UNSCALING_ULPS if divisor < 1 else 0
    surely = any(overflows_within(quotient, -margin) for quotient in quotients)
    perhaps = any(overflows_within(quotient, margin) for quotient in quotients)
    found_inf = Output(m.constant(surely, m.F32), EXACT, undefined=perhaps and not surely)
    return {"result": found_inf, "grads": quotients}


@update_op(EXACT, dtypes="f32", traits=OPTIMIZER, generator="update_loss_scale")
def update_loss_scale_(
    scale: Updated,
    good_steps: Updated,
    found_inf: Tensor,
    growth: float,
    backoff: float,
    interval: int,
) -> Result:
    """all 0-d on one device, good_steps i32 and the others f32; any found_inf but 0 multiplies
    scale by backoff; otherwise good_steps counts up, and on reaching interval multiplies scale by
    growth unless that overflows; both reset good_steps; scale never ends below f32's smallest
    normal."""
    require(growth >= 1 and 0 < backoff <= 1, "expected growth from 1, and backoff in (0, 1]")
    require(1 <= interval <= LARGEST_INTERVAL, "expected an interval from 1 that i32 holds")
    value = loss_scale(scale)
    count = int(not_negative("good_steps", good_steps, m.I32)) + 1
    if is_set(found_inf):
        value, count = value * backoff, 0
    elif count >= interval:
        grown = in_f32(value * growth)
        value, count = (grown if np.isfinite(grown) else value), 0
    return {
        "scale": exactly(max(value, m.F32.smallest_normal)),
        "good_steps": m.constant(count, m.I32),
    }
