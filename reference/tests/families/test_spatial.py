from itertools import product
from math import inf, nan

from support.calls import ask, call, normal, tensor, uniform
from support.family import FamilyChecks

PATCHES = {"kernel_size": [2, 3], "dilation": [2, 1], "padding": [1, 0], "stride": [1, 2]}


def sample_row(row, xs, mode=0, padding_mode=0):
    """Reads one row of pixels, whose first and last lie at -1 and 1."""
    grid = tensor([[[[x, 0] for x in xs]]])
    return call(
        "grid_sample",
        input=tensor([[[row]]]),
        grid=grid,
        mode=mode,
        padding_mode=padding_mode,
        align_corners=1,
    )


def resize(input, output_size, mode, align_corners=0):
    return call(
        "interpolate", input=input, output_size=output_size, mode=mode, align_corners=align_corners
    )


class TestSpatial(FamilyChecks):
    samples = (
        call("im2col", input=normal(2, 2, 4, 6), **PATCHES),
        call("im2col", input=normal(2, 4, 6), **PATCHES),
        call("col2im", input=normal(2, 12, 8), output_size=[4, 6], **PATCHES),
        call("col2im", input=normal(6, 8), output_size=[4, 6], **PATCHES),
        call("pixel_shuffle", input=normal(2, 8, 2, 3), factor=2),
        call("pixel_unshuffle", input=normal(2, 3, 6), factor=3),
        *(
            call(
                "grid_sample",
                input=normal(2, 2, *image),
                grid=uniform(-reach, reach, 2, *image, len(image)),
                mode=mode,
                padding_mode=padding,
                align_corners=align,
            )
            for image, reach, modes in (((3, 4), 1.5, 3), ((1, 5), 12, 3), ((2, 3, 4), 2, 2))
            for mode, padding, align in product(range(modes), range(3), range(2))
        ),
        resize(normal(2, 2, 5), [7], 0),
        resize(normal(1, 2, 5, 3, 2), [2, 7, 4], 0),
        *(
            resize(normal(2, 2, 5, 3), size, mode, align)
            for size, mode, align in product(([3, 7], [1, 3]), range(3), range(2))
        ),
        *(resize(normal(1, 2, 2, 5, 3), [5, 2, 4], 3, align) for align in range(2)),
    )
    known = (
        call("pixel_shuffle", input=tensor([[[1]], [[2]], [[3]], [[4]]]), factor=2).gives(
            [[[1, 2], [3, 4]]]
        ),
        call(
            "col2im",
            input=tensor([[1, 2], [10, 20]]),
            output_size=[1, 3],
            kernel_size=[1, 2],
            dilation=[1, 1],
            padding=[0, 0],
            stride=[1, 1],
        ).gives([[[1, 12, 20]]]),
        sample_row([2, 4, 8], [0.5, 1.5, 1e30, nan]).gives([[[[6, 4, 0, None]]]]),
        sample_row([2, 4, 8], [1.5, -1e30], padding_mode=1).gives([[[[8, 2]]]]),
        sample_row([2, 4, 8], [1.5, 1e30], padding_mode=2).gives([[[[6, None]]]]),
        sample_row([2, 4, 8], [0.4, 0.5], mode=1).gives([[[[4, None]]]]),
        sample_row([2, 4, 8], [0.5, 0]).gives(
            {"grad.grid": [[[[4, 0], [None, 0]]]]}, upstream=[tensor([[[[1, 1]]]])]
        ),
        resize(tensor([[[[0, 4]]]]), [1, 4], 1).gives([[[[0, 1, 3, 4]]]]),
        resize(tensor([[[[0, 32]]]]), [1, 3], 2, align_corners=1).gives([[[[0, 16, 32]]]]),
        resize(tensor([[[[0, 4, inf]]]]), [1, 3], 1).gives([[[[0, None, None]]]]),
        resize(tensor([[list(range(26))]]), [22], 0).gives([[[i * 26 // 22 for i in range(22)]]]),
    )
    invalid = (
        call("im2col", input=normal(1, 4, 2), **PATCHES),
        call("col2im", input=normal(6, 7), output_size=[4, 6], **PATCHES),
        call("col2im", input=normal(5, 8), output_size=[4, 6], **PATCHES),
        call("pixel_shuffle", input=normal(3, 2, 2), factor=2),
        call("pixel_unshuffle", input=normal(1, 2, 3), factor=2),
        sample_row([1], [0], mode=3),
        sample_row([], [0]),
        resize(normal(1, 1, 3), [4], 1),
        resize(normal(1, 1, 3), [0], 0),
    )


def test_the_cubic_slopes_of_a_far_point_cancel_only_within_rounding():
    sample = sample_row([2, 4, 8], [-1e9], mode=2, padding_mode=1)
    gradient = ask(sample, [tensor([[[[1]]]])])["grad.grid"]
    assert abs(gradient.want.flat[0]) < 1e-16 < gradient.bound.flat[0] < 1e-12
