from math import nan

from support.calls import call, normal, tensor, uniform
from support.family import FamilyChecks

SETTINGS = {"lr": 0.1, "beta1": 0.9, "beta2": 0.99, "eps": 1e-3, "weight_decay": 0.5}


def state(*shapes):
    return {
        "params": [normal(*shape) for shape in shapes],
        "grads": [normal(*shape) for shape in shapes],
        "exp_avgs": [normal(*shape) for shape in shapes],
        "exp_avg_sqs": [uniform(0.1, 2, *shape) for shape in shapes],
    }


def first_step(**changes):
    zero = tensor(0)
    args = {"param": tensor(1), "grad": tensor(2), "exp_avg": zero, "exp_avg_sq": zero, "step": 1}
    return call("adam_step", **args | SETTINGS | changes)


def first_fused_step(op):
    moments = {"exp_avgs": [tensor(0)], "exp_avg_sqs": [tensor(0)]}
    return call(op, params=[tensor(1)], grads=[tensor(2)], **moments, **SETTINGS, steps=[1])


def batched(lrs):
    shared = {name: value for name, value in SETTINGS.items() if name != "lr"}
    return call("adam_step_batched", **state((2, 3), (2,)), **shared, lrs=lrs, step=3)


def clip(grads, max_norm):
    params = [tensor([0] * len(grad)).with_grad(tensor(grad)) for grad in grads]
    return call("clip_grad_norm", params=[*params, normal(2)], max_norm=max_norm)


class TestOptim(FamilyChecks):
    samples = (
        call("fused_adamw_", **state((2, 3), ()), **SETTINGS, steps=[1, 7]),
        call("fused_adamw_", **state((3,)), **SETTINGS, steps=[2], grad_scale=tensor(4, "f32")),
        call("fused_adamw_", **state((3,)), **SETTINGS, steps=[2], found_inf=tensor(1, "f32")),
        call("fused_adam_", **state((2, 3), ()), **SETTINGS, steps=[1, 7]),
        call("fused_adam_", **state((3,)), **SETTINGS, steps=[2], grad_scale=tensor(3, "f32")),
        first_step(exp_avg=tensor(0.3), exp_avg_sq=tensor(0.2), step=4),
        batched([0.1, 0.02]),
        clip([[1, 2], [3]], 1.5),
        clip([[1, 2], [3]], 10),
    )
    known = (
        first_step(weight_decay=-1).gives({"param": 1 - 0.2 / 2.001}),
        first_step(weight_decay=0, grad=tensor(1e-3)).gives({"param": 0.95}),
        first_fused_step("fused_adam_").gives(
            {"params[0]": 1 - 0.25 / 2.501, "grads[0]": 2, "exp_avgs[0]": 0.25}
        ),
        clip([[3], [4]], 1).gives({"result": 5, "grad.params[1]": [4 / 5.000001]}),
        clip([[3], [nan]], 1).gives({"result": nan, "grad.params[0]": [3]}),
        clip([], 1).gives(0),
        first_fused_step("fused_adamw_").gives(
            {"params[0]": 0.95 - 0.2 / 2.001, "exp_avgs[0]": 0.2, "exp_avg_sqs[0]": 0.04}
        ),
    )
    invalid = (
        call("fused_adamw_", **state((3,)), **SETTINGS, steps=[0]),
        first_step(beta2=1),
        batched([0.1]),
        clip([[1]], -1),
    )
