from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestAutograd(FamilyChecks):
    samples = (
        call("backward", t=normal()),
        call("backward", t=normal(1, 1).with_grad(normal(1, 1))),
        call("backward_with", t=normal(2, 3), grad=normal(2, 3, dtype="f16")),
        call("backward_with", t=normal(4).with_grad(normal(4)), grad=normal(4)),
    )
    known = (
        call("backward", t=tensor(7)).gives({"grad.t": 1}),
        call("backward_with", t=normal(2).with_grad(tensor([1, 2])), grad=tensor([10, -2])).gives(
            {"grad.t": [11, 0]}
        ),
    )
    invalid = (
        call("backward", t=normal(2)),
        call("backward_with", t=normal(2), grad=normal(1)),
        call("backward_with", t=normal(1), grad=tensor([1], "i64")),
    )
