from math import nan

import numpy as np
from support.calls import ask, call, integers, normal, tensor
from support.family import FamilyChecks

from assay_reference.ops.index import MAX, MEAN, SUM


def index(values):
    return tensor(values, "i64")


def bags(weight, indices, offsets, mode):
    return call(
        "embedding_bag", weight=weight, indices=index(indices), offsets=index(offsets), mode=mode
    )


def embedding(weight, indices, padding_idx=-1, scale_grad_by_freq=0, sparse=0):
    options = {"padding_idx": padding_idx, "scale_grad_by_freq": scale_grad_by_freq}
    return call("embedding", weight=weight, indices=index(indices), sparse=sparse, **options)


CONTESTED = call(
    "scatter", t=tensor([1, 2, 3]), dim=0, index=index([2, 0, 2]), src=tensor([7, 8, 9])
)


class TestIndex(FamilyChecks):
    samples = (
        call("index_select", t=normal(2, 4), dim=-1, index=integers(0, 4, 6, dtype="i32")),
        call("index_select", t=normal(), dim=0, index=index([0])),
        call("gather", t=normal(3, 4), dim=1, index=integers(0, 4, 2, 6)),
        call("index_add", t=normal(3, 2), dim=0, index=index([2, 0, 2]), src=normal(3, 2)),
        call("scatter", t=normal(3, 3), dim=0, index=index([[2, 0], [1, 2]]), src=normal(2, 2)),
        call("scatter_add", t=normal(3, 2), dim=1, index=integers(0, 2, 2, 5), src=normal(2, 5)),
        call("select_scatter", input=normal(2, 3, 4), src=normal(4), dim=1, index=-1),
        call("narrow_scatter", input=normal(3, 4), src=normal(2), dim=-1, start=-2),
        call("masked_fill", t=normal(3), mask=integers(0, 2, 4, 3), value=-2.0),
        call("where", condition=integers(0, 2, 4, 3), x=normal(3), y=normal(dtype="f16")),
        call("nonzero", t=tensor([[0, 2, 0], [-1, 0, 3]])),
        call("nonzero", t=tensor(5)),
        *(bags(normal(4, 3), [1, 3, 1, 0, 2, 1], [0, 3, 3], mode) for mode in (SUM, MEAN, MAX)),
        embedding(normal(4, 3), [[1, 3], [1, 0]]),
        embedding(normal(4, 3), [1, 3, 1, 0], padding_idx=3, scale_grad_by_freq=1).skipping(
            finite_differences="these options make the gradient differ from the derivative",
            second="PyTorch forgets the frequencies: see the fault embedding-second-frequency",
        ),
        call(
            "index_tensors",
            t=normal(3, 2, 4),
            dims=[0, -1],
            indices=[index([[2], [-1]]), index([0, 3, 3])],
        ),
        call(
            "index_put",
            t=normal(2, 4),
            dims=[1],
            indices=[index([3, -4])],
            values=normal(2),
            accumulate=0,
        ),
        call(
            "index_put",
            t=normal(3, 2),
            dims=[0],
            indices=[index([2, 0, 2])],
            values=normal(3, 2),
            accumulate=1,
        ),
        call("masked_scatter", t=normal(2, 3), mask=index([1, 0, 1]), src=normal(5)),
        call("slice_scatter", input=normal(2, 6), src=normal(2, 2), dim=1, start=1, end=-1, step=2),
        call("scatter_value", t=normal(3, 2), dim=0, index=index([[2, 0]]), value=1.0),
        *(
            call(
                "scatter_reduce",
                t=normal(4),
                dim=0,
                index=index([2, 0, 2]),
                src=normal(3),
                reduction=reduction,
                include_self=flag,
            )
            for reduction in range(5)
            for flag in (0, 1)
        ),
    )
    known = (
        call(
            "scatter_add", t=tensor([1, 2]), dim=0, index=index([1, 1]), src=tensor([10, 20, 40])
        ).gives({"result": [1, 32], "grad.src": [5, 5, 0]}, [tensor([3, 5])]),
        CONTESTED.gives({"grad.t": [0, 5, 0], "grad.src": [None, 4, None]}, [tensor([4, 5, 6])]),
        call(
            "select_scatter", input=tensor([[1, 2]], "i32"), src=tensor([-3.9, nan]), dim=0, index=0
        ).gives([[-3, None]]),
        call("where", condition=tensor([nan, -0.0]), x=tensor(1), y=tensor(2)).gives([1, 2]),
        bags(tensor([[2], [nan]]), [0, 1, 1, 0], [0, 2, 4], MAX).gives([[nan], [nan], [0]]),
        bags(tensor([[2], [2], [1], [5]]), [0, 1, 2, 3, 3], [0, 3], MAX).gives(
            {"result": [[2], [5]], "grad.weight": [[None], [None], [0], [4]]}, [tensor([[3], [4]])]
        ),
        embedding(normal(3, 1), [0, 0, 1], padding_idx=1, scale_grad_by_freq=1).gives(
            {"grad.weight": [[3], [0], [0]]}, [tensor([[2], [4], [8]])]
        ),
        call(
            "scatter_reduce",
            t=tensor([5]),
            dim=0,
            index=index([0]),
            src=tensor([5]),
            reduction=3,
            include_self=0,
        ).gives({"grad.t": [0], "grad.src": [2]}, [tensor([2])]),
    )
    invalid = (
        call("index_select", t=normal(2), dim=0, index=index([-1])),
        call("gather", t=normal(2, 2), dim=0, index=index([[0, 0, 0]])),
        call("index_add", t=normal(2), dim=0, index=index([0]), src=normal(2)),
        call("scatter", t=normal(2), dim=0, index=index([0, 1]), src=normal(1)),
        call("scatter_add", t=normal(2), dim=0, index=index([0]), src=normal(1, dtype="f32")),
        call("narrow_scatter", input=normal(3), src=normal(2), dim=0, start=2),
        bags(normal(2, 2), [0, 1], [1], SUM),
        bags(normal(2, 2), [0, 1], [0, 2, 1], SUM),
        embedding(normal(2, 2), [0], padding_idx=2),
        embedding(normal(2, 2), [0], sparse=1),
        call("index_tensors", t=normal(2), dims=[0], indices=[index([2])]),
        call("masked_scatter", t=normal(2), mask=index([1, 1]), src=normal(1)),
    )


