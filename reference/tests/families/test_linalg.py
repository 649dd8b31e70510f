from math import exp, inf, nan

import numpy as np
from support.calls import ask, call, normal, tensor
from support.family import FamilyChecks


def attention(query, key, value, **changes):
    settings = {"dropout_p": 0.0, "is_causal": 0, "scale": 0.0} | changes
    return call("scaled_dot_product_attention", query=query, key=key, value=value, **settings)


def addmm(bias, mat1, mat2, beta, alpha):
    return call("addmm", bias=bias, mat1=mat1, mat2=mat2, beta=beta, alpha=alpha)


def cosine(a, b, dim=0, eps=1e-8):
    return call("cosine_similarity", a=a, b=b, dim=dim, eps=eps)


def distance(x, y, p):
    return call("cdist", x=tensor([x]), y=tensor([y]), p=p)


ROW, COLUMN = tensor([[1, 2]]), tensor([[3], [4]])
KEYS, VALUES = tensor([[0], [1]]), tensor([[10], [20]])


class TestLinalg(FamilyChecks):
    samples = (
        call("matmul", a=normal(2, 1, 3, 4), b=normal(5, 4, 2)),
        call("matmul", a=normal(3), b=normal(3)),
        call("matmul", a=normal(3), b=normal(2, 3, 4)),
        call("matmul", a=normal(2, 3), b=normal(3)),
        call("matmul", a=normal(2, 0), b=normal(0, 3)),
        addmm(normal(4), normal(2, 3), normal(3, 4), beta=-2, alpha=3),
        addmm(normal(2, 1), normal(2, 3), normal(3, 4), beta=0, alpha=1),
        call("linear", input=normal(2, 2, 3), weight=normal(4, 3), bias=normal(4)),
        call("linear", input=normal(2, 3), weight=normal(3)),
        call("bilinear", input1=normal(2, 2, 3), input2=normal(2, 2, 4), weight=normal(5, 3, 4)),
        call(
            "bilinear", input1=normal(3), input2=normal(4), weight=normal(2, 3, 4), bias=normal(2)
        ),
        *(call("cdist", x=normal(2, 3, 4), y=normal(5, 4), p=p) for p in (0.5, 1, 2, 3, inf)),
        cosine(normal(2, 3), normal(3), dim=-1),
        cosine(normal(2, 3), normal(1, 3)),
        attention(normal(2, 2, 3, 4), normal(2, 2, 5, 4), normal(2, 2, 5, 4), is_causal=1),
        attention(normal(2, 5, 4), normal(3, 4), normal(3, 2), is_causal=1, scale=0.3),
        attention(normal(2, 3, 4), normal(2, 5, 4), normal(2, 5, 2), attn_mask=normal(3, 5)),
        *(call("pdist", t=normal(4, 3), p=p) for p in (2.0, 1.5)),
        call(
            "einsum",
            a=normal(2, 3, 4),
            a_labels=[0, 1, 2],
            b=normal(5, 3),
            b_labels=[3, 1],
            labels=[3, 0],
        ),
        call("einsum", a=normal(3, 2, 3), a_labels=[8, 9, 8], b_labels=[], labels=[9, 8]),
        call(
            "grouped_matmul",
            a=normal(5, 8, dtype="f32"),
            b=normal(3, 8, 8, dtype="f32"),
            ends=tensor([2, 2, 5], "i32"),
        ),
        call(
            "scaled_matmul",
            a=normal(2, 16, dtype="f8e4m3"),
            b=normal(16, 16, dtype="f8e5m2"),
            scale_a=tensor(0.3, "f32"),
            scale_b=tensor(2, "f32"),
            dtype=6,
        ),
        *(
            call(
                "grouped_attention",
                query=normal(2, 4, 3, 2),
                key=normal(2, 2, 5, 2),
                value=normal(2, 2, 5, 2),
                key_lengths=tensor([5, 4], "i64"),
                is_causal=causal,
                window=2 * causal,
                scale=0.0,
            )
            for causal in (0, 1)
        ),
        *(
            call("rope", t=normal(2, 3, 6), features=4, offset=5, base=100.0, interleaved=flag)
            for flag in (0, 1)
        ),
    )
    known = (
        call("matmul", a=ROW, b=COLUMN).gives([[11]]),
        addmm(tensor([5]), ROW, COLUMN, beta=2, alpha=-1).gives([[-1]]),
        addmm(tensor([nan]), ROW, COLUMN, beta=0, alpha=2).gives([[22]]),
        addmm(tensor([1]), tensor([[nan, 1]]), COLUMN, beta=1, alpha=0).gives([[None]]),
        call("linear", input=ROW, weight=tensor([[3, 4]]), bias=tensor([1])).gives([[12]]),
        call("bilinear", input1=ROW, input2=tensor([[3]]), weight=tensor([[[4], [5]]])).gives(
            [[42]]
        ),
        distance([3, 0], [0, 4], 2).gives([[5]]),
        distance([3, 1], [0, 1], 0).gives([[1]]),
        distance([3e200, 0], [0, 4e200], 2).gives([[5e200]]),
        distance([1, 2], [1, 2], 2).gives({"grad.x": [[0, 0]]}, upstream=[tensor([[1]])]),
        distance([2, -2], [0, 0], inf).gives({"grad.x": [[0.5, -0.5]]}, upstream=[tensor([[1]])]),
        cosine(tensor([3, 4]), tensor([0, 0])).gives(0),
        # Below eps the norm is a constant, so the result is linear in a.
        cosine(tensor([1, 0]), tensor([3, 4]), eps=2).gives(
            {"result": 0.3, "grad.a": [0.3, 0.4]}, upstream=[tensor(1)]
        ),
        attention(tensor([[1], [1]]), KEYS, VALUES, is_causal=1).gives(
            [[10], [(10 + 20 * exp(1)) / (1 + exp(1))]]
        ),
        attention(
            tensor([[1], [1]]), KEYS, VALUES, attn_mask=tensor([[-inf, 0], [-inf, -inf]])
        ).gives([[20], [None]]),
        call(
            "rope", t=tensor([[1, 0], [1, 0]]), features=2, offset=0, base=10.0, interleaved=0
        ).gives([[1, 0], [0.5403023058681398, 0.8414709848078965]]),
        call(
            "grouped_attention",
            query=tensor([[[[0], [0]]]]),
            key=normal(1, 1, 4, 1),
            value=tensor([[[[1], [2], [4], [8]]]]),
            key_lengths=tensor([3], "i32"),
            is_causal=1,
            window=2,
            scale=0.0,
        ).gives([[[[1.5], [3]]]]),
        call(
            "grouped_matmul",
            a=tensor([[1], [2], [3]]),
            b=tensor([[[10]], [[100]]]),
            ends=tensor([1, 3], "i32"),
        ).gives(
            {"result": [[10], [200], [300]], "grad.b": [[[1]], [[5]]]}, [tensor([[1], [1], [1]])]
        ),
        call(
            "scaled_matmul",
            a=tensor([[1], [2]], "f8e4m3"),
            b=tensor([[3]], "f8e4m3"),
            scale_a=tensor([[1], [10]], "f32"),
            scale_b=tensor([[0.5]], "f32"),
            dtype=6,
        ).gives([[1.5], [30]]),
    )
    invalid = (
        call("matmul", a=normal(2, 3), b=normal(2, 3)),
        addmm(normal(3), normal(2, 3), normal(3, 4), beta=1, alpha=1),
        addmm(*(tensor([[1]], "i32") for _ in range(3)), beta=0.5, alpha=1),
        call("linear", input=normal(2, 3), weight=normal(3, 4)),
        call("bilinear", input1=normal(2, 3), input2=normal(1, 4), weight=normal(5, 3, 4)),
        distance([1], [2], -1),
        distance([1], [2, 3], 2),
        cosine(normal(2), normal(2), dim=1),
        attention(normal(2, 3), normal(2, 4), normal(2, 4)),
        attention(normal(2, 3), normal(2, 3), normal(2, 3), attn_mask=normal(2, 2), is_causal=1),
        call("einsum", a=normal(2), a_labels=[0], b=normal(3), b_labels=[0], labels=[]),
        call("rope", t=normal(2, 4), features=3, offset=0, base=10.0, interleaved=0),
    )


def test_only_equal_terms_may_all_be_lost_in_a_bias():
    count, term = 1000, 0.49 * 2.0**-23
    terms = np.stack([np.full(count, term), np.linspace(0.5, 1.5, count) * term])
    ones, bias = tensor(np.ones((1, count)), "f32"), tensor([1], "f32")
    answer = ask(call("linear", input=tensor(terms, "f32"), weight=ones, bias=bias), runs=64)
    one_by_one = np.cumsum([1, *terms[0]], dtype=np.float32)[-1]
    want, bound = answer["result"].want, answer["result"].bound
    assert bound[1] < abs(one_by_one - want[0]) <= bound[0]
