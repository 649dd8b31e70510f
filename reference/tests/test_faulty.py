"""The formulas that known findings name."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.calls import call, read_answer, request, tensor

from assay_reference.answer import answer
from assay_reference.dtypes import F64
from assay_reference.faulty import FORMULAS

RECORDS = Path(__file__).parents[2] / "cases" / "faults"


def first_output(sample, **model):
    return read_answer(answer(request(sample, runs=256) | model)[0])


def test_the_records_name_just_these_formulas():
    faults = (json.loads(path.read_text())["fault"] for path in RECORDS.glob("*/*.json"))
    named = {match.get("as_if") for fault in faults for match in fault.get("matches", ())}
    assert named - {None} == FORMULAS.keys()


def test_an_unknown_formula_is_an_error_that_lists_them():
    with pytest.raises(LookupError, match="through_f32 but received 'typo'"):
        first_output(call("neg", t=tensor([1])), as_if="typo")


def test_a_value_is_rounded_twice():
    sample = call("full_like", t=tensor([0], "bf16"), value=1 + 2**-8 + 2**-30)
    assert first_output(sample).want == 1 + 2**-7
    assert first_output(sample, as_if="through_f32").want == 1


def open_pixels(size, count):
    image = tensor(np.arange(size).reshape(1, 1, size), "f32")
    sample = call("interpolate", input=image, output_size=[count], mode=0, align_corners=0)
    return list(np.flatnonzero(np.isinf(first_output(sample, as_if="nearest_by_ratio").bound)))


def test_only_the_pixels_at_whole_positions_are_open():
    assert open_pixels(10, 6) == [3]


def test_no_pixel_is_open_at_a_ratio_that_f32_holds():
    assert open_pixels(6, 4) == []


def test_f16_keeps_its_range_beside_bf16():
    sample = call("mul", a=tensor([300, 3], "f16"), b=tensor([300, 3], "bf16"))
    assert list(np.isinf(first_output(sample, stepwise=True).bound)) == [True, False]


@pytest.mark.parametrize(("upstream", "is_open"), [(100, False), (200, True)])
def test_a_scaled_gradient_is_open_where_its_sum_leaves_the_range(upstream, is_open):
    # rstd is 100, so the four scaled gradients sum to 400 times the upstream one.
    values = tensor([[-0.01], [0.01], [-0.01], [0.01]], "f16")
    sample = call("batch_norm", input=values, training=1, momentum=0.1, eps=0.0)
    asked = request(sample, [tensor(np.full((4, 1), upstream), "f16")], ["input"])
    gradient = read_answer(answer(asked | {"stepwise": True})[-1])
    assert np.isinf(gradient.bound).all() == is_open


def test_vanishing_squares_lose_only_small_distances():
    x, y = tensor([[2.5e-4], [0.25]], "f16"), tensor([[0]], "f16")
    answer = first_output(call("cdist", x=x, y=y, p=2.0), as_if="cdist_by_product", stepwise=True)
    assert answer.bound[0] > answer.want[0]
    assert answer.bound[1] < 0.05 * answer.want[1]


def test_unscaled_powers_leave_only_the_rows_that_overflow_unjudged():
    sample = call("normalize", t=tensor([[200, 200], [3, 4]], "f16"), p=2.0, dim=1)
    bound = first_output(sample, as_if="normalize_by_powers", stepwise=True).bound
    assert np.isinf(bound[0]).all()
    assert (bound[1] < 0.02).all()


def test_a_range_that_is_stepped_from_its_start_may_miss_its_end():
    sample = call("linspace", start=-2.0, end=0.0, steps=41, dtype=F64.code)
    assert first_output(sample, stepwise=True).bound[-1] < 1e-30
    assert 1e-7 < first_output(sample, as_if="linspace_from_start", stepwise=True).bound[-1] < 1e-5


def test_a_cancelling_elu_has_only_the_absolute_accuracy_of_exp():
    sample = call("elu", t=tensor([-1e-10], "f64"), alpha=3.0)
    assert first_output(sample).bound < 1e-23
    assert 3e-16 < first_output(sample, as_if="elu_by_exp").bound < 2e-14


def test_a_loss_without_log1p_has_only_the_absolute_accuracy_of_one():
    sample = call("bce_loss", pred=tensor([1e-10], "f64"), target=tensor([0], "f64"), reduction=0)
    assert first_output(sample).bound < 1e-23
    assert 5e-17 < first_output(sample, as_if="bce_without_log1p").bound < 1e-14


def test_clipping_by_two_relus_loses_only_large_inputs():
    sample = call("hardswish", t=tensor([4, 1e9], "f32"))
    answer = first_output(sample, as_if="hardswish_by_relus")
    assert answer.bound[0] < 1e-5 * answer.want[0]
    assert answer.bound[1] > answer.want[1]
