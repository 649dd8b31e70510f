from math import inf

from support.calls import call, normal, tensor
from support.family import FamilyChecks


def conv(op, input, weight, bias=None, **settings):
    """Settings that are left out take their defaults."""
    rank = int(op[-2])
    defaults = {"stride": 1, "padding": 0, "dilation": 1}
    if "transpose" in op:
        defaults["output_padding"] = 0
    defaults = {name: value if rank == 1 else [value] * rank for name, value in defaults.items()}
    return call(op, input=input, weight=weight, bias=bias, **defaults | {"groups": 1} | settings)


STEPS_2D = {"stride": [2, 1], "padding": [1, 2], "dilation": [1, 3], "groups": 2}
STEPS_3D = {"stride": [1, 2, 3], "padding": [0, 1, 2], "dilation": [2, 1, 1], "groups": 2}


class TestConv(FamilyChecks):
    samples = (
        conv(
            "conv1d",
            normal(2, 4, 9),
            normal(6, 2, 3),
            normal(6),
            stride=2,
            padding=3,
            dilation=2,
            groups=2,
        ),
        conv("conv1d", normal(3, 5), normal(2, 3, 2)),
        conv("conv2d", normal(2, 4, 5, 6), normal(6, 2, 2, 3), normal(6), **STEPS_2D),
        conv("conv2d", normal(0, 2, 3, 3), normal(3, 2, 2, 2), normal(3)),
        conv("conv3d", normal(2, 2, 4, 3, 5), normal(4, 1, 2, 3, 2), normal(4), **STEPS_3D),
        conv(
            "conv_transpose1d",
            normal(4, 5),
            normal(4, 3, 2),
            stride=2,
            dilation=3,
            output_padding=2,
        ),
        conv(
            "conv_transpose2d",
            normal(2, 4, 3, 4),
            normal(4, 3, 2, 3),
            normal(6),
            output_padding=[1, 2],
            **STEPS_2D,
        ),
        conv("conv_transpose2d", normal(0, 2, 3, 3), normal(2, 3, 2, 2), normal(3)),
        conv(
            "conv_transpose3d",
            normal(2, 4, 2, 3, 3),
            normal(4, 1, 2, 3, 2),
            normal(2),
            output_padding=[1, 0, 2],
            **STEPS_3D,
        ),
    )
    known = (
        conv("conv1d", tensor([[1, 2, 3]]), tensor([[[10, 1]]]), tensor([100])).gives(
            {
                "result": [[112, 123]],
                "grad.input": [[10, 21, 2]],
                "grad.weight": [[[5, 8]]],
                "grad.bias": [3],
            },
            upstream=[tensor([[1, 2]])],
        ),
        conv("conv1d", tensor([[1, 2]]), tensor([[[inf, 1]]]), padding=1).gives([[None, inf, inf]]),
        conv(
            "conv_transpose1d", tensor([[1, 2]]), tensor([[[10, 1]]]), stride=2, output_padding=1
        ).gives([[10, 1, 20, 2, 0]]),
        conv("conv_transpose1d", tensor([[1, 2]]), tensor([[[inf]]]), stride=2).gives(
            [[inf, None, inf]]
        ),
    )
    invalid = (
        conv("conv1d", normal(1, 2), normal(1, 1, 3)),
        conv("conv1d", normal(2, 4), normal(1, 1, 3)),
        conv("conv1d", normal(1, 4), normal(2, 1, 3), normal(1)),
        conv("conv1d", normal(1, 4), normal(1, 1, 3), stride=0),
        conv("conv1d", normal(1, 4), normal(1, 1, 3, dtype="f32")),
        conv("conv2d", normal(2, 4, 4), normal(3, 1, 1, 1), groups=2),
        conv("conv_transpose1d", normal(1, 4), normal(1, 1, 3), output_padding=1),
        conv("conv_transpose1d", normal(1, 1), normal(1, 1, 2), padding=1),
    )
