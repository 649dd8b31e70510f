from itertools import product
from math import inf, nan

from support.calls import call, normal, tensor
from support.family import FamilyChecks

WINDOW_2D = {"kernel_size": [3, 2], "stride": [2, 3], "padding": [1, 0]}


def max_pool(input, **settings):
    defaults = {"kernel_size": 2, "stride": 2, "padding": 0, "dilation": 1, "ceil_mode": 0}
    return call("max_pool1d", input=input, **defaults | settings)


def avg_pool(input, **settings):
    defaults = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": 1, "count_include_pad": 1}
    return call("avg_pool1d", input=input, **defaults | settings)


class TestPool(FamilyChecks):
    samples = (
        max_pool(normal(2, 3, 8), kernel_size=3, padding=1, dilation=2, ceil_mode=1),
        max_pool(normal(2, 5), padding=1, ceil_mode=1),
        avg_pool(normal(2, 3, 6)),
        *(
            call(
                "max_pool2d", input=normal(2, 2, 6, 7), dilation=[1, 2], ceil_mode=ceil, **WINDOW_2D
            )
            for ceil in (0, 1)
        ),
        *(
            call(
                "avg_pool2d",
                input=normal(2, 6, 7),
                ceil_mode=ceil,
                count_include_pad=pad,
                **WINDOW_2D,
            )
            for ceil, pad in product((0, 1), repeat=2)
        ),
        *(
            call(op, input=normal(2, 2, 5, 7), output_size=size)
            for op in ("adaptive_avg_pool2d", "adaptive_max_pool2d")
            for size in ([3, 4], [1, 1], [8, 2])
        ),
        call(
            "max_pool3d",
            input=normal(1, 2, 4, 3, 4),
            kernel_size=[2, 2, 3],
            stride=[2, 1, 1],
            padding=[1, 0, 1],
            dilation=[1, 2, 1],
            ceil_mode=1,
        ),
        call(
            "avg_pool3d",
            input=normal(2, 4, 3, 4),
            kernel_size=[2, 2, 3],
            stride=[2, 1, 2],
            padding=[1, 0, 1],
            ceil_mode=1,
            count_include_pad=0,
        ),
        call("adaptive_avg_pool1d", input=normal(2, 7), output_size=3),
        call("adaptive_avg_pool3d", input=normal(2, 3, 5, 2), output_size=[2, 3, 3]),
    )
    known = (
        max_pool(tensor([[1, nan, nan, 2, -inf, 3]])).gives([[nan, nan, 3]]),
        max_pool(tensor([[1, 2, 3, 3]])).gives(
            {"grad.input": [[0, 5, None, None]]}, upstream=[tensor([[5, 7]])]
        ),
        max_pool(tensor([[4]]), padding=1, dilation=2).gives(
            {"result": [[-inf]], "grad.input": [[0]]}, upstream=[tensor([[1]])]
        ),
        avg_pool(tensor([[3, 6, 9, 12]])).gives([[3, 9, 6]]),
        avg_pool(tensor([[3, 6, 9, 12]]), count_include_pad=0).gives([[4.5, 9, 12]]),
        call("adaptive_avg_pool2d", input=tensor([[[1, 3, 7]]]), output_size=[1, 2]).gives(
            [[[2, 5]]]
        ),
        call("adaptive_max_pool2d", input=tensor([[[1, 3]]]), output_size=[0, 2]).gives(
            {"grad.input": [[[0, 0]]]}, upstream=[normal(1, 0, 2)]
        ),
    )
    invalid = (
        max_pool(normal(1, 1)),
        max_pool(normal(1, 4), padding=2),
        max_pool(normal(0, 4)),
        avg_pool(normal(4)),
        call("adaptive_avg_pool2d", input=normal(1, 0, 2), output_size=[1, 1]),
        call("adaptive_max_pool2d", input=normal(1, 2, 2), output_size=[-1, 1]),
    )
