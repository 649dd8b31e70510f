import numpy as np
import pytest

from assay_reference import maths as m
from assay_reference import noise
from assay_reference.bounds import Spread


def relative_noise(t):
    return np.std(t.runs[1:] / t.value - 1)


@pytest.mark.parametrize(("dtype", "eps"), [(m.F32, 2**-23), (m.F64, 2**-52), (m.BF16, 2**-8)])
def test_an_operation_adds_one_rounding(dtype, eps):
    with noise.Noise(dtype, runs=4).active():
        t = m.constant(np.ones(1000), dtype) * 3
    assert (t.value == 3).all()
    assert relative_noise(t) / eps == pytest.approx(1, rel=0.05)


def test_scalars_keep_f32_noise_among_halves():
    with noise.Noise(m.F16, runs=1000).active():
        assert relative_noise(m.scalar(0.1) * 2) / 2**-23 == pytest.approx(2**0.5, rel=0.1)


def test_a_sum_adds_noise_with_the_root_of_its_length():
    with noise.Noise(m.F32, runs=1000).active():
        total = m.sum(m.constant(np.ones(10_000), m.F32))
    assert relative_noise(total) / 2**-23 == pytest.approx(100, rel=0.1)


def test_movement_and_integers_add_none():
    with noise.Noise(m.F32, runs=4).active():
        t = m.constant([[1, 2]], m.F32)
        assert len(m.concat([m.take(t, [[1]]), t.transpose()], 0).runs) == 1
        assert len(m.sum(m.constant([1, 2], m.I64) * 3).runs) == 1


def test_the_pool_is_frozen():
    assert noise._normal_pool()[:2] == pytest.approx([1.764052345967664, 0.4001572083672233])


def test_refuses_f64_where_longdouble_is_double(monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)
    with pytest.raises(RuntimeError, match="no wider"):
        noise.working_type.__wrapped__(True)


def test_spread_leaves_out_runs_outside_the_domain():
    t = m.Tensor(np.array([[1, 1], [4, np.nan], [np.nan, np.inf]]), m.F32)
    spread = Spread(t)
    spread.add(t)
    with np.errstate(all="ignore"):
        assert list(spread.rms()) == [3, np.inf]


def test_share_spread_raises_quiet_elements():
    runs = np.zeros((1001, 2))
    runs[1:, 0] = 2
    with noise.Noise(m.F32, runs=1000).active():
        shared = m.share_spread(m.Tensor(runs, m.F32), 0)
    assert np.sqrt(np.square(shared.runs[1:]).mean(0)) == pytest.approx([2, 2**0.5], rel=0.1)


def test_may_underflow_adds_at_most_half_a_subnormal_step():
    with noise.Noise(m.F16, runs=1000).active():
        t = m.may_underflow(m.constant([0, 2.0**-30, 2.0**-20], m.F16))
    assert np.std(t.runs[1:], axis=0) / 2.0**-25 == pytest.approx([0, 1 / 32, 1], rel=0.1)
