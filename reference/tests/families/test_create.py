from support.calls import call, integers, normal, tensor
from support.family import FamilyChecks

from assay_reference.dtypes import DTYPES

F16, F32, F64, I32, I64 = (DTYPES[name].code for name in ("f16", "f32", "f64", "i32", "i64"))


class TestCreate(FamilyChecks):
    samples = (
        call("zeros", shape=[2, 0], dtype=F64),
        call("ones", shape=[], dtype=F64),
        call("full", shape=[2, 3], value=-3.0, dtype=F64),
        call("from_blob", data=normal(7), shape=[2, 3], dtype=F64),
        call("from_bytes", data=normal(6), shape=[3, 2], dtype=F64),
        call("linspace", start=-7.0, end=4.0, steps=6, dtype=F64),
        call("linspace", start=2.0, end=4.0, steps=1, dtype=F64),
        call("arange", start=9.0, end=-4.0, step=-3.0, dtype=F64),
        call("arange", start=0.0, end=0.9, step=0.3, dtype=F64).skipping(dtypes="a fraction"),
        call("eye", n=3, dtype=F64),
        call("zeros_like", t=normal(2, 3)),
        call("ones_like", t=normal()),
        call("full_like", t=normal(3), value=5.0),
        call("one_hot", t=integers(0, 4, 2, 3), num_classes=6),
        call("one_hot", t=integers(0, 4, 5), num_classes=-1),
        call("meshgrid", tensors=[normal(2), normal(), normal(3)]),
    )
    known = (
        call("from_bytes", data=tensor([0x3FC00000], "i32"), shape=[], dtype=F32).gives(1.5),
        call("linspace", start=-3.0, end=3.0, steps=5, dtype=I32).gives([-3, -1, 0, 1, 3]),
        call("linspace", start=-1e308, end=1e308, steps=3, dtype=F64).gives([-1e308, 0, 1e308]),
        call("full", shape=[1], value=-2.7, dtype=I32).gives([-2]),
        call("arange", start=1.0, end=5.5, step=2.0, dtype=I64).gives([1, 3, 5]),
        call("arange", start=2.0**53, end=2.0**53 + 2, step=1.0, dtype=I64).gives(
            [2**53, 2**53 + 1]
        ),
        call("one_hot", t=tensor([2, 0], "i64"), num_classes=-1).gives([[0, 0, 1], [1, 0, 0]]),
    )
    invalid = (
        call("zeros", shape=[-1], dtype=F32),
        call("full", shape=[1], value=70000.0, dtype=F16),
        call("full", shape=[1], value=float("nan"), dtype=I32),
        call("full", shape=[1], value=2.0**31, dtype=I32),
        call("from_blob", data=normal(2, dtype="f32"), shape=[2], dtype=F64),
        call("from_bytes", data=normal(3), shape=[2], dtype=F64),
        call("linspace", start=0.0, end=1.0, steps=-1, dtype=F32),
        call("arange", start=0.0, end=1.0, step=0.0, dtype=F32),
        call("arange", start=0.0, end=1.0, step=-1.0, dtype=F32),
        call("arange", start=0.0, end=1.0, step=0.5, dtype=I64),
        call("one_hot", t=tensor([3], "i64"), num_classes=3),
        call("one_hot", t=tensor([], "i64"), num_classes=-1),
        call("meshgrid", tensors=[normal(2, 2)]),
    )
