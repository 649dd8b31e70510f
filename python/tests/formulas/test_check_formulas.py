"""What a formula may be. Each passes as its own kernel, and fails a kernel that is slightly off."""

import dataclasses
import functools
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only

import assay


def r(*shape, grad=True, dtype=torch.float32):
    return torch.randn(shape).to(dtype).requires_grad_(grad)


class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := x.exp())
        return y

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0]


def rotate(x, angles):
    pairs = torch.view_as_complex(x.unflatten(1, (-1, 2)))
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles))


def under_autocast(x, w):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        return F.gelu(F.linear(x, w))


def heads():
    return [r(1, 2, 12, 8) for _ in range(3)]


FORMULAS = {
    "nested": lambda: (lambda x: (x.var(1), [{"mean": x.mean(0)}, None]), r(6, 20)),
    "scalars": lambda: (lambda x, k, flag: x * k if flag else x, r(30), 0.3, True),
    "integers": lambda: (F.cross_entropy, r(8, 20), torch.arange(8)),
    "mask": lambda: (
        lambda x, m: x.masked_fill(m, -torch.inf).softmax(1),
        r(4, 9),
        torch.eye(4, 9).bool(),
    ),
    "lists": lambda: (lambda xs, named: sum(xs) * named["w"], [r(9), r(9)], {"w": r(9)}),
    "custom function": lambda: (Exp.apply, r(40)),
    "branch": lambda: (lambda x: x * 2 if x.sum() > 0 else x.sin(), r(40)),
    "selection": lambda: (lambda x: x[x > 0].log(), r(40)),
    "item": lambda: (lambda x: x / x.norm().item(), r(40, grad=False)),
    "tolist": lambda: (lambda x: torch.tensor((x * 3).tolist()), r(5, grad=False)),
    "complex": lambda: (rotate, r(6, 8), r(6, 4, grad=False)),
    "attention": lambda: (
        functools.partial(F.scaled_dot_product_attention, is_causal=True),
        *heads(),
    ),
    "convolution": lambda: (
        lambda x, w: F.max_pool2d(F.conv2d(x, w).relu(), 2),
        r(1, 2, 8, 8),
        r(3, 2, 3, 3),
    ),
    "module": lambda: (nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.GELU()), r(16, 8)),
    "recurrent": lambda: (nn.GRU(4, 4), r(3, 4)),
    "f64": lambda: (lambda x: x.softmax(0), r(40, dtype=torch.float64)),
    "f64 inside": lambda: (lambda x: x.double().cumsum(0).float(), r(40)),
    "one tensor twice": lambda: (torch.mul, *[r(20)] * 2),
    "expanded": lambda: (torch.exp, r(20, grad=False).expand(3, 20)),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_passes_itself_and_fails_a_slightly_wrong_kernel(name):
    formula, *args = FORMULAS[name]()
    report = assay.check(formula, formula, *args)
    assert {output.status for output in report.outputs} == {"pass"}
    factor = 1 + (1e-12 if name == "f64" else 1e-4)

    def kernel(*given):
        return tree_map_only(torch.Tensor, lambda t: t * factor, formula(*given))

    with pytest.raises(assay.Mismatch) as caught:
        assay.check(kernel, formula, *args)
    assert caught.value.report.severity in ("inexact", "wrong")


def test_autocast_allows_its_own_rounding_and_no_more():
    args = r(16, 32), r(16, 32)
    assay.check(under_autocast, under_autocast, *args)
    with pytest.raises(assay.Mismatch):
        assay.check(lambda x, w: under_autocast(x, w) * 1.02, under_autocast, *args)


def test_a_check_inside_autocast_leaves_no_placeholder_in_its_cache():
    layer, x = nn.Linear(16, 16), r(16, 16)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        assay.check(layer, layer, x)
        assert layer(x).isfinite().all()


def test_updates_in_place_are_outputs():
    def formula(x, state):
        state.mul_(0.9).add_(x, alpha=0.1)

    assay.check(lambda x, state: state.lerp_(x, 0.1), formula, r(50, grad=False), r(50, grad=False))
    with pytest.raises(assay.Mismatch, match="state"):
        assay.check(
            lambda x, state: state.lerp_(x, 0.11), formula, r(50, grad=False), r(50, grad=False)
        )


def test_gradients_flow_through_an_update_in_place():
    x = r(30) * 1
    report = assay.check(lambda x: x.mul_(3), lambda x: x.mul_(3), x)
    assert "grad.x" in [output.name for output in report.outputs]


