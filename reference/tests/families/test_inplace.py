from math import inf, nan

from support.calls import ask, call, normal, tensor
from support.family import FamilyChecks


class TestInplace(FamilyChecks):
    samples = (
        *(call(op, t=normal(2, 3), other=normal(3)) for op in ("add_", "sub_", "mul_", "div_")),
        *(call(f"{name}_scalar_", t=normal(2, 3), scalar=-0.7) for name in ("add", "mul", "div")),
        call("zero_", t=normal(2, 3)),
        call("fill_", t=normal(2, 3), value=-2.7),
        call("copy_", dst=normal(2, 3), src=normal(3), non_blocking=0),
        *(
            call(op, out=normal(2, 3), a=normal(2, 3), b=normal(3))
            for op in ("add_out", "atan2_out")
        ),
        call("mm_out", out=normal(2, 4), a=normal(2, 3), b=normal(3, 4)),
    )
    known = (
        call("mul_", t=tensor([2, 3]), other=tensor(4)).gives(
            {"t": [8, 12], "grad.t": [4, 4], "grad.other": 5}, upstream=[tensor([1, 1])]
        ),
        call("add_", t=tensor([-60000], "f16"), other=tensor([70000], "f32")).gives({"t": [1e4]}),
        call("zero_", t=tensor([nan, inf])).gives({"t": [0, 0]}),
        call("fill_", t=tensor([0], "i32"), value=-2.7).gives({"t": [-2]}),
        call(
            "copy_", dst=tensor([0] * 3, "i32"), src=tensor([1.9, nan, 3e9]), non_blocking=1
        ).gives({"dst": [1, None, None]}),
    )
    invalid = (
        call("add_", t=normal(3), other=normal(2, 3)),
        call("add_", t=tensor([1], "i32"), other=normal(1)),
        call("div_", t=tensor([1], "i32"), other=tensor([1], "i32")),
        call("mul_scalar_", t=tensor([1], "i32"), scalar=2.0),
        call("fill_", t=tensor([1], "f16"), value=70000.0),
        call("fill_", t=tensor([1], "i64"), value=nan),
        call("copy_", dst=normal(2), src=normal(3), non_blocking=0),
        call("add_out", out=normal(2), a=normal(3), b=normal(3)),
    )


def test_a_cast_to_a_half_type_rounds_once():
    answer = ask(call("fill_", t=tensor([0], "f16"), value=1 + 2.0**-11 + 2.0**-40))["t"]
    assert answer.want.tolist() == [1 + 2.0**-10]
