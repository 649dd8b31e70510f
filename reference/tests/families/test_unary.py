from math import e, inf, log, nan, pi

from support.calls import call, normal, tensor, uniform
from support.family import FamilyChecks

ROUNDING = ("floor", "ceil", "trunc", "round", "frac", "sign")
ON_REALS = ("neg", "abs", "exp", "expm1", "reciprocal", "sin", "cos", "tan", "atan", "erf", "erfc")
HALVES = tensor([-1.5, -0.5, 0.5, 2.5])


class TestUnary(FamilyChecks):
    samples = (
        *(call(op, t=uniform(-3, 3, 2, 3)) for op in ROUNDING + ON_REALS),
        *(call(op, t=uniform(0.1, 5, 2, 3)) for op in ("log", "log2", "log10", "sqrt")),
        *(call(op, t=uniform(-0.9, 0.9, 2, 3)) for op in ("log1p", "asin", "acos")),
        *(call("pow_scalar", t=normal(5), exponent=p) for p in (0.0, 1.0, 2.0, 3.0, -2.0, -3.0)),
        *(call("pow_scalar", t=uniform(0.1, 3, 5), exponent=p) for p in (0.5, -1.3)),
        call("clamp", t=normal(9), min=-0.3, max=0.6),
        call("clamp", t=normal(9), min=0.6, max=-0.3),
        call("clamp_min", t=normal(9), min=0.1),
        call("clamp_max", t=normal(9), max=0.1),
        *(call(op, t=normal(2, 3)) for op in ("sinh", "cosh", "asinh")),
        call("rsqrt", t=uniform(0.5, 3, 2, 3)),
        call("acosh", t=uniform(1.5, 3, 2, 3)),
        call("atanh", t=uniform(-0.9, 0.9, 2, 3)),
    )
    known = (
        call("neg", t=tensor([-(2**31)], "i32")).gives([-(2**31)]),
        call("abs", t=tensor([-2, 0])).gives({"grad.t": [-3, 0]}, upstream=[tensor([3, 3])]),
        call("floor", t=HALVES).gives([-2, -1, 0, 2]),
        call("ceil", t=HALVES).gives([-1, 0, 1, 3]),
        call("trunc", t=HALVES).gives([-1, 0, 0, 2]),
        call("round", t=HALVES).gives([-2, 0, 0, 2]),
        call("frac", t=HALVES).gives([-0.5, -0.5, 0.5, 0.5]),
        call("floor", t=tensor([2**53 + 1], "i64")).gives([2**53 + 1]),
        call("sign", t=tensor([-inf, 0, 1e-300, nan])).gives([-1, 0, 1, 0]),
        call("exp", t=tensor([1, -inf, inf])).gives([e, 0, inf]),
        call("expm1", t=tensor([1e-30, -inf])).gives([1e-30, -1]),
        call("log", t=tensor([e, 0, -1])).gives([1, -inf, nan]),
        call("log1p", t=tensor([1, 1e-30, -1, -2])).gives([log(2), 1e-30, -inf, nan]),
        call("log2", t=tensor([0.125])).gives([-3]),
        call("log10", t=tensor([1000])).gives([3]),
        call("sqrt", t=tensor([4])).gives({"grad.t": [0.25]}, upstream=[tensor([1])]),
        call("reciprocal", t=tensor([4, -0.0])).gives([0.25, -inf]),
        call("sin", t=tensor([2**24 + 1, 2**53 + 1], "i64")).gives([0.10583256734754364, None]),
        call("cos", t=tensor([pi / 3, inf])).gives([0.5, nan]),
        call("tan", t=tensor([pi / 4])).gives([1]),
        call("asin", t=tensor([0.5, 2])).gives([pi / 6, nan]),
        call("acos", t=tensor([-1])).gives([pi]),
        call("atan", t=tensor([inf])).gives([pi / 2]),
        call("erf", t=tensor([1])).gives([0.8427007929497149]),
        call("erfc", t=tensor([10])).gives([2.088487583762545e-45]),
        call("pow_scalar", t=tensor([-1], "f32"), exponent=2.0**24 + 1).gives([-1]),
        call("pow_scalar", t=tensor([-4, 4, -inf]), exponent=0.5).gives([nan, 2, inf]),
        call("pow_scalar", t=tensor([-0.0, -inf]), exponent=-0.5).gives([inf, 0]),
        call("pow_scalar", t=tensor([-1]), exponent=1e30).gives(
            {"grad.t": [-1e30]}, upstream=[tensor([1])]
        ),
        call("clamp", t=tensor([0, 5, nan]), min=3.0, max=1.0).gives([1, 1, nan]),
        call("clamp_min", t=tensor([0, 1, 2]), min=1.0).gives(
            {"grad.t": [0, None, 1]}, upstream=[tensor([1, 1, 1])]
        ),
        call("clamp_max", t=tensor([2048], "f16"), max=2047.9).gives(
            {"result": [2048], "grad.t": [0]}, upstream=[tensor([1], "f16")]
        ),
        call("rsqrt", t=tensor([4, 0.0, -0.0, inf])).gives([0.5, inf, -inf, 0]),
        call("asinh", t=tensor([1e200])).gives({"grad.t": [1e-200]}, [tensor([1])]),
    )
    invalid = (call("frac", t=tensor([1], "i64")),)
