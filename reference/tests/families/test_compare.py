from math import inf, nan

from support.calls import call, tensor
from support.family import FamilyChecks

RELATIONS = ("gt", "ge", "lt", "le", "eq", "ne")
ROW = tensor([-1, 0, 2, 3])
COLUMN = tensor([[2], [0]])
SPECIAL = tensor([nan, inf, -inf, 0, 1])


class TestCompare(FamilyChecks):
    samples = (
        *(call(f"{name}_scalar", t=ROW, scalar=2.0) for name in RELATIONS),
        *(call(f"{name}_tensor", a=ROW, b=COLUMN) for name in RELATIONS),
        *(call(op, t=SPECIAL) for op in ("isnan", "isinf", "logical_not", "all_finite")),
        *(call(op, a=SPECIAL, b=COLUMN) for op in ("logical_and", "logical_or")),
        call("all_finite", t=ROW),
        call("isclose", a=ROW, b=COLUMN, rtol=0.4, atol=0.3),
        call("logical_xor", a=tensor([[0, 2], [0, -1]]), b=tensor([0, 3])),
    )
    known = (
        call("eq_scalar", t=tensor([2**24 + 1, 2**24], "i32"), scalar=2.0**24).gives([0, 1]),
        call("ne_scalar", t=SPECIAL, scalar=nan).gives([1] * 5),
        call("gt_scalar", t=tensor([0.1, 0.2], "f32"), scalar=0.1).gives([None, 1]),
        call("gt_tensor", a=tensor([2**53 + 1, 2**53], "i64"), b=tensor(2.0**53)).gives([1, 0]),
        call("lt_tensor", a=tensor([5], "i32"), b=tensor(2**32, "i64")).gives([1]),
        call("logical_and", a=tensor([1, nan], "f16"), b=tensor(1e-300)).gives([1, 1]),
        call("all_finite", t=tensor([])).gives(1),
        call("isclose", a=SPECIAL, b=tensor(inf), rtol=1.0, atol=0.0).gives([0, 1, 0, 0, 0]),
        # The limit belongs to b, and includes its end.
        call("isclose", a=tensor([1, 2]), b=tensor([2, 1]), rtol=0.5, atol=0.0).gives([1, 0]),
        call("isclose", a=tensor([1.1], "f32"), b=tensor([1], "f32"), rtol=0.1, atol=0.0).gives(
            [None]
        ),
        call(
            "isclose", a=tensor([2**60 + 1], "i64"), b=tensor([2**60], "i64"), rtol=0.0, atol=0.5
        ).gives([0]),
    )
    invalid = (
        call("eq_tensor", a=ROW, b=SPECIAL),
        call("logical_or", a=ROW, b=SPECIAL),
        call("isclose", a=ROW, b=ROW, rtol=-1.0, atol=0.0),
        call("isclose", a=ROW, b=tensor([1], "f32"), rtol=0.0, atol=0.0),
    )
