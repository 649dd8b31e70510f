"""A watch leaves the model alone, and says all that a bug report needs."""

import copy
import json
import random
import subprocess
from pathlib import Path

import pytest
import torch
import transformers
from planting import Model, Planted, biased, one_element, trainer
from torch import nn

import assay
from assay import driver


def command(*args):
    return subprocess.run([driver.program(), *map(str, args)], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("autocast", "options"), [(False, {}), (True, {"foreach": True}), (False, {"fused": True})]
)
def test_a_sound_model_has_no_failure_and_the_same_bits(autocast, options):
    def state_after(model, step):
        step(autocast), step(autocast)
        tensors = [*model.state_dict().values(), torch.get_rng_state()]
        return [tensor.tolist() for tensor in tensors], random.getstate()

    unwatched, (model, step) = state_after(*trainer(**options)), trainer(**options)
    with assay.watch() as watched:
        assert state_after(model, step) == unwatched
    # Under autocast, the norms and the convolution meet libtorch's recorded faults.
    suspects = ("norm", "convolution") if autocast else ()
    assert [one for one in watched.failures if not any(op in one.op for op in suspects)] == []
    assert watched.unjudged == {("aten.randint.default", "it is random"): 2}
    assert watched.judged == watched.calls - 2
    assert Path("out").exists() == bool(watched.failures)


def test_a_failure_names_its_forward_line_and_its_step_and_is_saved():
    _, step = trainer()
    fault = Planted("gelu_backward", one_element, when=lambda *args: is_on)
    with fault, assay.watch(out="run") as watched:
        for number in range(3):
            is_on = number == 2
            step()
    (failure,) = watched.failures
    file, line = failure.source.rsplit(":", 1)
    assert "self.mlp(" in Path(file).read_text().splitlines()[int(line) - 1]
    assert (failure.step, failure.severity, failure.confirmed) == (3, "wrong", True)
    assert "shrunk: to grad_output[1,1,1]" in str(failure)

    exec(failure.snippet, {})
    with fault, pytest.raises(AssertionError):
        exec(failure.snippet, {})
    assert command("replay", "--subject", "torch", failure.case_file).returncode == 0
    results = json.loads(Path("run/results.json").read_text())["results"]
    (failed,) = (one for one in results if one["status"] == "fail")
    assert (failed["check"], failed["direction"]) == ("mlp.1", "backward")


def test_libtorchs_half_precision_bias_gradient_is_found():
    model = nn.Sequential(nn.Linear(32, 32), nn.LayerNorm(32)).bfloat16()
    with assay.watch() as watched:
        model(torch.randn(4096, 32).bfloat16()).backward(torch.rand(4096, 32).bfloat16())
    (failure,) = watched.failures
    assert (failure.op, failure.module) == ("aten.native_layer_norm_backward.default", "1")
    assert failure.confirmed and "result[2]" in str(failure)
    assert '"file"' in failure.case_file.read_text()
    assert command("replay", "--subject", "torch", failure.case_file).returncode == 1


def test_a_submodule_that_is_called_alone_keeps_its_path():
    model = Model()
    with Planted("gelu", biased), assay.watch() as watched, torch.inference_mode():
        model.mlp(torch.randn(5, 12))
    assert [failure.module for failure in watched.failures] == ["mlp.1"]


def test_a_model_can_be_copied_and_its_data_read():
    with assay.watch():
        model = copy.deepcopy(Model())
        assert model.head.weight.data.shape == (30, 20)


def test_it_raises_only_when_asked():
    with (
        pytest.raises(assay.Mismatch) as caught,
        Planted("exp", biased),
        assay.watch(fail_on="inexact"),
    ):
        torch.randn(50).exp()
    assert caught.value.report.failures[0].op == "aten.exp.default"


def test_a_failure_inside_assay_costs_one_verdict(monkeypatch):
    ask = driver.ask
    monkeypatch.setattr(
        driver, "ask", lambda request: ask(request) if request["shape"] != [3] else 1 / 0
    )
    x = torch.ones(3)
    with assay.watch() as watched:
        assert (x + 1).sum() == 6
    assert [op for op, _ in watched.unjudged] == ["aten.add.Tensor"]
    assert watched.judged == 2


