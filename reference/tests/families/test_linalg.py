from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestLinalg(FamilyChecks):
    samples = (
        call("matmul", a=normal(2, 1, 3, 4), b=normal(5, 4, 2)),
        call("matmul", a=normal(3), b=normal(3)),
        call("matmul", a=normal(3), b=normal(2, 3, 4)),
        call("matmul", a=normal(2, 3), b=normal(3)),
        call("matmul", a=normal(2, 0), b=normal(0, 3)),
    )
    known = (call("matmul", a=tensor([[1, 2]]), b=tensor([[3], [4]])).gives([[11]]),)
    invalid = (call("matmul", a=normal(2, 3), b=normal(2, 3)),)
