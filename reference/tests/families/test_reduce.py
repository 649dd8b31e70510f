from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestReduce(FamilyChecks):
    samples = (
        call("sum_dim", t=normal(2, 3, 4), dim=-2, keepdim=0),
        call("sum_dim", t=normal(2, 0), dim=1, keepdim=1),
        call("sum_dim", t=normal(), dim=0, keepdim=1),
    )
    known = (call("sum_dim", t=tensor([[1, 2], [3, 4]]), dim=0, keepdim=0).gives([4, 6]),)
    invalid = (call("sum_dim", t=normal(2), dim=1, keepdim=0),)