def test_a_long_sum_of_equal_terms_may_drift_but_not_stall():
    count = 2**15
    for term in np.random.default_rng(0).uniform(1, 2, 20).astype(np.float32):
        src = tensor(np.full(count, term), "f32")
        sample = call("index_add", t=tensor([0], "f32"), dim=0, index=index([0] * count), src=src)
        answer = ask(sample, runs=16)["result"]
        one_by_one = np.cumsum(src.values, dtype=np.float32)[-1]
        assert abs(one_by_one - answer.want) <= answer.bound < 2e-3 * answer.want


def test_scatter_accepts_each_value_written_to_a_place():
    answer = ask(CONTESTED)["result"]
    assert answer.rule == {"name": "one_of"}
    assert [set(place) for place in answer.want.T] == [{8}, {2}, {7, 9}]


def test_small_equal_terms_may_all_be_lost_in_a_large_first_term():
    count, term = 3000, 0.49 * 2.0**-23
    src = tensor(np.full(count, term), "f32")
    sample = call("index_add", t=tensor([1], "f32"), dim=0, index=index([0] * count), src=src)
    answer = ask(sample, runs=64)["result"]
    one_by_one = np.cumsum([1, *src.values], dtype=np.float32)[-1]
    assert one_by_one == 1
    assert abs(one_by_one - answer.want) <= answer.bound < 2 * count * term
