"""Optimizer steps."""

from dataclasses import dataclass

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, Result, op
from assay_reference.maths import Tensor, require


@dataclass(frozen=True)
class Adam:
    lr: float
    beta1: float
    beta2: float
    eps: float
    weight_decay: float

    def step(
        self, param: Tensor, grad: Tensor, exp_avg: Tensor, exp_avg_sq: Tensor, step: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The parameter and both moments after one update with decoupled decay."""
        lr, beta1, beta2 = m.scalar(self.lr), m.scalar(self.beta1), m.scalar(self.beta2)
        if self.weight_decay != 0:
            param = param * (1 - lr * m.scalar(self.weight_decay))
        exp_avg = beta1 * exp_avg + (1 - beta1) * grad
        exp_avg_sq = beta2 * exp_avg_sq + (1 - beta2) * m.square(grad)
        mean = exp_avg / (1 - m.pow(beta1, step))
        rms = m.sqrt(exp_avg_sq / (1 - m.pow(beta2, step)))
        return param - lr * mean / (rms + m.scalar(self.eps)), exp_avg, exp_avg_sq


def check_entry(
    param: Tensor, grad: Tensor, exp_avg: Tensor, exp_avg_sq: Tensor, step: int
) -> None:
    m.same_float_dtype(param, grad, exp_avg, exp_avg_sq)
    for tensor in (grad, exp_avg, exp_avg_sq):
        m.require_shape("a gradient and moments", tensor, param.shape)
    require(step >= 1, f"expected a step of at least 1 but received {step}")


@op(ACCUMULATED, loose_infinities=True)
def fused_adamw_(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    steps: list[int],
    grad_scale: Tensor | None,
    found_inf: Tensor | None,
) -> Result:
    lists = (params, grads, exp_avgs, exp_avg_sqs, steps)
    require(len({len(entries) for entries in lists}) == 1, "expected lists of one length")
    for control in (grad_scale, found_inf):
        require(
            control is None or (control.dtype is m.F32 and control.size == 1),
            "expected grad_scale and found_inf to be single f32 values",
        )
    adam = Adam(lr, beta1, beta2, eps, weight_decay)
    skipped = found_inf is not None and found_inf.value.item() == 1
    state: dict[str, list[Tensor]] = {"params": [], "grads": [], "exp_avgs": [], "exp_avg_sqs": []}
    for param, grad, exp_avg, exp_avg_sq, step in zip(*lists, strict=True):
        check_entry(param, grad, exp_avg, exp_avg_sq, step)
        if not skipped:
            if grad_scale is not None:
                grad = (grad / grad_scale.reshape()).typed(grad.dtype)
            param, exp_avg, exp_avg_sq = adam.step(param, grad, exp_avg, exp_avg_sq, step)
        for entries, tensor in zip(state.values(), (param, grad, exp_avg, exp_avg_sq), strict=True):
            entries.append(tensor)
    return state
