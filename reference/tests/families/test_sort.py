from math import inf, nan

from support.calls import call, normal, tensor
from support.family import FamilyChecks

REPEATS = tensor([[3, 1, 3], [-2, 1, 5]])


class TestSort(FamilyChecks):
    samples = (
        *(
            call(op, t=normal(*shape), dim=dim, descending=descending)
            for op in ("sort", "argsort")
            for shape, dim, descending in (((4, 2, 3), 0, 0), ((2, 5), -1, 1), ((), 0, 0))
        ),
        call("sort", t=normal(2, 0), dim=1, descending=0),
        call("topk", t=normal(5, 2), k=3, dim=0, largest=1, sorted=1),
        call("topk", t=normal(2, 5), k=1, dim=-1, largest=0, sorted=0),
        call("topk", t=normal(3), k=0, dim=0, largest=1, sorted=1),
        call("unique", t=REPEATS, sorted=1, return_inverse=1),
        call("unique", t=REPEATS, sorted=0, return_inverse=0),
        call("unique", t=normal(), sorted=1, return_inverse=1),
        call("searchsorted", sorted_seq=tensor([0, 0.5, 1]), values=normal(2, 3)),
        call("searchsorted", sorted_seq=tensor([[-1, 1], [0, 2]]), values=normal(2, 3)),
    )
    known = (
        call("sort", t=tensor([nan, inf, 1]), dim=0, descending=0).gives(
            {"values": [1, inf, nan], "indices": [2, 1, 0]}
        ),
        call("sort", t=tensor([2, 1, 2]), dim=0, descending=0).gives(
            {"grad.t": [None, 5, None]}, [tensor([5, 6, 7])]
        ),
        call("topk", t=tensor([1, 3, 1, 4, 3]), k=2, dim=0, largest=1, sorted=1).gives(
            {"values": [4, 3], "grad.t": [0, None, 0, 5, None]}, [tensor([5, 6])]
        ),
        call("topk", t=tensor([1, 3, 2]), k=2, dim=0, largest=1, sorted=0).gives(
            {"grad.t": [0, None, None]}, [tensor([5, 6])]
        ),
        call("topk", t=tensor([1, 3, 2]), k=2, dim=0, largest=1, sorted=0).gives(
            {"grad.t": [0, 5, 5]}, [tensor([5, 5])]
        ),
        call("unique", t=tensor([nan, 0, nan, -0.0]), sorted=1, return_inverse=0).gives(
            {"values": [0, nan, nan]}
        ),
        call("searchsorted", sorted_seq=tensor([1, 2, 2, nan]), values=tensor([2, 3, nan])).gives(
            [1, 3, 3]
        ),
        call(
            "searchsorted", sorted_seq=tensor([2**53], "f64"), values=tensor([2**53 + 1], "i64")
        ).gives([1]),
    )
    invalid = (
        call("sort", t=normal(2), dim=1, descending=0),
        call("topk", t=normal(2), k=3, dim=0, largest=1, sorted=1),
        call("topk", t=normal(), k=0, dim=0, largest=1, sorted=1),
        call("searchsorted", sorted_seq=normal(), values=normal(2)),
        call("searchsorted", sorted_seq=tensor([2, 1]), values=normal(2)),
        call("searchsorted", sorted_seq=tensor([[1, 2]]), values=normal(2, 2)),
    )
