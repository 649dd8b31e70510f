"""Ops on lists of tensors: the foreach ops, and the fused steps of the optimizers."""

from typing import Any

import torch
from torch import Tensor

from assay.formula.call import Call, name_of_op
from assay.formula.definitions import defines, working
from assay.formula.run import Run

FOREACH = "_foreach_"
SPELLINGS = {"norm": "linalg_vector_norm", "maximum": "clamp_min", "minimum": "clamp_max"}


def foreach(run: Run, call: Call) -> Any:
    name = name_of_op(call.op).removeprefix(FOREACH)
    base = name.removesuffix("_")
    op = getattr(torch.ops.aten, SPELLINGS.get(base, base) + name[len(base) :])
    count = max(len(arg) for arg in call.args if isinstance(arg, list))
    results = []
    with run:
        for at in range(count):
            args = [arg[at] if isinstance(arg, list) else arg for arg in call.args]
            kwargs = dict(call.kwargs)
            if base in ("addcmul", "addcdiv") and len(args) == 4:
                value = args.pop()
                kwargs["value"] = value[at].item() if isinstance(value, Tensor) else value
            if base == "norm" and len(args) == 3:
                kwargs["dtype"] = args.pop()
            results.append(op(*args, **kwargs))
    return results if call.op._schema.returns else None


def _unscaled(grad: Tensor, options: dict[str, Any]) -> Tensor:
    wide = working(grad)
    if options.get("grad_scale") is not None:
        wide = wide / options["grad_scale"]
        grad.copy_(wide)
    return -wide if options["maximize"] else wide


def _is_skipped(options: dict[str, Any]) -> bool:
    return options.get("found_inf") is not None and bool(options["found_inf"] == 1)


def _adam(lists: tuple[list[Tensor], ...], options: dict[str, Any], decoupled: bool) -> None:
    params, grads, means, squares, peaks, steps = lists
    rate, decay = float(options["lr"]), options["weight_decay"]
    beta1, beta2 = options["beta1"], options["beta2"]
    for at, param in enumerate([] if _is_skipped(options) else params):
        weights, grad, step = working(param), _unscaled(grads[at], options), float(steps[at])
        if decoupled:
            weights = weights * (1 - rate * decay)
        else:
            grad = grad + decay * weights
        mean = working(means[at]).lerp(grad, 1 - beta1)
        square = working(squares[at]) * beta2 + grad * grad * (1 - beta2)
        means[at].copy_(mean)
        squares[at].copy_(square)
        if options["amsgrad"]:
            square = torch.maximum(working(peaks[at]), square)
            peaks[at].copy_(square)
        # A kernel may take 1 - beta^step in f32, where it cancels.
        first, second = (1 - weights.new_ones(()) * beta**step for beta in (beta1, beta2))
        param.copy_(weights - rate / first * mean / ((square / second).sqrt() + options["eps"]))


@defines("_fused_adam_")
def fused_adam(run: Run, *lists: list[Tensor], **options: Any) -> None:
    _adam(lists, options, decoupled=False)


@defines("_fused_adamw_")
def fused_adamw(run: Run, *lists: list[Tensor], **options: Any) -> None:
    _adam(lists, options, decoupled=True)


@defines("_fused_sgd_")
def fused_sgd(
    run: Run, params: list[Tensor], grads: list[Tensor], velocities: list[Tensor], **options: Any
) -> None:
    momentum = options["momentum"]
    for at, param in enumerate([] if _is_skipped(options) else params):
        grad = _unscaled(grads[at], options) + options["weight_decay"] * working(param)
        if velocities:
            velocity = grad
            if not options["is_first_step"]:
                velocity = working(velocities[at]) * momentum + grad * (1 - options["dampening"])
            velocities[at].copy_(velocity)
            grad = grad + momentum * velocity if options["nesterov"] else velocity
        param.copy_(working(param) - float(options["lr"]) * grad)


@defines("_fused_adagrad_")
def fused_adagrad(run: Run, *lists: list[Tensor], **options: Any) -> None:
    for param, grad, total, step in zip(*([] if _is_skipped(options) else lists), strict=True):
        slope = _unscaled(grad, options) + options["weight_decay"] * working(param)
        squares = working(total) + slope * slope
        total.copy_(squares)
        rate = float(options["lr"]) / (1 + (float(step) - 1) * options["lr_decay"])
        param.copy_(working(param) - rate * slope / (squares.sqrt() + options["eps"]))


@defines("_amp_foreach_non_finite_check_and_unscale_")
def unscale(run: Run, grads: list[Tensor], found: Tensor, inverse_scale: Tensor) -> None:
    for grad in grads:
        found.masked_fill_(~grad.isfinite().all(), 1)
        grad.copy_(working(grad) * inverse_scale.reshape(()))
