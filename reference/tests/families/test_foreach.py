from math import inf, nan

from support.calls import ask, call, normal, tensor, uniform
from support.family import FamilyChecks


def entries():
    return [normal(2, 3), normal(), normal(4)]


class TestForeach(FamilyChecks):
    samples = (
        call("foreach_add_scalar_", tensors=entries(), scalar=0.7),
        call("foreach_mul_scalar_", tensors=entries(), scalar=0.7),
        call("foreach_zero_", tensors=entries()),
        call("foreach_sqrt_", tensors=[uniform(0, 4, 2, 3), uniform(0, 4)]),
        call("foreach_add_list_", a=entries(), b=entries(), alpha=-2.0),
        call("foreach_lerp_scalar_", a=entries(), b=entries(), weight=0.7),
        *(call("foreach_norm", tensors=entries(), ord=p) for p in (0.0, 1.0, 2.0, 0.5, inf, -inf)),
    )
    known = (
        call("foreach_sqrt_", tensors=[tensor([4, -1])]).gives({"tensors[0]": [2, nan]}),
        call("foreach_add_list_", a=[tensor([1, 2])], b=[tensor(4)], alpha=0.5).gives(
            {"a[0]": [3, 4]}
        ),
        call("foreach_lerp_scalar_", a=[tensor([1])], b=[tensor([5])], weight=0.25).gives(
            {"a[0]": [2]}
        ),
        call("foreach_norm", tensors=[tensor([3e200, 4e200]), tensor([])], ord=2.0).gives(
            {"results[0]": 5e200, "results[1]": 0}
        ),
    )
    invalid = (
        call("foreach_add_scalar_", tensors=[tensor([1], "i32")], scalar=1.0),
        call("foreach_add_list_", a=entries(), b=[normal()], alpha=1.0),
        call("foreach_add_list_", a=[tensor([1], "i32")], b=[tensor([1], "i32")], alpha=0.5),
        call("foreach_lerp_scalar_", a=[normal(2)], b=[normal(2, dtype="f32")], weight=0.5),
        call("foreach_norm", tensors=[tensor([])], ord=inf),
    )


def test_an_empty_list_has_no_outputs():
    assert ask(call("foreach_zero_", tensors=[])) == {}
