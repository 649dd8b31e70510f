"""The ways in which a wrong kernel has passed other checks."""

import ctypes
import itertools
import threading

import pytest
import torch

import assay
from assay.kernels.check import arguments_of
from assay.kernels.problem import Problem, usual_upstream


def causes(kernel, formula, *args):
    with pytest.raises(assay.Mismatch) as caught:
        assay.check(kernel, formula, *args)
    return {(one.cause, one.severity) for one in caught.value.report.failures}


DAMAGE = ("damage", "crash")


def test_a_changed_input():
    x = torch.randn(20)
    kept = x.clone()
    assert DAMAGE in causes(torch.Tensor.exp_, torch.exp, x)
    assert torch.equal(x, kept)


def test_a_changed_upstream_gradient():
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, upstream: upstream.mul_(2))

    assert causes(Double.apply, lambda x: 2 * x, torch.randn(20, requires_grad=True)) == {DAMAGE}


@pytest.mark.parametrize("position", [-1, 20])
def test_a_write_beside_a_new_output(position):
    def kernel(x):
        y = torch.exp(x, out=torch.empty_like(x))
        ctypes.c_float.from_address(y.data_ptr() + 4 * position).value = 0
        return y

    assert causes(kernel, torch.exp, torch.randn(20)) == {DAMAGE}


def test_a_write_between_the_elements_of_a_view():
    def kernel(x):
        x.as_strided((4, 8), (8, 1)).mul_(2)

    assert causes(kernel, lambda x: x.mul_(2), torch.randn(4, 8)[:, :6]) == {DAMAGE}


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_an_unwritten_element_of_a_new_output(dtype):
    def kernel(x):
        y = torch.empty_like(x)
        y[:-1] = 0
        return y

    assert causes(kernel, torch.zeros_like, torch.ones(20, dtype=dtype))


def test_an_unwritten_destination_that_held_the_answer():
    x = torch.randn(20)
    assert causes(lambda x, out: out, lambda x, out: torch.exp(x, out=out), x, x.exp())


@pytest.mark.parametrize("key", [torch.Tensor.size, torch.Tensor.data_ptr, id])
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_cached_output(key, is_warm):
    cache, x = {}, torch.randn(20)

    def kernel(x):
        return cache.setdefault(key(x), x.exp())

    if is_warm:
        kernel(x)
    assert causes(kernel, torch.exp, x)


def test_a_reused_output_buffer_is_sound():
    buffer = torch.empty(20)
    assert assay.check(lambda x: torch.exp(x, out=buffer), torch.exp, torch.randn(20)).outputs


def test_work_left_on_another_thread():
    timers = []

    def kernel(x):
        y = torch.zeros_like(x)
        timers.append(threading.Timer(0.2, y.copy_, [x.exp()]))
        timers[-1].start()
        return y

    assert causes(kernel, torch.exp, torch.randn(20))
    for timer in timers:
        timer.join()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("joins", [False, True])
def test_work_left_on_a_side_stream(joins):
    side = torch.cuda.Stream()

    def kernel(x):
        y = torch.empty_like(x)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(10**5)
            torch.exp(x, out=y)
        if joins:
            torch.cuda.current_stream().wait_stream(side)
        return y

    x = torch.randn(2000, device="cuda")
    assert assay.check(kernel, torch.exp, x) if joins else causes(kernel, torch.exp, x)


@pytest.mark.parametrize(("error", "holds"), [(1e-7, True), (1e-4, False)])
def test_a_difference_from_run_to_run(error, holds):
    calls = itertools.count()

    def kernel(x):
        return x.exp() * (1 + error * (next(calls) == 4))

    if holds:
        assert not assay.check(kernel, torch.exp, torch.randn(20)).failures
    else:
        with pytest.raises(assay.Mismatch, match="another call on the same arguments was right"):
            assay.check(kernel, torch.exp, torch.randn(20))


def test_a_compiled_kernel_is_judged_as_it_is_compiled():
    def wrong_back_end(graph, _):
        return lambda *args: [1.001 * y for y in graph(*args)]

    def formula(x):
        return x.sin() * 2

    x = torch.randn(20)
    assay.check(torch.compile(formula, backend="eager", fullgraph=True), formula, x)
    torch.compiler.reset()
    compiled = torch.compile(formula, backend=wrong_back_end, fullgraph=True)
    with pytest.raises(assay.Mismatch) as caught:
        assay.check(compiled, compiled, x)
    assert "another call" not in str(caught.value)


def test_one_wrong_element_of_a_large_output():
    def kernel(x):
        y = x.softmax(1)
        y[700, 333] *= 1.01
        return y

    x = torch.randn(1024, 1024)
    assay.check(lambda x: x.softmax(1), lambda x: x.softmax(1), x)
    with pytest.raises(assay.Mismatch, match=r"result\[700,333\].*; 1 of 1048576 elements wrong"):
        assay.check(kernel, lambda x: x.softmax(1), x)


@pytest.mark.parametrize("function", [torch.nn.functional.gelu, torch.tanh, torch.square])
def test_a_bound_from_the_last_step_alone_is_no_wider_than_the_final_one(function):
    x = torch.randn(2000, requires_grad=True)
    reference = Problem(
        function, arguments_of(function, function, (x,)), usual_upstream, None
    ).reference
    first = {name: one.margins_in(()).bound for name, one in reference.estimates.items()}
    reference.refine(40, first)
    for name, bound in first.items():
        assert 0.1 < (bound / reference.estimates[name].margins_in(()).bound).median() < 1.1


def test_one_wrong_element_in_the_tail_of_a_large_gelu():
    def kernel(x):
        y = torch.nn.functional.gelu(x)
        y[5, 7] += 2e-5
        return y

    x = torch.randn(1024, 1024)
    x[5, 7] = -3
    with pytest.raises(assay.Mismatch, match="1 of 1048576 elements wrong"):
        assay.check(kernel, torch.nn.functional.gelu, x)


def test_a_small_error_throughout_a_large_output():
    def in_half(x):
        return x * x.sigmoid()

    def formula(x):
        return in_half(x.float()).to(x.dtype)

    x = torch.randn(1024, 1024).bfloat16()
    assay.check(torch.nn.functional.silu, formula, x)
    with pytest.raises(assay.Mismatch, match="bias"):
        assay.check(lambda x: (1.004 * in_half(x.float())).to(x.dtype), formula, x)