def test_ties_may_go_either_way_but_an_index_may_not_be_wrong():
    x = torch.randn(64, 6)
    x[0] = 1

    def last(x):
        return 5 - x.flip(1).argmax(1)

    assay.check(last, lambda x: x.argmax(1), x)
    with pytest.raises(assay.Mismatch):
        assay.check(lambda x: x[:, :5].argmax(1), lambda x: x.argmax(1), x)


@pytest.mark.parametrize("formula", [lambda x: x.max(1).values, lambda x: x.amax(1)])
@pytest.mark.parametrize(("rows", "ties"), [(8, 2), (8, 150), (3000, 2)])
def test_a_tie_may_share_its_gradient_but_not_repeat_it(formula, rows, ties):
    def by_mask(x):
        top = x.detach().amax(1, keepdim=True)
        return top[:, 0] + (x - x.detach()).where(x == top, 0).sum(1)

    x = torch.randn(rows, 200)
    assay.check(by_mask, formula, x.requires_grad_())
    x.data[3, 7 : 7 + ties] = 9
    assay.check(lambda x: x.amax(1), formula, x)
    assay.check(lambda x: x.flip(1).max(1).values, formula, x)
    with pytest.raises(assay.Mismatch, match="counted twice"):
        assay.check(by_mask, formula, x)


def test_a_tie_does_not_excuse_a_gradient_at_another_element():
    def by_summed_indices(x):
        top = x.detach().amax(1, keepdim=True)
        indices = torch.arange(50).where(x == top, 0).sum(1, keepdim=True)
        return (top + (x - x.detach()).gather(1, indices))[:, 0]

    x = torch.randn(8, 50)
    assay.check(by_summed_indices, lambda x: x.amax(1), x.requires_grad_())
    x.data[3, [7, 20]] = 9
    with pytest.raises(assay.Mismatch):
        assay.check(by_summed_indices, lambda x: x.amax(1), x)


def test_a_small_error_in_few_elements_counts_if_it_repeats_nearby():
    def formula(x):
        return x.float().square().mean(1).half()

    def one_step_up(x):
        return (formula(x).view(torch.int16) + 1).view(torch.float16)

    x = 1.1 * r(3, 4000, grad=False, dtype=torch.float16)
    assay.check(lambda y: one_step_up(y) if torch.equal(x, y) else formula(y), formula, x)
    with pytest.raises(assay.Mismatch, match="errs as much on"):
        assay.check(one_step_up, formula, x)


def test_a_dataclass_matches_a_dict_and_a_tuple_a_list():
    pair = dataclasses.make_dataclass("Pair", ["a", "b"])
    assay.check(lambda x: pair(x + 1, (x, -x)), lambda x: {"a": x + 1, "b": [x, -x]}, r(9))


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        (lambda x: torch.linalg.inv(x), "linalg_inv"),
        (lambda x: x + torch.rand_like(x), "rand_like"),
        (lambda x: torch.from_numpy(np.exp(x.numpy())), "numpy"),
        (lambda x: (x * 2).view(torch.int32), "view"),
    ],
)
def test_what_cannot_be_modelled_is_named(formula, named):
    with pytest.raises(assay.Unmodelled, match=named) as caught:
        assay.check(formula, formula, r(4, 4, grad=False))
    assert not isinstance(caught.value, AssertionError)


@pytest.mark.parametrize(
    "formula", [lambda x: (x + 1e7) - 1e7, lambda x: (x + 1e30) - 1e30, lambda x: (-x.abs()).log()]
)
def test_a_mostly_unjudged_result_is_no_pass(formula):
    with pytest.raises(assay.Unjudged, match="mostly unjudged"):
        assay.check(formula, formula, r(500, grad=False))


def test_a_gradient_that_is_zero_by_the_mathematics_is_judged():
    def formula(x, shift):
        return (x + shift).softmax(1)

    assay.check(formula, formula, r(8, 30), r(8, 1))
    with pytest.raises(assay.Mismatch, match=r"grad\.shift"):
        assay.check(
            lambda x, s: formula(x, s) + (s - s.detach()) / 1000, formula, r(8, 30), r(8, 1)
        )


def in_tf32(t):
    return (t.view(torch.int32) & -(1 << 13)).view(torch.float32)


def test_a_lower_precision_must_be_declared():
    args = r(32, 64, grad=False), r(64, 32, grad=False)

    def truncating(a, b):
        return in_tf32(a) @ in_tf32(b)

    def in_bf16(a, b):
        return a.bfloat16().float() @ b.bfloat16().float()

    assay.check(truncating, torch.matmul, *args, precision="tf32")
    assay.check(in_bf16, torch.matmul, *args, precision=torch.bfloat16)
    for kernel, precision in (truncating, None), (in_bf16, "tf32"):
        with pytest.raises(assay.Mismatch):
            assay.check(kernel, torch.matmul, *args, precision=precision)
    with pytest.raises(ValueError, match="precision"):
        assay.check(truncating, torch.matmul, *args, precision="fast")


