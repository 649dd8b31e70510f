import numpy as np
import pytest

from assay_reference import maths as m
from assay_reference.dtypes import BF16, DTYPES, F16, F32, F64, I32, I64


@pytest.mark.parametrize("dtype", [F16, BF16])
def test_every_half_survives_a_round_trip(dtype):
    bits = np.arange(2**16, dtype=np.uint16)
    values = dtype.from_bytes(bits.tobytes())
    numbers = ~np.isnan(values)
    assert dtype.to_bytes(values[numbers]) == bits[numbers].tobytes()


@pytest.mark.parametrize("dtype", [F16, BF16, F32])
def test_rounds_once_with_ties_to_even(dtype):
    tie = np.longdouble(1) + dtype.eps / 2
    values = np.array([tie, tie + 2.0**-60, tie + dtype.eps])
    assert list(dtype.round(values)) == [1, 1 + dtype.eps, 1 + 2 * dtype.eps]


def test_rounds_large_integers_once():
    assert F32.round(np.array([2**60 + 2**36 + 1]))[0] == 2**60 + 2**37


def test_rounds_at_the_ends_of_the_range():
    values = np.array([65519.9, 65520, -1e9, 2.0**-25, 1.5 * 2.0**-25])
    assert list(F16.round(values)) == [65504, np.inf, -np.inf, 0, 2.0**-24]


def test_ulp_goes_down_to_the_subnormal_step():
    assert list(F32.ulp(np.array([0, 1e-40, 1, -2]))) == [2.0**-149, 2.0**-149, 2.0**-23, 2.0**-22]


def test_integers_truncate_and_wrap():
    assert list(I32.round(np.array([-1.9, 2.0**31]))) == [-1, -(2**31)]


def test_scalars_promote_only_integers():
    assert (m.constant(1, F16) * m.scalar(2)).dtype is F16
    assert (m.constant([1], I64) * m.scalar(2)).dtype is F32
    assert (m.constant(1, I32) * 2).dtype is I32
    assert (m.constant([1], I32) / 2).dtype is F32


@pytest.mark.parametrize("shapes", [((1,), (1,)), ((1,), ()), ((), ())])
def test_promotion_agrees_with_pytorch(shapes):
    from support.pytorch import TORCH_DTYPES, torch

    promoted = [dtype for dtype in DTYPES.values() if not dtype.is_fp8]
    for a in promoted:
        # Those two give i16, which Assay lacks.
        for b in (b for b in promoted if {a.name, b.name} != {"u8", "i8"}):
            pairs = list(zip(shapes, (a, b), strict=True))
            ours = m.result_type(*(m.zeros(shape, dtype) for shape, dtype in pairs))
            theirs = [torch.zeros(shape, dtype=TORCH_DTYPES[dtype.name]) for shape, dtype in pairs]
            assert TORCH_DTYPES[ours.name] == torch.result_type(*theirs)


def test_limits():
    assert (F64.largest, F32.largest) == (np.finfo("f8").max, np.finfo("f4").max)
    assert (F16.smallest_normal, BF16.subnormal_step) == (2.0**-14, 2.0**-133)
