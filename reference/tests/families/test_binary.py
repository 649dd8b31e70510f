from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestBinary(FamilyChecks):
    samples = (
        call("add", a=normal(2, 3), b=normal(3)),
        call("add", a=normal(), b=normal(2, 0)),
        call("add", a=normal(2, 1), b=normal(3, dtype="f32")),
    )
    known = (
        call("add", a=tensor([1, 2]), b=tensor(0.5)).gives(
            {"result": [1.5, 2.5], "grad.a": [3, 4], "grad.b": 7}, upstream=[tensor([3, 4])]
        ),
        call("add", a=tensor([2**31 - 1], "i32"), b=tensor([1], "i32")).gives([-(2**31)]),
    )
    invalid = (call("add", a=normal(2), b=normal(3)),)
