"""The catalogue's optimizer steps, as calls of PyTorch's fused kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _adam(
    kernel: Callable[..., None], lists: list[Any], steps: Any, *numbers: Any, **flags: Any
) -> None:
    named = dict(zip(("lr", "beta1", "beta2", "eps", "weight_decay"), numbers, strict=True))
    kernel(*lists, [], steps, amsgrad=False, maximize=False, **named, **flags)


def _skip_flag(found_inf: Tensor | None) -> Tensor | None:
    return None if found_inf is None else found_inf.ne(0).float()


def fused_adam(kernel: Callable[..., None], *args: Any) -> None:
    *numbers, steps, grad_scale, found_inf = args[4:]
    counts = [torch.tensor(float(step), device=args[0][0].device) for step in steps]
    _adam(kernel, list(args[:4]), counts, *numbers, grad_scale=grad_scale, found_inf=found_inf)


def adam_step(*args: Any) -> None:
    *numbers, weight_decay, step = args[4:]
    lists = [[tensor] for tensor in args[:4]]
    fused_adam(torch._fused_adamw_, *lists, *numbers, max(weight_decay, 0.0), [step], None, None)


def adam_step_batched(*args: Any) -> None:
    for entry in zip(*args[:5], strict=True):
        adam_step(*entry, *args[5:])


def capturable_adam(kernel: Callable[..., None], *args: Any) -> None:
    steps, *numbers, found_inf = args[4:]
    torch._foreach_add_(steps, 1 if found_inf is None else found_inf.eq(0).float())
    _adam(kernel, list(args[:4]), steps, *numbers, found_inf=_skip_flag(found_inf))


def capturable_sgd(*args: Any) -> None:
    lr, momentum, weight_decay, found_inf = args[3:]
    plain: dict[str, Any] = {
        "dampening": 0,
        "nesterov": False,
        "maximize": False,
        "is_first_step": False,
    }
    torch._fused_sgd_(
        *args[:3],
        weight_decay=weight_decay,
        momentum=momentum,
        lr=lr,
        found_inf=_skip_flag(found_inf),
        **plain,
    )


def clip_grads(grads: list[Tensor], max_norm: float) -> Tensor:
    norm = torch.nn.utils.get_total_norm(grads)
    torch._foreach_mul_(grads, torch.where(norm > max_norm, max_norm / (norm + 1e-6), 1))
    return norm if all(grad.dtype == torch.float64 for grad in grads) else norm.float()


def unscale_grads(grads: list[Tensor], scale: Tensor) -> Tensor:
    found_inf = torch.zeros_like(scale)
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found_inf, scale.reciprocal())
    return found_inf
