from math import inf, log, nan, sqrt

from support.calls import call, normal, tensor
from support.family import FamilyChecks

WHOLE = ("sum", "mean", "prod", "min", "max", "norm", "var", "std_op", "median")
COUNTING = ("count_nonzero", "any", "all")
SUMMING = ("sum_dim", "mean_dim", "prod_dim", "logsumexp")
SELECTING = ("min_dim", "max_dim", "argmin", "argmax", "median_dim")
ORDERS = (2.0, 1.0, 0.0, 3.0, 0.5, 1.5, -1.0, -1.3, inf, -inf)
ONE = [tensor(1)]


def along(op, values, **args):
    return call(op, t=tensor(values), dim=0, keepdim=0, **args)


def scan(op, values):
    return call(op, t=tensor(values), dim=0)


class TestReduce(FamilyChecks):
    samples = (
        *(call(op, t=normal(2, 3)) for op in WHOLE + COUNTING),
        *(call(op, t=normal(0, 2)) for op in ("sum", "prod", "norm", *COUNTING)),
        *(
            call(op, t=normal(2, 3, 4), dim=dim, keepdim=keepdim)
            for op in (*SUMMING, *SELECTING, "var_dim", "std_dim")
            for dim, keepdim in ((-3, 0), (1, 1))
        ),
        *(call(op, t=normal(), dim=0, keepdim=1) for op in SUMMING + SELECTING),
        *(call(op, t=normal(2, 0), dim=1, keepdim=1) for op in SUMMING),
        *(call("sum_dims", t=normal(2, 3, 4), dims=dims, keepdim=1) for dims in ([], [-1, 0])),
        *(call("norm_p_dim", t=normal(3, 4), p=p, dim=0, keepdim=0) for p in ORDERS if p),
        call("count_nonzero_dim", t=tensor([[0, 1, 2], [0, 0, 3]]), dim=-1),
        *(
            call(op, t=normal(*shape), dim=0)
            for op in ("cumsum", "cumprod")
            for shape in ((5, 2, 3), (), (0, 2))
        ),
        *(
            call(op, t=normal(2, 3, 4), dims=[-1, 0], keepdim=1)
            for op in ("mean_dims", "amin", "amax")
        ),
        call("any_dims", t=tensor([[[0, 0]], [[0, 2]]]), dims=[2, 1], keepdim=0),
        *(
            call("var_dims", t=normal(2, 3, 4), dims=[0, 2], unbiased=flag, keepdim=0)
            for flag in (0, 1)
        ),
    )
    known = (
        along("sum_dim", [[1, 2], [3, 4]]).gives([4, 6]),
        call("mean", t=tensor([1e308, 1e308])).gives(1e308),
        call("var", t=tensor([1, 2, 6])).gives({"result": 7, "grad.t": [-2, -1, 3]}, ONE),
        call("var", t=tensor([1e9, 1e9 + 1])).gives(0.5),
        call("var", t=tensor([3])).gives(nan),
        call("std_op", t=tensor([-1e200, 1e200])).gives(sqrt(2) * 1e200),
        call("std_op", t=tensor([2, 2])).gives({"result": 0, "grad.t": [None, None]}, ONE),
        call("norm", t=tensor([3e-200, 4e-200])).gives(
            {"result": 5e-200, "grad.t": [0.6, 0.8]}, ONE
        ),
        along("norm_p_dim", [0, -2, nan], p=0.0).gives(2),
        along("norm_p_dim", [1, -2, 2], p=inf).gives({"grad.t": [0, -0.5, 0.5]}, ONE),
        along("logsumexp", [-1e30] * 4).gives({"grad.t": [0.25] * 4}, ONE),
        along("logsumexp", [0, 0, -inf]).gives({"result": log(2), "grad.t": [0.5, 0.5, 0]}, ONE),
        call("prod", t=tensor([2, 0, 3])).gives({"result": 0, "grad.t": [0, 6, 0]}, ONE),
        call("prod", t=tensor([2, 0, 0])).gives({"grad.t": [0, 0, 0]}, ONE),
        call("prod", t=tensor([1e300] * 20 + [0])).gives(0),
        call("prod", t=tensor([1e200, 1e200, 1e-200])).gives(1e200),
        call("prod", t=tensor([1e-200, 1e-200, 1e200])).gives(None),
        scan("cumprod", [2, 0, 3, 0]).gives(
            {"result": [2, 0, 0, 0], "grad.t": [1, 8, 0, 0]}, [tensor([1, 1, 1, 1])]
        ),
        scan("cumprod", [1e-160, 1e-150, 1e200]).gives([1e-160, 1e-310, None]),
        scan("cumsum", [1, 2, 3]).gives(
            {"result": [1, 3, 6], "grad.t": [7, 6, 4]}, [tensor([1, 2, 4])]
        ),
        scan("cumsum", [1e308, -1e308, 1e308]).gives([1e308, 0, None]),
        call("max", t=tensor([3, 1, 3])).gives({"result": 3, "grad.t": [0.5, 0, 0.5]}, ONE),
        call("min", t=tensor([3, nan, 1])).gives(nan),
        along("max_dim", [3, 1, 3]).gives({"grad.t": [1, 0, 0]}, ONE),
        along("argmin", [3, 1, 1]).gives(1),
        along("argmax", [inf, nan, nan]).gives(1),
        call("median", t=tensor([4, 1, 3, 2])).gives(2),
        call("median", t=tensor([2, 1, 2])).gives({"grad.t": [0.5, 0, 0.5]}, ONE),
        call("median", t=tensor([1, nan, 2])).gives(nan),
        call("median", t=tensor([])).gives(nan),
        along("median_dim", [2, 1, 2]).gives({"values": 2, "grad.t": [None, 0, None]}, ONE),
        call("any", t=tensor([0, nan])).gives(1),
        call("all", t=tensor([1, -0.0])).gives(0),
        call("amax", t=tensor([[1, 5], [5, 2]]), dims=[0, 1], keepdim=0).gives(
            {"result": 5, "grad.t": [[0, 3], [3, 0]]}, [tensor(6)]
        ),
    )
    invalid = (
        call("sum_dim", t=normal(2), dim=1, keepdim=0),
        call("sum_dims", t=normal(2, 2), dims=[0, -2], keepdim=0),
        call("mean", t=tensor([1], "i64")),
        call("max", t=normal(0)),
        call("median", t=tensor([], "i32")),
        *(along(op, []) for op in SELECTING),
        along("norm_p_dim", [1], p=nan),
        along("norm_p_dim", [], p=-1.0),
        call("amin", t=normal(2), dims=[], keepdim=0),
    )
