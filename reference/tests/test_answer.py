import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support.calls import ask, call, normal, read_answer, request, tensor

from assay_reference.answer import answer
from assay_reference.dtypes import BF16, F32, F64
from assay_reference.errors import Rejected


def sum_of(values, dtype):
    return call("sum_dim", t=tensor(values, dtype), dim=0, keepdim=0)


def test_ulp_bounds():
    result = ask(call("log1p", t=tensor([2, 0], "f32")))["result"]
    assert list(result.bound) == [4 * F32.eps, 4 * F32.subnormal_step]


def test_f64_bounds_include_the_rounding_of_want():
    result = ask(call("add", a=tensor(1), b=tensor(F64.eps / 4)))["result"]
    assert (result.want, result.bound) == (1, 1.25 * F64.eps)


def test_a_stalled_half_sum_is_out_of_bounds():
    result = ask(sum_of([1] * 300, "bf16"))["result"]
    assert result.want == 300
    assert 4 <= result.bound < 5


def test_a_range_without_tensors_is_stepped_in_the_dtype_that_it_makes():
    sample = call("linspace", start=-100.0, end=100.0, steps=7, dtype=BF16.code)
    plain, stepwise = (
        read_answer(answer(request(sample) | {"stepwise": flag})[0]) for flag in (False, True)
    )
    assert plain.want[3] == stepwise.want[3] == pytest.approx(0)
    assert plain.bound[3] < 0.01 < 100 * BF16.eps < stepwise.bound[3]


def test_a_stepwise_mask_absorbs_only_the_scores_of_a_row_that_it_covers():
    pair = tensor([[0], [1]], "f32")
    sample = call(
        "scaled_dot_product_attention",
        query=tensor([[1], [1]], "f32"),
        key=pair,
        value=pair,
        attn_mask=tensor([[-1e9, -1e9], [-1e9, 0]], "f32"),
        dropout_p=0.0,
        is_causal=0,
        scale=1.0,
    )
    plain, stepwise = (
        read_answer(answer(request(sample) | {"stepwise": flag})[0]) for flag in (False, True)
    )
    assert plain.bound.max() < 1e-4
    assert stepwise.bound.flat[1] < 1e-4 < 0.5 < stepwise.bound.flat[0]


def test_overflow_is_demanded_only_when_it_is_sure():
    a = tensor([65504, 65504], "f16")
    result = ask(call("add", a=a, b=tensor([16, 60000], "f16")))["result"]
    assert list(result.want) == [65520, np.inf]
    assert list(result.bound) == [32, 0]


def test_noise_does_not_overflow_the_largest_value():
    result = ask(sum_of([F64.largest, 0], "f64"))["result"]
    assert result.want == F64.largest
    assert result.bound < 1e-13 * F64.largest


def test_an_operand_may_be_converted_first():
    result = ask(call("add", a=tensor([2049], "i64"), b=tensor([-2048], "f16")))["result"]
    assert result.want == 1
    assert result.bound >= 1


def test_infinities_are_loose_only_where_declared():
    assert ask(sum_of([np.inf, 1], "f32"))["result"].bound == 0
    assert np.isnan(ask(call("matmul", a=tensor([np.inf]), b=tensor([1])))["result"].bound)


def test_gradient_domains():
    t, ones = tensor([1, np.nan], "f32"), tensor([1, 1], "f32")
    elementwise = ask(call("log1p", t=t), [ones])["grad.t"]
    assert list(np.isinf(elementwise.bound)) == [False, True]
    assert ask(call("add", a=t, b=ones), [ones])["grad.a"].exact
    finite = ask(call("prod", t=t), [tensor(1, "f32")])["grad.t"]
    assert np.isinf(finite.bound).all()


def test_noise_follows_the_dtype_computed_in():
    halves = tensor([1, 1], "f16")
    gradient = ask(call("add", a=halves, b=tensor(1, "f64")), [halves])["grad.b"]
    assert gradient.dtype == "f64"
    assert 1e-3 < gradient.bound < 0.1


def test_forward_stays_tight_when_gradients_are_asked_for():
    sample = sum_of([1] * 300, "bf16")
    assert ask(sample, [tensor(1, "bf16")])["result"].bound == ask(sample)["result"].bound


def test_upstream_pattern():
    pattern = {"upstream_pattern": {"values": [0.1, 2.0], "count": 5}}
    t = tensor([1, 2, 3], "f16")
    outputs = answer(request(call("add", a=t, b=t), gradients=["a"]) | pattern)
    assert list(read_answer(outputs[1]).want) == [np.float16(0.1), 2, np.float16(0.1)]
    t = tensor([1], "i32")
    assert len(answer(request(call("add", a=t, b=t), gradients=["a"]) | pattern)) == 1


