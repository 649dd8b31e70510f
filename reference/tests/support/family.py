"""The checks that every family gets from its lists of calls."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest

from assay_reference.case import named_values
from assay_reference.dtypes import DTYPES
from assay_reference.errors import Rejected
from support import pytorch
from support.calls import TABLE, Data, ask, map_data, restart_draws, tensor

# Far above float64's rounding on ordinary inputs, and far below any mistake in a formula.
AGREEMENT = 1e-10
DIFFERENCE_STEP = 1e-6
DIFFERENCE_AGREEMENT = 1e-5


def assert_agrees(name, answer, got):
    """Samples have no ties, so the index rules come down to equality in some order."""
    want, rule = answer.want, (answer.rule or {}).get("name")
    judged = answer.bound != np.inf
    if rule == "inverse_of":
        # Two labellings of the same classes pair up one to one.
        pairs = set(zip(want.ravel(), got.ravel(), strict=True))
        assert len(pairs) == len(np.unique(want)) == len(np.unique(got)), name
        return
    if rule in ("any_order", "unordered_indices") and want.ndim:
        want, got = np.sort(want, answer.rule["dim"]), np.sort(got, answer.rule["dim"])
    if rule == "one_of" and want.size:
        want = np.where((want == got).any(0), got, want[0])
    judged &= ~(np.isnan(answer.bound) & ~np.isfinite(got))
    want, got, dtype = want[judged], got[judged], DTYPES[answer.dtype]
    if not dtype.is_float:
        np.testing.assert_array_equal(want, got, err_msg=name)
        return
    tolerance = max(AGREEMENT, 8 * dtype.eps)
    scale = np.abs(want[np.isfinite(want)]).max(initial=1)
    np.testing.assert_allclose(want, got, rtol=tolerance, atol=tolerance * scale, err_msg=name)


def assert_same_types(answers, outputs):
    ours = {name: (pytorch.TORCH_DTYPES[a.dtype], a.shape) for name, a in answers.items()}
    assert ours == {name: (t.dtype, tuple(t.shape)) for name, t in outputs.items()}


def random_upstream(outputs):
    """One gradient for each leading output that has one."""
    generator = np.random.default_rng(0)
    names = {value: name for name, value in pytorch.TORCH_DTYPES.items()}
    leading = takewhile(lambda t: t.requires_grad, outputs.values())
    return [tensor(generator.standard_normal(tuple(t.shape)), names[t.dtype]) for t in leading]


def skip_if_asked(sample, check):
    if check in sample.skips:
        pytest.skip(sample.skips[check])


def nudged(sample, target, step):
    def move(data):
        return replace(data, values=np.asarray(data.values + step)) if data is target else data

    return replace(sample, args=map_data(move, sample.args))


def loss(sample, upstream):
    pairs = zip(ask(sample).values(), upstream, strict=False)
    return sum(np.where(np.isfinite(y.want), y.want * g.values, 0).sum() for y, g in pairs)


def _in_f64(sample):
    data = [value for _, value in named_values(sample.args) if isinstance(value, Data)]
    return any(item.dtype == "f64" for item in data)


class FamilyChecks:
    """Subclass it as Test<Family>, and fill in the three lists."""

    # Ordinary calls in f64, away from ties and kinks.
    samples = ()
    # Calls with hand-computed values.
    known = ()
    # Calls that the reference must reject.
    invalid = ()

    def __init_subclass__(cls):
        restart_draws()

    @classmethod
    def parameters(cls):
        ops = dict.fromkeys(sample.op for sample in cls.samples)
        return {
            "sample": cls.samples,
            "smooth": [s for s in cls.samples if TABLE[s.op].gradients and _in_f64(s)],
            "op_and_dtype": [f"{op}-{dtype}" for op in ops for dtype in TABLE[op].dtypes],
            "known_call": cls.known,
            "invalid_call": cls.invalid,
        }

    def test_agrees_with_pytorch(self, sample):
        skip_if_asked(sample, "pytorch")
        outputs, inputs = pytorch.run(sample, track=True)
        upstream = random_upstream(outputs) if inputs else []
        if upstream:
            outputs |= pytorch.gradients(outputs, inputs, upstream)
        answers = ask(sample, upstream)
        assert list(answers) == list(outputs)
        assert_same_types(answers, outputs)
        for name, answer in answers.items():
            assert answer.bound.size == 0 or (answer.bound != np.inf).any(), f"{name} is unjudged"
            assert_agrees(name, answer, pytorch.to_numpy(outputs[name]))

    def test_second_derivatives_agree_with_pytorch(self, smooth):
        skip_if_asked(smooth, "pytorch")
        skip_if_asked(smooth, "second")
        outputs, inputs = pytorch.run(smooth, track=True)
        upstream = random_upstream(outputs)
        if "once" in TABLE[smooth.op].entry.traits.given or not upstream:
            pytest.skip("PyTorch has no second derivative")
        if any(t.dtype != pytorch.torch.float64 for t in inputs.values()):
            pytest.skip("an input is narrower than f64")
        given = dict(named_values(smooth.args))
        tangents = dict(zip(inputs, random_upstream(inputs), strict=True))
        by_tensor = {id(given[name]): tangent for name, tangent in tangents.items()}
        args = map_data(lambda data: replace(data, tangent=by_tensor.get(id(data))), smooth.args)
        answers = ask(replace(smooth, args=args), upstream)
        for name, want in pytorch.second_derivatives(outputs, inputs, upstream, tangents).items():
            assert_agrees(name, answers[name], pytorch.to_numpy(want))

    def test_result_types(self, op_and_dtype):
        op, dtype = op_and_dtype.split("-")
        compared, obstacle = 0, None
        for sample in (s.retyped(dtype) for s in self.samples if s.op == op):
            if "dtypes" in sample.skips:
                obstacle = sample.skips["dtypes"]
                continue
            given = {d.dtype for _, d in named_values(sample.args) if isinstance(d, Data)}
            if DTYPES[dtype].is_fp8 and len(given) > 1 and TABLE[op].family == "shape":
                obstacle = "FP8 is not promoted"
                continue
            try:
                outputs, _ = pytorch.run(sample)
            except NotImplementedError as error:
                obstacle = f"PyTorch has no kernel: {error}"
                continue
            answers = ask(sample)
            assert_same_types(answers, outputs)
            for name, answer in answers.items():
                if answer.dtype == dtype and not DTYPES[dtype].is_float and answer.rule is None:
                    assert_agrees(name, answer, pytorch.to_numpy(outputs[name]))
            compared += 1
        if not compared:
            pytest.skip(obstacle)

    def test_finite_differences(self, smooth):
        skip_if_asked(smooth, "finite_differences")
        upstream = random_upstream(pytorch.run(smooth, track=True)[0])
        if not upstream or any(g.dtype != "f64" for g in upstream):
            pytest.skip("the result is not a differentiable f64 tensor")
        answers = ask(smooth, upstream)
        generator = np.random.default_rng(1)
        inputs = {name: smooth.args[name] for name in TABLE[smooth.op].gradients}
        for name, data in named_values(inputs):
            if data is None or data.dtype != "f64":
                continue
            gradient = answers[f"grad.{name}"]
            judged = np.isfinite(gradient.bound)
            step = DIFFERENCE_STEP * generator.standard_normal(gradient.shape) * judged
            rise = loss(nudged(smooth, data, step), upstream)
            rise -= loss(nudged(smooth, data, -step), upstream)
            terms = np.where(judged, gradient.want * step, 0)
            tolerance = DIFFERENCE_AGREEMENT * (np.abs(terms).sum() + DIFFERENCE_STEP)
            assert rise / 2 == pytest.approx(terms.sum(), abs=tolerance), name

    def test_known_values(self, known_call):
        assert known_call.expected
        answers = ask(known_call, known_call.upstream)
        for name, values in known_call.expected.items():
            answer, expected = answers[name], np.array(values, object)
            undefined = np.equal(expected, None)
            assert expected.shape == answer.shape, name
            np.testing.assert_array_equal(answer.bound == np.inf, undefined, f"undefined in {name}")
            expected = np.where(undefined, 0, expected).astype(answer.want.dtype)
            assert_agrees(name, answer, expected)
            if answer.rule is None and DTYPES[answer.dtype].is_float:
                # Tiny values count too, which the tolerance for a whole tensor would hide.
                tiny = np.isfinite(answer.bound) & (expected != 0)
                np.testing.assert_allclose(answer.want[tiny], expected[tiny], 1e-2, err_msg=name)

    def test_rejects(self, invalid_call):
        with pytest.raises(Rejected):
            ask(invalid_call)
