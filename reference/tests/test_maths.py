import mpmath
import numpy as np
import pytest

from assay_reference import maths as m
from assay_reference.maths import special
from assay_reference.maths.gradients import backward
from assay_reference.noise import Noise

torch = pytest.importorskip("torch")

INDEX = np.array([[0, 5], [5, 2]])

# Each pairs our function with PyTorch's, on a tensor of shape (2, 3).
FUNCTIONS = {
    **{
        name: (getattr(m, name), getattr(torch, name))
        for name in ("exp", "expm1", "sin", "cos", "tanh", "sigmoid", "erf", "erfc", "abs")
    },
    "log": (lambda t: m.log(m.square(t)), lambda t: t.square().log()),
    "sqrt": (lambda t: m.sqrt(t + 5), lambda t: (t + 5).sqrt()),
    "softplus": (m.softplus, torch.nn.functional.softplus),
    "pow": (lambda t: m.pow(t, 3) + m.pow(t + 5, t), lambda t: t**3 + (t + 5) ** t),
    "arithmetic": (lambda t: (1 - t) / (t[0] * 2) - 3 / t,) * 2,
    "maximum": (lambda t: m.maximum(t, t[0]), lambda t: torch.maximum(t, t[0])),
    "minimum": (lambda t: m.minimum(t, 0.1), lambda t: t.clamp(max=0.1)),
    "mean": (lambda t: m.mean(t, 0), lambda t: t.mean(0)),
    "variance": (lambda t: m.variance(t, 1, correction=1), lambda t: t.var(1)),
    "logsumexp": (lambda t: m.logsumexp(t, 0), lambda t: t.logsumexp(0)),
    "softmax": (lambda t: m.softmax(t, 1), lambda t: t.softmax(1)),
    "log_softmax": (lambda t: m.log_softmax(t, 0), lambda t: t.log_softmax(0)),
    "extreme": (lambda t: m.extreme(t, largest=False), lambda t: t.min()),
    **{
        f"p_norm({p})": (lambda t, p=p: m.p_norm(t, p, 1), lambda t, p=p: t.norm(p, 1))
        for p in (1, 2, 3, 0.5, -1.5, np.inf, -np.inf)
    },
    "take": (lambda t: m.take(t, INDEX), lambda t: t.take(torch.tensor(INDEX))),
    "pad": (
        lambda t: m.rearrange(t, lambda at: np.pad(at, 1, constant_values=-1), m.scalar(7)),
        lambda t: torch.nn.functional.pad(t, [1] * 4, value=7),
    ),
    "add_at": (
        lambda t: m.add_at(t, [1, 1, 0], (3,)),
        lambda t: torch.zeros(3).double().index_add(0, torch.tensor([1, 1, 0]), t.sum(0)),
    ),
    "concat": (lambda t: m.concat([t, t[:, 1:]], -1), lambda t: torch.cat([t, t[:, 1:]], -1)),
    "stack": (lambda t: m.stack([t, -t], 1), lambda t: torch.stack([t, -t], 1)),
    "permute": (lambda t: t.reshape(1, -1, 2).permute(2, 0, 1),) * 2,
    "where": (lambda t: m.where(t > 0, t[0], 2), lambda t: torch.where(t > 0, t[0], 2)),
}


def differentiate(function, values, runs=0):
    with Noise(m.F64, runs=runs).active():
        t = m.constant(values, m.F64) * 1
        t.tracked = True
        y = function(t)
        upstream = np.cos(m.positions(y.shape))
        return y, backward([(y, m.constant(upstream, m.F64))], [t])[0], upstream


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_run_agrees_with_pytorch(name):
    ours, theirs = FUNCTIONS[name]
    values = np.random.default_rng(0).standard_normal((2, 3))
    y, gradient, upstream = differentiate(ours, values, runs=4)
    t = torch.tensor(values, requires_grad=True)
    expected = theirs(t)
    expected.backward(torch.tensor(upstream))
    assert y.shape == expected.shape
    for found, wanted in ((y, expected.detach()), (gradient, t.grad)):
        for run in found.runs:
            np.testing.assert_allclose(run.astype(float), wanted, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize(
    "name", ["exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "erfc"]
)
def test_longdouble_can_judge_f64(name):
    values = [1e-300, 1e-9, 0.3, 1.0000001, 3.141592653589793, 27.0, 100.0]
    values += [1e22, 1e300] if name in ("sin", "cos", "log") else []
    with Noise(m.F64).active():
        results = getattr(m, name)(m.constant(values, m.F64)).value
    with mpmath.workprec(200):
        for x, result in zip(values, results, strict=True):
            numerator, denominator = result.as_integer_ratio()
            error = mpmath.mpf(numerator) / denominator / getattr(mpmath, name)(x) - 1
            assert abs(error) < m.F64.eps / 100


def test_logsumexp_gradient_sums_to_one_far_from_zero():
    _, gradient, _ = differentiate(m.logsumexp, [-1e30, -1e30, -np.inf])
    assert list(gradient.value) == [0.5, 0.5, 0]


def test_p_norm_does_not_overflow_and_has_a_subgradient_at_zero():
    y, gradient, _ = differentiate(lambda t: m.p_norm(t, 50, 1), [[1e300, 0], [0, 0]])
    assert list(y.value) == [1e300, 0]
    assert gradient.value.tolist() == [[1, 0], [0, 0]]


def test_piecewise_hides_the_singular_branch():
    _, gradient, _ = differentiate(lambda t: m.piecewise(t > 0, t, m.sqrt, lambda x: x), [4, -1])
    assert list(gradient.value) == [0.25, np.cos(1)]


def test_undefined_gradient_reaches_only_what_it_touches():
    _, gradient, _ = differentiate(lambda t: m.undefined_gradient(t * 2, [False, True]), [1, 2])
    np.testing.assert_array_equal(gradient.value, [2, np.nan])


def test_gradients_of_disjoint_pieces_are_only_moved():
    t = m.constant([1, 2], m.F32)
    t.tracked = True
    upstream = m.Tensor(np.array([3.0]), m.F32, only_moved=True)
    (gradient,) = backward([(t[0], upstream), (t[1], upstream)], [t])
    assert gradient.only_moved
    assert list(gradient.value) == [3, 3]


@pytest.mark.parametrize("shape", [(4,), (-1, 4), (-2, 3), (-1, -1)])
def test_reshape_rejects(shape):
    with pytest.raises(m.Rejected):
        m.zeros((2, 3), m.F32).reshape(*shape)


@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_error_functions_in_longdouble_agree_with_mpmath(name):
    values = np.concatenate([np.linspace(-7, 38, 301) + 1 / 64, [1e-300, -1e-9, 1 / 64, 0.01]])
    found = getattr(special, name)(values.astype(np.longdouble)[None])[0]
    with mpmath.workprec(100):
        for value, got in zip(values, found, strict=True):
            numerator, denominator = got.as_integer_ratio()
            error = mpmath.mpf(numerator) / denominator / getattr(mpmath, name)(value) - 1
            assert abs(error) < 1e-18