def test_nothing_of_the_users_changes():
    module = nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6))
    x, state = r(12, 6), r(12, 6, grad=False)
    x.grad = torch.ones(12, 6)
    pending = (state * x).sum()

    def formula(x, state):
        state.add_(1)
        return module(x)

    def kernel(x, state):
        torch.rand(1), random.random(), np.random.rand()  # noqa: NPY002
        return formula(x, state)

    def snapshot():
        tensors = [x, x.grad, state, *module.state_dict().values(), torch.get_rng_state()]
        return [t.tolist() for t in tensors], random.getstate(), np.random.get_state()[2]  # noqa: NPY002

    before = snapshot()
    assay.check(module, module, x)
    module.eval()
    assay.check(kernel, formula, x, state)
    assert snapshot() == before
    assert all(parameter.grad is None for parameter in module.parameters())
    pending.backward()


def test_a_table_that_the_formula_caches_holds_its_values():
    @functools.cache
    def table(size):
        return torch.arange(size).float().div(7).cos()

    assay.check(lambda x: x * table(30), lambda x: x * table(30), r(30))
    assert torch.equal(table(30), table.__wrapped__(30))


def test_the_gradients_of_a_modules_parameters_are_judged():
    formula, kernel = nn.Linear(8, 8), nn.Linear(8, 8)
    kernel.load_state_dict(formula.state_dict())
    assay.check(kernel, formula, r(20, 8))
    kernel.bias.register_hook(lambda gradient: gradient * 1.001)
    with pytest.raises(assay.Mismatch, match=r"grad\.bias"):
        assay.check(kernel, formula, r(20, 8))


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (lambda x: x.exp().half(), "result dtype"),
        (lambda x: x.exp()[None], "result shape"),
        (lambda x: None, "result missing"),
        (lambda x: x.exp().detach(), "grad.x missing"),
    ],
)
def test_a_result_of_another_form_fails(kernel, cause):
    with pytest.raises(assay.Mismatch) as caught:
        assay.check(kernel, lambda x: x.exp(), r(5))
    assert caught.value.report.failures[0].cause == cause


def test_the_kernels_own_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        assay.check(lambda x: 1 / 0, torch.exp, r(5))


def test_a_parameter_in_a_closure_is_judged_under_any_name():
    module, own = nn.Linear(8, 8), nn.Linear(8, 8)
    own.load_state_dict(module.state_dict())

    def formula(x):
        return x @ module.weight.T + module.bias

    x = nn.Parameter(torch.randn(20, 8))
    assay.check(own, formula, x)
    own.weight.register_hook(lambda gradient: 2 * gradient)
    with pytest.raises(assay.Mismatch, match=r"grad\.module\.weight"):
        assay.check(own, formula, x)


def test_a_kernel_without_autograd_skips_the_gradients_of_the_formulas_parameters():
    module = nn.Linear(8, 8)
    report = assay.check(lambda x: module(x).detach().numpy(), module, r(20, 8, grad=False))
    assert "skipped grad.weight, grad.bias" in str(report)


def test_buffers_and_bound_tensors_are_judged_and_put_back():
    formula, kernel = nn.BatchNorm1d(8), nn.BatchNorm1d(8, momentum=0.9)
    with pytest.raises(assay.Mismatch, match="running_mean"):
        assay.check(kernel, formula, r(20, 8))
    assay.check(lambda x: kernel(x), lambda x: kernel(x), r(20, 8))
    assert (kernel.num_batches_tracked, formula.num_batches_tracked) == (0, 0)

    def scale(x, w, spoil):
        y = x * w
        return (w.zero_() if spoil else w, y)[1]

    w = torch.ones(8)
    spoiling, sound = (functools.partial(scale, w=w, spoil=flag) for flag in (True, False))
    with pytest.raises(assay.Mismatch, match="the kernel changed w"):
        assay.check(spoiling, sound, r(20, 8, grad=False))
    assert w.all()


def test_an_infinity_elsewhere_does_not_make_a_failure_an_edge():
    x = torch.randn(50)
    x[0] = torch.inf
    with pytest.raises(assay.Mismatch) as caught:
        assay.check(lambda x: (2 * x).tanh(), torch.tanh, x)
    assert caught.value.report.severity == "wrong"


def test_an_intermediate_just_past_the_range_leaves_its_result_unjudged():
    def formula(x):
        return x * 2 / 4

    with pytest.raises(assay.Unjudged):
        assay.check(formula, formula, torch.full((20,), 32800.0).half())