@pytest.mark.parametrize("planted", [False, True])
def test_the_first_nan_and_its_cause(planted):
    x = torch.randn(50) if planted else torch.full((50,), 200.0)
    spoil = (lambda y: y[:1].fill_(torch.nan)) if planted else id
    with Planted("exp", spoil), assay.watch() as watched:
        x.masked_fill(x > 0, -torch.inf)
        y = x.exp()
        (y - y).sum()
    found = [(one.value, one.op.split(".")[1], one.cause) for one in watched.non_finite]
    by_mathematics = [("infinity", "exp", "the mathematics"), ("NaN", "sub", "the mathematics")]
    assert found == ([("NaN", "exp", "the kernel")] if planted else by_mathematics)
    assert bool(watched.failures) == planted


@torch.library.custom_op("assay_tests::softsign", mutates_args=())
def softsign(x: torch.Tensor, factor: float) -> torch.Tensor:
    return factor * x / (1 + x.abs())


@pytest.mark.parametrize("factor", [1.0, 1.001])
def test_a_custom_op_is_judged_only_by_a_formula(factor):
    x = torch.randn(50)
    with assay.watch() as watched:
        softsign(x, factor)
    assert (watched.judged_share, [op for op, _ in watched.unjudged]) == (
        0,
        ["assay_tests.softsign.default"],
    )
    with assay.watch(formulas={softsign: lambda x, _: x / (1 + x.abs())}) as watched:
        softsign(x, factor)
    assert (watched.judged_share, len(watched.failures)) == (1, factor != 1)


class Fused(nn.Module):
    def __init__(self, wrong):
        super().__init__()
        self.weight, self.wrong = nn.Parameter(torch.randn(8)), wrong

    def forward(self, x, *, shift):
        y = x * self.weight + shift
        return {"none": y, "forward": y * 1.001, "backward": y * 1.001 - y.detach() / 1000}[
            self.wrong
        ]


@pytest.mark.parametrize("wrong", ["none", "forward", "backward"])
@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_module_is_judged_by_its_formula(wrong, is_compiled):
    block = Fused(wrong)
    model = nn.ModuleDict(
        {"block": torch.compile(block, backend="eager") if is_compiled else block}
    )
    formulas = {model["block"]: lambda x, shift: x * block.weight + shift}
    with assay.watch(formulas=formulas) as watched:
        model["block"](torch.randn(20, 8), shift=2.0).sum().backward()
    found = [(one.op, one.module, one.location.phase) for one in watched.failures]
    assert found == [("Fused", "block", wrong)] * (wrong != "none"), watched
    assert not watched.unjudged.keys() - {("aten.randn.default", "it is random")}


def test_repeats_are_sampled_once_there_are_many():
    x = torch.randn(2**21)
    with assay.watch() as watched:
        for _ in range(100):
            x.neg()
    assert watched.judged < 90 and watched.judged_share == 1


SCRIPT = """
import os, sys
os.environ["OMP_NUM_THREADS"] = "1"
import torch
assert (__name__, torch.get_num_threads(), sys.argv[1:3]) == ("__main__", 1, ["--out", "-h"])
model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.LayerNorm(32))
model.to(getattr(torch, sys.argv[3]))
y = model(torch.randn(2048, 32).to(model[0].weight))
y.backward(torch.rand_like(y))
sys.exit(int(sys.argv[4]))
"""


@pytest.mark.parametrize(
    ("dtype", "own", "status"), [("float32", 0, 0), ("float32", 3, 2), ("bfloat16", 0, 1)]
)
def test_the_command_runs_an_unchanged_script(dtype, own, status):
    Path("train.py").write_text(SCRIPT)
    done = command("watch", "--out", "run", "train.py", "--out", "-h", dtype, own)
    assert done.returncode == status, done.stdout + done.stderr
    assert "computing calls judged" in done.stdout
    assert json.loads(Path("run/results.json").read_text())["environment"]["complete"] == (not own)


