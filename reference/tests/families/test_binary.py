from math import inf, nan, pi

from support.calls import ask, call, normal, tensor, uniform
from support.family import FamilyChecks

TWO_TENSORS = ("add", "sub", "mul", "div", "maximum", "minimum")
REMAINDERS = ("fmod_tensor", "remainder_tensor")
WITH_SCALAR = ("add_scalar", "mul_scalar", "div_scalar", "fmod_scalar", "remainder_scalar")
ONES = [tensor([1, 1])]


class TestBinary(FamilyChecks):
    samples = (
        *(call(op, a=normal(2, 3), b=normal(3)) for op in TWO_TENSORS + REMAINDERS),
        call("atan2", a=normal(2, 3), b=normal(3)),
        *(call(op, a=normal(2, 1), b=normal(3, dtype="f32")) for op in TWO_TENSORS),
        *(call(op, t=uniform(-5, 5, 2, 3), scalar=-0.7) for op in WITH_SCALAR),
        call("add", a=normal(), b=normal(2, 0)),
        call("lerp", a=normal(2, 3), b=normal(3), weight=0.7),
        call("lerp_tensor", a=normal(2, 1), b=normal(3), weight=normal(2, 3)),
        # PyTorch takes 1 - weight in f32, so this weight leaves that exact.
        call("lerp_tensor", a=normal(2), b=normal(2), weight=tensor(0.25, "f32")),
        call("addcmul", t=normal(3), t1=normal(2, 3), t2=normal(2, 1), value=-2.0),
        call("addcdiv", t=normal(3), t1=normal(2, 3), t2=uniform(1, 2, 2, 1), value=0.3),
        *(
            call("div_rounded", a=uniform(-9, 9, 2, 4), b=tensor([2, -2, 3, -0.7]), floor=flag)
            for flag in (0, 1)
        ),
        call("pow_tensor", a=uniform(0.5, 3, 2, 3), b=normal(3)),
        call("pow_base", t=normal(2, 3), base=10.0),
        call("clamp_tensor", t=normal(3, 4), min=uniform(-1, 0, 4), max=uniform(0, 1, 3, 4)),
        call("clamp_tensor", t=normal(3, 4), max=normal(4)),
    )
    known = (
        call("add", a=tensor([1, 2]), b=tensor(0.5)).gives(
            {"result": [1.5, 2.5], "grad.a": [3, 4], "grad.b": 7}, upstream=[tensor([3, 4])]
        ),
        call("add", a=tensor([2**31 - 1], "i32"), b=tensor([1], "i32")).gives([-(2**31)]),
        call("sub", a=tensor([inf, 1]), b=tensor([inf, 3])).gives([nan, -2]),
        call("mul", a=tensor([0, 3]), b=tensor([inf, 2])).gives([nan, 6]),
        call("div", a=tensor([1, 7], "i32"), b=tensor([0, 2], "i32")).gives([inf, 3.5]),
        call("atan2", a=tensor([1e200, 0]), b=tensor([1e200, 0])).gives(
            {"result": [pi / 4, 0], "grad.a": [5e-201, None]}, upstream=ONES
        ),
        call("maximum", a=tensor([2, nan]), b=tensor([2, 1])).gives(
            {"result": [2, nan], "grad.a": [0.5, None]}, upstream=ONES
        ),
        call("minimum", a=tensor([5], "i32"), b=tensor(2**31, "i64")).gives([None]),
        call("fmod_tensor", a=tensor([-7, 2.0**1000]), b=tensor([2, 3])).gives([-1, 1]),
        call("remainder_tensor", a=tensor([-7, 6]), b=tensor([2, 3])).gives(
            {"result": [1, 0], "grad.b": [4, None]}, upstream=ONES
        ),
        call("add_scalar", t=tensor([-60000], "f16"), scalar=70000.0).gives([10000]),
        call("fmod_scalar", t=tensor([2**24 + 1], "i32"), scalar=2.0).gives([1]),
        # 0.5 is five times the f32 nearest to 0.1 less a little, so it lies on a jump.
        call("fmod_scalar", t=tensor([0.5, 0.25], "f32"), scalar=0.1).gives([None, 0.05]),
        call("lerp", a=tensor([-1.5e308]), b=tensor([1.5e308]), weight=0.75).gives([0.75e308]),
        call("lerp", a=tensor([1, 1]), b=tensor([inf, 2]), weight=0.0).gives([None, 1]),
        call("addcmul", t=tensor(1), t1=tensor([2]), t2=tensor([3]), value=0.5).gives([4]),
        call("addcdiv", t=tensor(1), t1=tensor([1e200]), t2=tensor([1e200]), value=2.0).gives(
            {"result": [3], "grad.t2": [-2e-200]}, upstream=[tensor([1])]
        ),
        call(
            "div_rounded", a=tensor([-7, 7, -(2**31)], "i32"), b=tensor([2, -2, -1], "i32"), floor=1
        ).gives([-4, -4, None]),
        call("pow_tensor", a=tensor([2, -1, 3], "i64"), b=tensor([-1, -3, 2], "i64")).gives(
            [0, -1, 9]
        ),
        call("add", a=tensor([200], "u8"), b=tensor([100], "u8")).gives([44]),
        call("add", a=tensor([1, 0], "bool"), b=tensor([1, 0], "bool")).gives([1, 0]),
    )
    invalid = (
        call("add", a=normal(2), b=normal(3)),
        call("maximum", a=normal(2), b=normal(3)),
        call("fmod_tensor", a=tensor([1], "i32"), b=tensor([0], "i32")),
        call("lerp", a=normal(2), b=normal(2, dtype="f32"), weight=0.5),
        call("addcmul", **dict.fromkeys(("t", "t1", "t2"), tensor([1], "i32")), value=0.5),
        call("clamp_tensor", t=normal(2)),
        call("div_rounded", a=tensor([1], "i32"), b=tensor([0], "i32"), floor=0),
    )


def test_a_scalar_may_be_held_in_f32_but_not_in_a_half_type():
    def bound(dtype):
        return ask(call("add_scalar", t=tensor([-1], dtype), scalar=1 + 2.0**-30))["result"].bound

    assert bound("f64") < 2.0**-60
    assert 2.0**-30 <= bound("f32") < 2.0**-29
    assert bound("bf16") < 2.0**-29
