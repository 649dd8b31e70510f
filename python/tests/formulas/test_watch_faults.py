"""Faults that are planted under a model are reported first, with their op and module."""

import warnings

import pytest
import torch
from planting import Planted, biased, in_half, one_element, trainer

import assay


def of_shape(*shape, at=0):
    return lambda *args: args[at].shape == shape


# The op, its module, and what else the fault needs.
SITES = [
    ("embedding", "embed", {}),
    ("convolution", "stem.0", {}),
    ("native_batch_norm", "stem.1", {}),
    ("relu", "stem.2", {}),
    ("max_pool2d_with_indices", "stem.3", {}),
    ("native_layer_norm", "norm", {}),
    ("addmm", "mlp.2", {"when": of_shape(20)}),
    ("_scaled_dot_product_flash_attention_for_cpu", "attention", {}),
    ("gelu", "mlp.1", {}),
    ("silu", "mlp.3", {}),
    ("tanh", "gate.0", {}),
    ("_softmax", "gate.1", {}),
    ("_log_softmax", "loss", {}),
    ("nll_loss_forward", "loss", {}),
    ("nll_loss_backward", "loss", {}),
    ("_log_softmax_backward_data", "loss", {}),
    ("_softmax_backward_data", "gate.1", {}),
    ("tanh_backward", "gate.0", {}),
    ("silu_backward", "mlp.3", {}),
    ("gelu_backward", "mlp.1", {}),
    ("sum", "qkv", {"when": of_shape(24, 36)}),
    ("_scaled_dot_product_flash_attention_for_cpu_backward", "attention", {"position": 1}),
    ("native_layer_norm_backward", "norm", {"position": 2}),
    ("max_pool2d_with_indices_backward", "stem.3", {}),
    ("threshold_backward", "stem.2", {}),
    ("native_batch_norm_backward", "stem.1", {}),
    ("convolution_backward", "stem.0", {"position": 1}),
    ("embedding_dense_backward", "embed", {}),
    # One layout only: the weight's gradient is the product with a transposed first operand.
    ("mm", "head", {"when": lambda a, b: not a.is_contiguous()}),
    ("clone", "", {"when": lambda t: not t.is_contiguous() and t.is_floating_point()}),
    ("addcdiv_", "qkv", {"when": of_shape(36, 32)}),
    ("lerp_", "head", {"when": of_shape(30, 20)}),
    ("sqrt", "mlp.0", {"when": of_shape(40, 12)}),
    ("_foreach_addcdiv_", "stem.0", {"position": 1}),
    ("_fused_adamw_", "stem.1", {"position": 3}),
]
SPOILS = [biased, one_element, in_half]


@pytest.mark.parametrize("way", range(2))
@pytest.mark.parametrize("number", range(len(SITES)), ids=[site[0] for site in SITES])
def test_a_planted_fault_is_reported_first(number, way):
    op, module, options = SITES[number]
    _, step = trainer(**{name: True for name in ("foreach", "fused") if name in op})
    with Planted(op, SPOILS[(number + way) % 3], **options), assay.watch() as watched:
        step()
    assert {(one.op.split(".")[1]) for one in watched.failures} == {op}, watched
    assert watched.failures[0].module == module


def test_a_bias_of_two_percent_under_autocast():
    _, step = trainer()
    with Planted("gelu_backward", biased), assay.watch() as watched:
        step(autocast=True)
    assert (watched.failures[0].op, watched.failures[0].module) == (
        "aten.gelu_backward.default",
        "mlp.1",
    )


@pytest.mark.parametrize("op", ["addmm", "gelu", "_softmax"])
def test_one_element_of_a_large_output(op):
    def spoil(result):
        result[901, 333] += result.abs().mean() / 10

    model = torch.nn.Sequential(torch.nn.Linear(16, 700), torch.nn.GELU(), torch.nn.Softmax(1))
    with Planted(op, spoil), assay.watch() as watched:
        model(torch.randn(1000, 16))
    (failure,) = watched.failures
    assert op in failure.op and "slice: [" in str(failure)


def test_a_kernel_that_is_wrong_in_every_dtype():
    with torch.library._scoped_library("aten", "IMPL") as library, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl("tanh", lambda x: 1.02 * (2 * (2 * x).sigmoid() - 1), "CPU")
        with assay.watch() as watched:
            torch.randn(50).tanh()
    assert [failure.op for failure in watched.failures] == ["aten.tanh.default"]


def test_an_op_that_changes_its_input():
    def spoil_input(x):
        x.zero_()
        return False

    with Planted("tanh", None, when=spoil_input), assay.watch() as watched:
        torch.randn(50).tanh()
    assert [failure.severity for failure in watched.failures] == ["crash"]
