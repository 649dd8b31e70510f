from support.calls import call, normal, tensor
from support.family import FamilyChecks

from assay_reference.ops.shape import CIRCULAR, CONSTANT, REFLECT, REPLICATE

ROW = tensor([[1, 2, 3]])


def pad_mode(t, padding, mode):
    return call("pad_mode", t=t, padding=padding, mode=mode, value=7.0)


class TestShape(FamilyChecks):
    samples = (
        call("reshape", t=normal(2, 3, 4), shape=[4, -1]),
        call("flatten", t=normal(2, 3, 4, 2), start_dim=1, end_dim=-2),
        call("flatten", t=normal(), start_dim=0, end_dim=-1),
        call("transpose", t=normal(2, 3, 4), dim0=0, dim1=-1),
        call("permute", t=normal(2, 3, 4), dims=[1, -1, 0]),
        call("select", t=normal(2, 3), dim=1, index=-1),
        call("narrow", t=normal(2, 5), dim=-1, start=-4, length=2),
        call("squeeze", t=normal(1, 3, 1), dim=2),
        call("squeeze", t=normal(1, 3), dim=1),
        call("unsqueeze", t=normal(2, 3), dim=-2),
        call("expand", t=normal(3, 1), shape=[2, -1, 4]),
        call("movedim", t=normal(2, 3, 4), src=0, dst=-1),
        call("diagonal", t=normal(3, 2, 4), offset=1, dim1=-1, dim2=0),
        call("repeat", t=normal(2, 3), repeats=[2, 1, 3]),
        call("tile", t=normal(2, 3), reps=[2]),
        call("flip", t=normal(2, 3, 4), dims=[-1, 0]),
        call("roll", t=normal(2, 5), shift=-7, dim=1),
        call("cat2", a=normal(2, 3), b=normal(2, 1, dtype="f16"), dim=-1),
        call("cat", tensors=[normal(2, 3), normal(0), normal(1, 3)], dim=0),
        call("stack", tensors=[normal(2, 3), tensor([[1, 2, 3]] * 2, "i32")], dim=-1),
        call("chunk", t=normal(2, 6), chunks=4, dim=1),
        call("chunk", t=normal(0, 2), chunks=3, dim=0),
        call("split", t=normal(5, 2), split_size=2, dim=0),
        call("unbind", t=normal(2, 3), dim=-1),
        call("pad", t=normal(2, 3, 4), padding=[1, -2, 0, 2], value=3.0),
        pad_mode(normal(3), [2, 1], CONSTANT),
        pad_mode(normal(2, 3, 4), [3, -1, 1, 2], REFLECT),
        pad_mode(normal(2, 1, 2, 3, 2), [3, 0, -1, 2, 1, 1], REPLICATE),
        pad_mode(normal(2, 2, 3, 4), [4, 1, -1, 2], CIRCULAR),
        call("triu", t=normal(2, 3, 4), diagonal=1),
        call("tril", t=normal(4, 3), diagonal=-1),
        call("as_strided", t=normal(3, 4), shape=[3, 4], strides=[1, 2], offset=2),
        call("slice", t=normal(2, 7), dim=-1, start=-6, end=2**63 - 1, step=2),
        call("squeeze_dims", t=normal(1, 3, 1), dims=[1, -1]),
        call("split_with_sizes", t=normal(2, 5), sizes=[2, 0, 3], dim=1),
        *(
            call("pad_mode", t=normal(1, 3, 3, 3), padding=[1, 2, 0, 1, 2, 0], mode=mode, value=0.0)
            for mode in (1, 2)
        ),
        *(
            call("pad_mode", t=normal(1, 3, 3), padding=[1, 2, 0, 1], mode=mode, value=0.0)
            for mode in (1, 2)
        ),
        call("pad_mode", t=normal(1, 3), padding=[1, 2], mode=1, value=0.0),
    )
    known = (
        call("roll", t=ROW, shift=1, dim=1).gives([[3, 1, 2]]),
        call("diagonal", t=ROW, offset=2, dim1=0, dim2=1).gives([3]),
        call("triu", t=ROW, diagonal=2**40).gives([[0, 0, 0]]),
        pad_mode(ROW, [2, -1], CONSTANT).gives([[7, 7, 1, 2]]),
        pad_mode(ROW, [2, 1], REFLECT).gives([[3, 2, 1, 2, 3, 2]]),
        pad_mode(ROW, [2, 1], CIRCULAR).gives([[2, 3, 1, 2, 3, 1]]),
        pad_mode(ROW, [2, 0], REPLICATE).gives(
            {"result": [[1, 1, 1, 2, 3]], "grad.t": [[7, 8, 16]]}, [tensor([[1, 2, 4, 8, 16]])]
        ),
        call("as_strided", t=ROW, shape=[2, 2], strides=[1, 1], offset=0).gives([[1, 2], [2, 3]]),
        call("triu", t=tensor([[1, 2]]), diagonal=2**63 - 1).gives([[0, 0]]),
    )
    invalid = (
        call("reshape", t=normal(6), shape=[-2, 3]),
        call("reshape", t=normal(0), shape=[0, -1]),
        call("flatten", t=normal(2, 3), start_dim=1, end_dim=0),
        call("permute", t=normal(2, 3), dims=[0, -2]),
        call("select", t=normal(2), dim=0, index=2),
        call("narrow", t=normal(4), dim=0, start=-1, length=2),
        call("expand", t=normal(2), shape=[-1, 2]),
        call("diagonal", t=normal(2, 2), offset=0, dim1=1, dim2=-1),
        call("repeat", t=normal(2, 2), repeats=[2]),
        call("cat", tensors=[], dim=0),
        call("stack", tensors=[normal(2), normal(3)], dim=0),
        call("split", t=normal(2), split_size=0, dim=0),
        call("pad", t=normal(2), padding=[-2, -1], value=0.0),
        pad_mode(ROW, [3, 0], REFLECT),
        pad_mode(ROW, [3, -1], CIRCULAR),
        pad_mode(normal(3), [1, 1], REPLICATE),
        call("triu", t=normal(3), diagonal=0),
        call("as_strided", t=ROW, shape=[2], strides=[2], offset=1),
        call("slice", t=normal(3), dim=0, start=0, end=3, step=0),
        call("split_with_sizes", t=normal(3), sizes=[1, 1], dim=0),
    )
