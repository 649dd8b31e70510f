import numpy as np
import pytest
from support.calls import call, read_answer, request, tensor

from assay_reference.answer import answer


def ask_with(slopes, sample, upstream):
    message = request(sample, [upstream]) | {"conventions": [{"slopes": slopes}]}
    return {output["name"]: read_answer(output) for output in answer(message)}


@pytest.mark.parametrize("dtype", ["bf16", "f32", "f64"])
def test_a_slope_holds_only_at_its_number(dtype):
    sample = call("abs", t=tensor([-2, 0, -0.0, 3], dtype))
    outputs = ask_with({"abs": [[0, 1]]}, sample, tensor([1, 2, 3, 4], dtype))
    assert list(outputs["result"].want) == [2, 0, 0, 3]
    assert list(outputs["grad.t"].want) == [-1, 2, 3, 4]
    assert (outputs["grad.t"].bound < 0.5).all()


@pytest.mark.parametrize(
    ("op", "of_a", "of_b"), [("maximum", [0, 0, 4], 3), ("minimum", [1, 0, 0], 6)]
)
def test_a_broadcast_tensor_gets_the_rest_of_a_tie(op, of_a, of_b):
    sample = call(op, a=tensor([1, 2, 3], "f32"), b=tensor([2], "f32"))
    outputs = ask_with({op: [["b", 0]]}, sample, tensor([1, 2, 4], "f32"))
    assert list(outputs["grad.a"].want) == of_a
    assert list(outputs["grad.b"].want) == [of_b]


def test_the_values_are_judged_as_without_it():
    sample = call("maximum", a=tensor([1, 2, np.nan], "f32"), b=tensor([2, 2, 2], "f32"))
    upstream = tensor([1, 1, 1], "f32")
    plain = ask_with({}, sample, upstream)["result"]
    declared = ask_with({"maximum": [["b", 0]]}, sample, upstream)["result"]
    np.testing.assert_array_equal(declared.want, plain.want)
    np.testing.assert_array_equal(declared.bound, plain.bound)
    assert declared.exact == plain.exact


def test_another_ops_slope_changes_nothing():
    sample = call("maximum", a=tensor([2], "f32"), b=tensor([2], "f32"))
    outputs = ask_with({"minimum": [["b", 0]]}, sample, tensor([1], "f32"))
    assert outputs["grad.a"].want == outputs["grad.b"].want == 0.5


def test_an_open_gradient_stays_open():
    sample = call("clamp_min", t=tensor([0, 1, 2], "f32"), min=1.0)
    gradient = ask_with({"clamp_min": [["min", 0.5]]}, sample, tensor([1, 1, 1], "f32"))["grad.t"]
    assert list(np.isinf(gradient.bound)) == [False, True, False]
