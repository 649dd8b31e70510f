"""The reference's training runs against PyTorch's in f64."""

import numpy as np
import pytest
from support.torch_models import MODELS, made, make_optimizer, torch, weights_of

from assay_reference.dtypes import F32
from assay_reference.errors import Rejected
from assay_reference.noise import Noise
from assay_reference.tensor import Tensor, constant
from assay_reference.training.record import fold
from assay_reference.training.run import train
from assay_reference.training.update import Optimizer

STEPS = 4
UNFOLDED = 10**6
SETTINGS = {"lr": 0.01, "weight_decay": 0.1, "beta1": 0.8, "beta2": 0.9, "eps": 1e-4}


def messages(tensors):
    return [
        {
            "name": name,
            "dtype": "f32" if tensor.is_floating_point() else "i64",
            "shape": list(tensor.shape),
            "data": tensor.detach().numpy().tobytes(),
        }
        for name, tensor in tensors.items()
    ]


def by_reference(name, kind="adamw", field="want", **more):
    model = made(name)
    request = {
        "model": name,
        "weights": messages(weights_of(model)),
        "batch": messages(model.batch),
        "optimizer": {"kind": kind, **SETTINGS},
        "steps": STEPS,
        "runs": 0,
        "gradient_folds": UNFOLDED,
        "change_folds": UNFOLDED,
    }
    outputs = [output for output in train(request | more) if field in output]
    return {output["name"]: np.frombuffer(output[field]["data"], np.float32) for output in outputs}


def by_pytorch(name, kind="adamw", max_norm=None, overflow_step=None, dtype=torch.float64):
    model = made(name).to(dtype)
    batch = {key: t.to(dtype) if t.is_floating_point() else t for key, t in model.batch.items()}
    weights = weights_of(model)
    initial = {key: weight.detach().clone() for key, weight in weights.items()}
    optimizer = make_optimizer(weights.values(), {"kind": kind, **SETTINGS})
    outputs = {}
    for step in range(1, STEPS + 1):
        optimizer.zero_grad()
        seen = {"loss": model(**batch)}
        seen["loss"].backward()
        if max_norm:
            seen["gradient norm"] = torch.nn.utils.clip_grad_norm_(weights.values(), max_norm)
        if step == 1:
            seen |= {f"gradient of {key}": weight.grad.clone() for key, weight in weights.items()}
        if step != overflow_step:
            optimizer.step()
        for key, weight in weights.items():
            seen[f"change of {key}"] = weight - initial[key]
            seen[f"distance moved by {key}"] = (weight - initial[key]).norm()
        outputs |= {f"step {step}: {key}": t.detach().numpy().ravel() for key, t in seen.items()}
    return outputs


def assert_same(got, want):
    assert list(got) == list(want)
    for name, values in want.items():
        np.testing.assert_allclose(got[name], values, rtol=2e-7, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_trains_as_in_pytorch(name):
    assert_same(by_reference(name), by_pytorch(name))


@pytest.mark.parametrize("kind", ["sgd", "adam"])
@pytest.mark.parametrize("max_norm", [None, 0.1, 100])
def test_optimizers_and_clipping(kind, max_norm):
    assert_same(by_reference("mlp", kind, max_norm=max_norm), by_pytorch("mlp", kind, max_norm))


def test_an_overflow_skips_its_step_and_the_scale_recovers():
    scaling = {"scale": 8, "growth": 4, "backoff": 0.5, "interval": 2}
    got = by_reference("mlp", scaling=scaling, overflow_step=2)
    scales = [got.pop(f"step {step}: loss scale").item() for step in range(1, STEPS + 1)]
    assert scales == [8, 4, 4, 16]
    assert_same(got, by_pytorch("mlp", overflow_step=2))


@pytest.mark.parametrize("name", ["transformer", "lstm"])
def test_the_bounds_admit_f32_and_no_wrong_optimizer(name):
    wants, bounds = by_reference(name, runs=8), by_reference(name, field="bound", runs=8)

    def holds(run):
        return all((np.abs(run[key] - want) <= bounds[key]).all() for key, want in wants.items())

    assert holds(by_pytorch(name, dtype=torch.float32))
    assert not holds(by_pytorch(name, "adam"))


def test_autocast_widens_the_bounds_and_moves_no_value():
    want = {}
    for name, values in (full := by_reference("vae")).items():
        step, is_change, weight = name.partition("change of ")
        if is_change:
            gradient = full[f"step 1: gradient of {weight}"].astype(float)
            want[f"{step}descent of {weight}"] = -values * gradient / np.sqrt(np.mean(gradient**2))
        else:
            want[name] = values
    assert_same(by_reference("vae", autocast="bf16", runs=4), want)
    plain, f16, bf16 = (
        by_reference("vae", field="bound", runs=4, autocast=half)["step 1: gradient of output.bias"]
        for half in (None, "f16", "bf16")
    )
    assert 100 * plain.mean() < f16.mean() < bf16.mean() / 2


def test_folding_sums_positions_that_are_equal_modulo_the_width():
    assert fold(np.arange(8.0).reshape(1, 2, 4), 3).tolist() == [[9, 12, 7]]


def test_an_unknown_model_or_optimizer_is_rejected():
    with pytest.raises(Rejected, match="resnet"):
        by_reference("mlp", model="resnet")
    with pytest.raises(Rejected, match="lion"):
        by_reference("mlp", "lion")


def test_a_step_may_go_either_way_only_if_its_gradient_is_within_its_bound_of_zero():
    with Noise(F32, runs=2).active():
        optimizer = Optimizer({"kind": "adamw", **SETTINGS, "eps": 0}, spread_factor=8)
        # No noisy run has another sign than the clean one.
        gradient = Tensor(np.array([[5.0, 9.0], [4, 8], [6, 10]]), F32)
        optimizer.step({"w": constant([0, 0], F32)}, [gradient])
    assert optimizer.doubt["w"].tolist() == pytest.approx([2 * SETTINGS["lr"], 0])