def test_a_script_without_pytorch_is_no_pass():
    Path("empty.py").write_text("")
    assert command("watch", "empty.py").returncode == 2


WRONG_GELU = """
import assay.subjects.adapters.torch as stock
from assay.subjects.adapters.torch import *
OPS = stock.OPS | {"gelu": lambda t: stock.OPS["gelu"](t) * (1.001 if t.shape == (4, 6, 40) else 1)}
"""


def test_a_workload_has_the_shapes_but_no_data_and_runs_on_any_subject():
    texts = []
    for scale in 1, 2:
        model, step = trainer()
        model.embed.weight.data *= scale
        with assay.watch(save_workload="calls.json"):
            step()
        texts.append(Path("calls.json").read_text())
    assert texts[0] == texts[1]
    assert not list(Path().glob("*.safetensors"))

    Path("wrong.py").write_text(WRONG_GELU)
    done = command(
        "check", "--subject", "wrong.py", "--workload", "calls.json", "--jobs", 1, "--out", "run"
    )
    results = json.loads(Path("run/results.json").read_text())["results"]
    assert done.returncode == 1, done.stdout + done.stderr
    assert {one["op"] for one in results if one["status"] != "pass"} == {"gelu"}
    assert not any(one["not_run"] for one in results)
    assert {"conv2d", "scaled_dot_product_attention", "addcdiv"} <= {one["op"] for one in results}

    flags = "--filter", "gelu", "--rounds", 1, "--jobs", 1, "--no-peers"
    done = command("bench", "calls.json", "--subject", "torch", *flags, "--out", "times")
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(Path("times/benchmarks.json").read_text())["benchmarks"]


def llama_step():
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "vocab_size": 50}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, **heads))
    ids = torch.randint(50, (2, 7))

    def step():
        model(ids, labels=ids).loss.backward()
        torch.optim.AdamW(model.parameters()).step()

    return step


def indexing_step():
    table, rows = torch.randn(9, 4, requires_grad=True), torch.tensor([[1, 8, 1]])

    def step():
        shifted = torch.zeros_like(rows)
        shifted[:, 1:], shifted[:, 0] = rows[:, :-1], 3
        mask = torch.ones(3, 4, dtype=torch.bool).tril() & (shifted != 8).view(3, 1)
        picked = nn.functional.dropout(table[shifted][0].masked_fill(mask, 1))
        (2 ** picked.amax(1)).sum().backward()

    return step


@pytest.mark.parametrize(("make_step", "with_data"), [(llama_step, False), (indexing_step, True)])
def test_the_catalogue_has_every_call_of_a_step(make_step, with_data):
    step = make_step()
    with assay.watch(save_workload="calls.json", with_data=with_data) as watched:
        step()
    assert not watched.failures
    assert "left out" not in json.loads(Path("calls.json").read_text())["about"]

    done = command(
        "check", "--subject", "torch", "--workload", "calls.json", "--jobs", 1, "--out", "run"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads(Path("run/results.json").read_text())["results"]
    assert not any(one["not_run"] for one in results)


def test_a_call_that_the_catalogue_lacks_is_named():
    x = torch.rand(3)
    with assay.watch(save_workload="calls.json"):
        x.lgamma()
    assert "say them: aten.lgamma.default (1)" in Path("calls.json").read_text()


def test_a_workload_with_data_reads_it_from_files():
    x = torch.randn(30, 30)
    with assay.watch(save_workload="calls.json", with_data=True):
        x.t().exp()
    run = "check", "--subject", "torch", "--workload", "calls.json", "--jobs", 1
    assert command(*run).returncode == 0

    text = Path("calls.json").read_text()
    for damage, said in [
        (('"f32"', '"f64"'), "names a tensor of F32"),
        (('"calls.0', '"../calls.0'), "the name of a file beside this one"),
        (('"0.t"', '"other"'), "is no tensor of"),
    ]:
        Path("calls.json").write_text(text.replace(*damage))
        done = command(*run)
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr
