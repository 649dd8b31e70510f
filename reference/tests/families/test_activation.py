from math import inf, log, nan

from support.calls import call, normal, tensor, uniform
from support.family import FamilyChecks

PLAIN = ("relu", "sigmoid", "tanh_op", "gelu", "gelu_tanh", "silu", "mish", "selu", "hardswish")


class TestActivation(FamilyChecks):
    samples = (
        *(call(op, t=uniform(-4, 4, 3, 4)) for op in PLAIN),
        call("hardsigmoid", t=uniform(-4, 4, 3, 4)).skipping(
            pytorch="PyTorch's f64 gradient uses the f32 value of 1/6"
        ),
        *(call(op, t=normal(2, 3, 4), dim=-2) for op in ("softmax", "log_softmax")),
        *(call(op, t=normal(), dim=0) for op in ("softmax", "log_softmax")),
        call("leaky_relu", t=normal(8), negative_slope=0.3),
        call("elu", t=normal(8), alpha=1.7),
        call("softplus", t=normal(8), beta=2.5, threshold=1.0),
        call("softplus", t=normal(8), beta=-0.5, threshold=20.0),
        call("prelu", t=normal(2, 3, 4), weight=normal(3)),
        call("prelu", t=normal(6), weight=normal(1)),
        call("hardtanh", t=normal(3, 4), min=-0.5, max=0.75),
        call("swiglu", gate=normal(2, 3), up=normal(2, 3)),
        *(call("geglu", gate=normal(2, 3), up=normal(2, 3), approximate=flag) for flag in (0, 1)),
    )
    known = (
        call("relu", t=tensor([-1, 2, nan])).gives([0, 2, nan]),
        call("relu", t=tensor([0])).gives({"grad.t": [0]}, upstream=[tensor([1])]),
        call("sigmoid", t=tensor([log(3), -inf])).gives([0.75, 0]),
        call("tanh_op", t=tensor([log(2), inf])).gives([0.6, 1]),
        call("gelu", t=tensor([1, inf, -inf])).gives([0.8413447460685429, inf, None]),
        call("gelu_tanh", t=tensor([1, 1e300])).gives([0.8411919906082768, 1e300]),
        call("silu", t=tensor([0])).gives({"grad.t": [0.5]}, upstream=[tensor([1])]),
        call("mish", t=tensor([log(2)])).gives([0.8 * log(2)]),
        call("selu", t=tensor([-inf])).gives([-1.7580993408473766]),
        call("hardswish", t=tensor([-4, 1.5, 1e308])).gives([0, 1.125, 1e308]),
        call("hardsigmoid", t=tensor([-4, 0, 3])).gives(
            {"result": [0, 0.5, 1], "grad.t": [0, 1, None]}, upstream=[tensor([6, 6, 6])]
        ),
        call("softmax", t=tensor([1e30, 1e30, -inf]), dim=0).gives([0.5, 0.5, 0]),
        call("log_softmax", t=tensor([1e30, 1e30]), dim=0).gives([-log(2), -log(2)]),
        call("leaky_relu", t=tensor([-2, 2]), negative_slope=inf).gives([-inf, 2]),
        call("elu", t=tensor([-1e-30, 2]), alpha=3.0).gives([-3e-30, 2]),
        call("softplus", t=tensor([0, 1]), beta=2.0, threshold=0.0).gives([log(2) / 2, 1]),
        call("softplus", t=tensor([800]), beta=1.0, threshold=1000.0).gives([800]),
        call("prelu", t=tensor([[-1, -2], [3, -4]]), weight=tensor([2, 3])).gives(
            {"result": [[-2, -6], [3, -12]], "grad.weight": [-1, -6]},
            upstream=[tensor([[1, 1], [1, 1]])],
        ),
    )
    invalid = (
        call("gelu", t=tensor([1], "i64")),
        call("softmax", t=normal(2), dim=1),
        call("log_softmax", t=normal(2, 2), dim=-3),
        call("prelu", t=normal(2, 3), weight=normal(2)),
        call("prelu", t=normal(3), weight=normal(3)),
        call("prelu", t=normal(2, 3), weight=normal(1, 1)),
        call("prelu", t=normal(2, 3), weight=normal(3, dtype="f32")),
        call("hardtanh", t=normal(2), min=1.0, max=0.0),
        call("swiglu", gate=normal(2, 3), up=normal(3)),
    )
