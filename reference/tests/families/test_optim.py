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


class TestOptim(FamilyChecks):
    samples = (
        call("fused_adamw_", **state((2, 3), ()), **SETTINGS, steps=[1, 7]),
        call("fused_adamw_", **state((3,)), **SETTINGS, steps=[2], grad_scale=tensor(4, "f32")),
        call("fused_adamw_", **state((3,)), **SETTINGS, steps=[2], found_inf=tensor(1, "f32")),
    )
    known = (
        call(
            "fused_adamw_",
            params=[tensor(1)],
            grads=[tensor(2)],
            exp_avgs=[tensor(0)],
            exp_avg_sqs=[tensor(0)],
            **SETTINGS,
            steps=[1],
        ).gives({"params[0]": 0.95 - 0.2 / 2.001, "exp_avgs[0]": 0.2, "exp_avg_sqs[0]": 0.04}),
    )
    invalid = (call("fused_adamw_", **state((3,)), **SETTINGS, steps=[0]),)