def test_answers_do_not_depend_on_the_order_of_arguments():
    sample = call("matmul", a=normal(2, 3), b=normal(3))
    swapped = replace(sample, args=dict(reversed(sample.args.items())))
    assert answer(request(sample)) == answer(request(swapped))


def test_many_runs_of_a_large_case_go_in_batches():
    sample = sum_of(np.ones(200_000), "f32")
    tracemalloc.start()
    result = ask(sample, runs=64)["result"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40e6
    assert result.bound == pytest.approx(16 * F32.eps * 200_000**1.5, rel=0.3)


def adamw(dtype, count):
    def filled(value):
        return [tensor([value], dtype) for _ in range(count)]

    state = {
        "params": filled(1),
        "grads": filled(2),
        "exp_avgs": filled(0),
        "exp_avg_sqs": filled(0),
    }
    settings = {"lr": 0.125, "beta1": 0.5, "beta2": 0.75, "eps": 0.0, "weight_decay": 0.0}
    return call("fused_adamw_", **state, **settings, steps=[1] * count)


def test_a_trajectory_keeps_state_and_lets_entries_join():
    answers = ask(adamw("f32", 2), then=[{"steps": [2, 1]}, {"steps": [3, 2]}], joins=[0, 1])
    assert answers["params[0]"].want[:, 0] == pytest.approx([0.875, 0.75, 0.625])
    assert answers["params[1]"].want[:, 0] == pytest.approx([1, 0.875, 0.75])
    assert answers["grads[0]"].exact


def test_stored_halves_widen_a_trajectory():
    then = [{"steps": [step]} for step in range(2, 6)]
    bound = ask(adamw("bf16", 1), then=then, runs=64)["params[0]"].bound
    assert bound[-1] > 4 * bound[0]


def test_a_tensor_passed_twice_gets_the_sum_of_both_gradients():
    t = tensor([3, -5], "f32")
    question = request(call("mul", a=t, b=t), [tensor([1, 2], "f32")])
    question["case"]["args"]["a"]["same_as"] = "b"
    outputs = {output["name"]: read_answer(output) for output in answer(question)}
    assert list(outputs["grad.a"].want) == list(outputs["grad.b"].want) == [6, -20]

    question["case"]["args"]["a"]["same_as"] = "c"
    with pytest.raises(Rejected, match="expected a to repeat a tensor but received 'c'"):
        answer(question)


def test_a_nan_leaves_only_the_gradients_that_it_reaches_unjudged():
    a, ones = tensor([[1, np.nan], [2, 3]], "f32"), tensor(np.ones((2, 2)), "f32")
    product = ask(call("matmul", a=a, b=ones), [ones])
    assert np.isinf(product["grad.b"].bound).tolist() == [[False, False], [True, True]]
    assert np.isfinite(product["grad.a"].bound).all()
    loss = ask(call("mse_loss", pred=a, target=ones, reduction=2), [tensor(1, "f32")])
    assert np.isinf(loss["grad.pred"].bound).tolist() == [[False, True], [False, False]]


def test_a_total_that_overflows_f16_leaves_its_gradients_judged():
    t = tensor([200, 200], "f16")
    found = ask(call("matmul", a=t, b=t), [tensor(1, "f16")])
    assert np.isinf(found["result"].want)
    assert (found["grad.a"].bound < 10).all()


def test_tf32_widens_the_bounds_of_f32_products_alone():
    def relative_bound(op, dtype, *, tf32):
        t = tensor([1.1, 2.3], dtype)
        result = read_answer(answer(request(call(op, a=t, b=t), runs=64) | {"tf32": tf32})[0])
        return (result.bound / result.want).max()

    assert relative_bound("matmul", "f32", tf32=False) < 1e-5
    assert 2**-9 < relative_bound("matmul", "f32", tf32=True) < 2**-5
    for op, dtype in (("mul", "f32"), ("matmul", "f64"), ("matmul", "f16")):
        assert relative_bound(op, dtype, tf32=True) == relative_bound(op, dtype, tf32=False)


def test_a_sum_in_order_may_err_by_the_size_of_its_highest_partial_sum():
    def bounds(values):
        t = tensor(values, "f32")
        product = call("matmul", a=t, b=tensor(np.ones(len(values)), "f32"))
        return [ask(one, runs=64)["result"].bound for one in (sum_of(values, "f32"), product)]

    runs = np.repeat(np.float32([7.1301, -7.1]), 1500)
    error = abs(runs.cumsum(dtype=np.float32)[-1] - runs.sum(dtype=float))
    shuffled = np.random.default_rng(0).permutation(runs)
    assert max(bounds(shuffled)) < error < min(bounds(runs))


def test_a_gradient_cast_that_may_round_twice_is_open_only_where_that_matters():
    case = call("maximum", a=tensor([1, 1], "f16"), b=tensor([0, 0], "f64"))
    just_past_a_tie = 1 + 2**-11 + 2**-40
    gradient = ask(case, [tensor([just_past_a_tie, 1.1])])["grad.a"]
    assert list(gradient.bound) == [np.inf, 0]


def test_a_gradient_whose_batches_overflow_only_together_is_unjudged():
    huge = 0.6 * F64.largest
    batches = np.array([[[huge], [-huge]], [[huge], [-huge / 2]]])
    for a, b, name in ((batches, [[0.0]], "grad.b"), ([[0.0]], batches.mT, "grad.a")):
        upstream = np.ones((2, 2, 1) if name == "grad.b" else (2, 1, 2))
        gradient = ask(call("matmul", a=tensor(a), b=tensor(b)), [tensor(upstream)])[name]
        assert np.isinf(gradient.bound).all()


def test_a_gate_whose_huge_terms_cancel_is_unjudged():
    weights = {"w_ih": [[1, -1]] * 3, "w_hh": [[1]] * 3, "b_ih": [0] * 3, "b_hh": [0] * 3}
    args = {name: tensor(values, "f32") for name, values in weights.items()}
    cell = call("gru_cell", input=tensor([[1e19, 1e19]], "f32"), hx=tensor([[0.5]], "f32"), **args)
    assert np.isinf(ask(cell, [tensor([[1]], "f32")])["grad.w_hh"].bound).all()


def test_an_infinite_factor_is_open_only_beside_factors_that_underflow():
    def bound_of(factors):
        return ask(call("prod", t=tensor([np.inf, *factors], "f32")))["result"].bound

    assert np.isinf(bound_of([0.0625] * 40))
    assert bound_of([0.0625] * 4) == 0


def test_an_indexed_sum_may_err_by_the_size_of_its_highest_partial_sum():
    def bound_of(values):
        index = tensor(np.zeros(len(values)), "i64")
        total = call(
            "index_add", t=tensor([0], "f32"), dim=0, index=index, src=tensor(values, "f32")
        )
        return ask(total, runs=64)["result"].bound

    runs = np.repeat(np.float32([7.1301, -7.1]), 1500)
    error = abs(runs.cumsum(dtype=np.float32)[-1] - runs.sum(dtype=float))
    assert bound_of(np.random.default_rng(0).permutation(runs)) < error < bound_of(runs)


def test_the_gradient_of_a_huge_constant_lane_allows_for_the_rounding_of_its_mean():
    eps, upstream = 1e-6, 0.3
    lane = call("native_layer_norm", input=tensor([1e100] * 6), normalized_size=6, eps=eps)
    zeros = tensor([0])
    bound = ask(lane, [tensor([upstream] * 6), zeros, zeros])["grad.input"].bound
    one_rounding = F64.eps * upstream / np.sqrt(eps)
    assert (one_rounding < bound).all()
    assert (bound < 100 * one_rounding).all()


def test_an_infinite_cell_state_is_open_only_behind_a_gate_that_may_flush():
    def bound_of(bias):
        sizes = {"input": (1, 1), "hx": (1, 1), "w_ih": (4, 1), "w_hh": (4, 1), "b_hh": (4,)}
        args = {name: tensor(np.zeros(shape), "f32") for name, shape in sizes.items()}
        state, biases = tensor([[np.inf]], "f32"), tensor([0, bias, 0, 0], "f32")
        return ask(call("lstm_cell", cx=state, b_ih=biases, **args))["h"].bound

    assert np.isinf(bound_of(-120))
    assert bound_of(-20) < 1e-4


def test_keys_that_rounding_cannot_tell_apart_may_each_have_weight():
    def smallest_bound(query):
        keys = 40
        args = {"key": tensor(np.ones((keys, 1))), "value": tensor(np.ones((keys, 1)))}
        options = {"dropout_p": 0.0, "is_causal": 0, "scale": 1.0}
        sample = call("scaled_dot_product_attention", query=tensor([[query]]), **args, **options)
        return ask(sample, [tensor([[1]])])["grad.key"].bound.min() / query

    # Each of the 40 weights is 1/40, and meets a difference that may be one rounding off.
    assert F64.eps / 40 < smallest_bound(1e30) < 1000 * F64.eps
    assert smallest_bound(1.0) < 10 * F64.eps
