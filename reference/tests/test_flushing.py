"""The convention `flushes_subnormals` admits what flushing gives, and nothing else."""

import numpy as np
import pytest
from support.calls import call, read_answer, request, tensor

from assay_reference.answer import answer
from assay_reference.dtypes import DTYPES, F16, F32

TINY = F32.smallest_normal


def outputs(sample, upstream=(), *, flushes=True):
    question = request(sample, upstream) | {"conventions": [{"flushes_subnormals": flushes}]}
    return {output["name"]: output for output in answer(question)}


def accepts(output, got):
    """By element."""
    expected = read_answer(output)
    with np.errstate(invalid="ignore"):
        is_near = np.abs(np.array(got) - expected.want) <= expected.bound
    return list(is_near | np.isinf(expected.bound))


@pytest.mark.parametrize("dtype", ["bf16", "f32", "f64"])
def test_a_subnormal_result_may_be_zero_and_a_normal_one_may_not(dtype):
    least = DTYPES[dtype].smallest_normal
    sample = call("mul", a=tensor([least, 4 * least, 6], dtype), b=tensor([0.5] * 3, dtype))
    result = outputs(sample)["result"]
    assert accepts(result, [least / 2, 2 * least, 3]) == [True, True, True]
    assert accepts(result, [0, 0, 3.1]) == [True, False, False]
    assert accepts(result, [2 * least, 2 * least, 3]) == [False, True, True]
    assert not accepts(outputs(sample, flushes=False)["result"], [0, 0, 0])[0]


def test_a_subnormal_input_may_count_as_zero():
    sample = call("mul", a=tensor([TINY / 2, TINY], "f32"), b=tensor([2.0**126] * 2, "f32"))
    result = outputs(sample)["result"]
    assert accepts(result, [0.5, 1]) == [True, True]
    assert accepts(result, [0, 0]) == [True, False]
    assert accepts(result, [2, 1.00001]) == [False, False]


def test_an_exact_output_stays_exact_in_its_other_elements():
    result = outputs(call("gt_scalar", t=tensor([TINY / 2, TINY], "f32"), scalar=0.0))["result"]
    assert accepts(result, [0, 0]) == [True, False]
    assert read_answer(result).bound[1] == 0


def test_a_flushed_input_may_give_an_infinity():
    result = outputs(call("log", t=tensor([TINY / 2, TINY], "f32")))["result"]
    assert accepts(result, [-np.inf, -np.inf]) == [True, False]


def test_a_flushed_input_may_be_in_the_domain():
    result = outputs(call("sqrt", t=tensor([-TINY / 2, -TINY], "f32")))["result"]
    assert accepts(result, [0, 0]) == [True, False]


def test_a_subnormal_input_may_pass_for_zero():
    result = outputs(call("relu", t=tensor([-TINY / 2, -1], "f32")))["result"]
    assert accepts(result, [-TINY / 2, -2 * TINY]) == [True, False]


def test_gradients_follow_the_flushed_input():
    sample = call("relu", t=tensor([TINY / 2, TINY], "f32"))
    assert accepts(outputs(sample, [tensor([1, 1], "f32")])["grad.t"], [0, 0]) == [True, False]


def test_f16_keeps_its_subnormals():
    t = tensor([F16.smallest_normal / 2], "f16")
    assert accepts(outputs(call("neg", t=t))["result"], [0]) == [False]


def test_without_subnormals_nothing_changes():
    # The sum cancels, so that zero is within its bound already.
    for sample in (
        call("sum", t=tensor([1e6, 1e-3, -1e6], "f32")),
        call("log", t=tensor([0, 1, -1, np.inf, 3], "f32")),
        call("neg", t=tensor([0, 2], "i64")),
    ):
        assert outputs(sample) == outputs(sample, flushes=False)


def test_the_sign_of_zero_is_still_judged():
    assert outputs(call("neg", t=tensor([TINY / 2, 0], "f32")))["result"]["signed_zeros"]
