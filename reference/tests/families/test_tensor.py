from math import inf, nan

from support.calls import ask, call, normal, tensor
from support.family import FamilyChecks

from assay_reference.dtypes import BF16, F16, F32, F64, I32


class TestTensor(FamilyChecks):
    samples = (
        call("deep_clone", t=normal(2, 3)),
        call("to_dtype", t=normal(5), dtype=F64.code),
        call("to_dtype", t=normal(5), dtype=F32.code),
        call("to_dtype", t=tensor([1.5, -7.9]), dtype=I32.code),
        call("contiguous", t=normal(3)),
        call("to_channels_last", t=normal(2, 3, 1, 2)),
    )
    known = (
        call("to_dtype", t=tensor([-1.9, 2**31 - 0.5, 2**31, nan]), dtype=I32.code).gives(
            [-1, 2**31 - 1, None, None]
        ),
        call("to_dtype", t=tensor([2**32 + 5], "i64"), dtype=I32.code).gives([5]),
        call("to_dtype", t=tensor([65519, 65520]), dtype=F16.code).gives([65504, inf]),
        call("to_dtype", t=tensor([17, 19, 464, 465, 2**-10, 1.01 * 2**-10]), dtype=24).gives(
            [16, 20, 448, None, 0, 2**-9]
        ),
        call("to_dtype", t=tensor([9, 61439, 61440]), dtype=23).gives([8, 57344, inf]),
        call("to_dtype", t=tensor([0.5, -0.0, nan]), dtype=11).gives([1, 0, 1]),
        call("to_dtype", t=tensor([-1, 300], "i32"), dtype=0).gives([255, 44]),
    )
    invalid = (call("to_dtype", t=normal(2), dtype=99), call("to_channels_last", t=normal(2, 3)))


def test_a_cast_rounds_once_with_ties_to_even():
    t = tensor([257, 259, 257 + 2**-30])
    assert ask(call("to_dtype", t=t, dtype=BF16.code))["result"].want.tolist() == [256, 260, 258]
