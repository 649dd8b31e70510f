"""Hugging Face folders: the model against transformers, and `assay check --weights`."""

import json
import subprocess

import numpy as np
import pytest
from driver import BUILD, CASES, check

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

VOCABULARY = 97
DOWN = "gpt_neox.layers.1.mlp.dense_4h_to_h.weight"
torch.set_num_threads(1)


def saved(folder, dtype=torch.float32, **settings):
    """Saves a small random model, and returns it in f64 with the weights as they were saved."""
    torch.manual_seed(0)
    config = transformers.GPTNeoXConfig(
        vocab_size=VOCABULARY,
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=3,
        intermediate_size=80,
        **settings,
    )
    model = transformers.GPTNeoXForCausalLM(config)
    with torch.no_grad():
        for weight in model.parameters():
            # Biases start at 0, and attention next to uniform, which would hide mistakes.
            weight.copy_((weight + 0.15 * torch.randn_like(weight)).to(dtype))
    model.save_pretrained(folder)
    edit_weights(folder, lambda weights: {name: t.to(dtype) for name, t in weights.items()})
    return model.double().eval()


def edit_weights(folder, edit):
    path = folder / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in safetensors.load_file(path).items()}
    safetensors.save_file(edit(weights), path)


def edit_config(folder, **changes):
    path = folder / "config.json"
    config = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in config.items() if value is not None}))


def logits_and_loss(model, text):
    tokens = torch.tensor(text)
    logits = model(tokens[:-1].view(2, -1)).logits
    return logits, torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[1:])


def assert_equal_to_transformers(folder, model):
    text = torch.randint(VOCABULARY, (25,)).tolist()
    out = folder / "out"
    out.mkdir()
    program = BUILD / "bin" / "assay_evaluate_checkpoint"
    subprocess.run([program, folder, out, *map(str, text)], check=True)
    logits, loss = logits_and_loss(model, text)
    loss.backward()
    wanted = {"logits": logits.detach()}
    for name, weight in model.named_parameters():
        wanted[name.replace("lm_head", "embed_out")] = weight.grad
    assert {path.name for path in out.iterdir()} == set(wanted)
    for name, want in wanted.items():
        got = np.fromfile(out / name, np.float32).reshape(want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * want.abs().max(), err_msg=name)


def test_logits_and_gradients_equal_those_of_transformers(tmp_path):
    assert_equal_to_transformers(tmp_path, saved(tmp_path))


def test_every_setting_of_the_architecture(tmp_path):
    model = saved(
        tmp_path,
        torch.bfloat16,
        use_parallel_residual=False,
        attention_bias=False,
        tie_word_embeddings=True,
        hidden_act="gelu_fast",
        layer_norm_eps=1e-2,
        rope_parameters={"rope_type": "default", "rope_theta": 50.0, "partial_rotary_factor": 1.0},
    )
    assert_equal_to_transformers(tmp_path, model)


def test_a_folder_as_pythia_was_published(tmp_path):
    rotary = {"rope_type": "default", "rope_theta": 500.0, "partial_rotary_factor": 0.5}
    model = saved(tmp_path, torch.float16, rope_parameters=rotary)
    edit_config(tmp_path, rope_parameters=None, rotary_emb_base=500, rotary_pct=0.5)
    buffers = {
        "gpt_neox.layers.0.attention.bias": torch.ones(1, 1, 8, 8, dtype=torch.bool).tril(),
        "gpt_neox.layers.0.attention.masked_bias": torch.tensor(-torch.inf).half(),
        "gpt_neox.layers.0.attention.rotary_emb.inv_freq": torch.ones(4).half(),
    }
    edit_weights(tmp_path, lambda weights: weights | buffers)
    assert_equal_to_transformers(tmp_path, model)


INDEX = "model.safetensors.index.json"


def sharded(folder):
    model = saved(folder / "whole")
    model.float().save_pretrained(folder, max_shard_size="30KB")
    assert len(list(folder.glob("model-*.safetensors"))) > 2
    return model.double()


def test_a_checkpoint_in_several_files(tmp_path):
    assert_equal_to_transformers(tmp_path, sharded(tmp_path))


def train(folder):
    return check(folder / "results", "--suite e2e --check checkpoint --jobs 1 --weights", folder)


def test_the_suite_trains_a_checkpoint_on_the_committed_text(tmp_path):
    model = saved(tmp_path)
    run = train(tmp_path)
    assert run.status == 0, run.output
    (result,) = run.results(op="pythia", status="pass")
    text = json.loads((CASES / "training" / "text.json").read_text())["tokens"][:65]
    _, loss = logits_and_loss(model, [token % VOCABULARY for token in text])
    assert result["series"]["loss"][0] == pytest.approx(loss.item(), rel=1e-5)


def cut_short(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])


def with_down(change):
    return lambda folder: edit_weights(folder, lambda old: old | {DOWN: change(old[DOWN])})


def without_down(folder):
    edit_weights(folder, lambda old: {name: t for name, t in old.items() if name != DOWN})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (without_down, f"{DOWN} is missing"),
        (with_down(lambda t: t.T.contiguous()), f"{DOWN} has the shape [80,48]"),
        (with_down(lambda t: t.int()), f"{DOWN} has the dtype I32"),
        (cut_short, "cut short"),
        (lambda folder: (folder / "model.safetensors").unlink(), "model.safetensors"),
        (lambda folder: (folder / "config.json").unlink(), "config.json: is missing"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json: is not JSON"),
        (lambda folder: edit_config(folder, model_type="llama"), "gpt_neox"),
        (lambda folder: edit_config(folder, hidden_size=None), "hidden_size"),
        (lambda folder: edit_config(folder, num_attention_heads=5), "num_attention_heads"),
        (lambda folder: edit_config(folder, hidden_act="relu"), "hidden_act"),
        (lambda folder: edit_config(folder, rope_scaling={"type": "linear"}), "rope_scaling"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(tmp_path, spoil, message):
    saved(tmp_path)
    spoil(tmp_path)
    run = train(tmp_path)
    assert run.status == 2
    assert message in run.output


def test_a_bad_index_of_files_is_refused_with_its_cause(tmp_path):
    sharded(tmp_path)
    files = json.loads((tmp_path / INDEX).read_text())["weight_map"]
    another = next(name for name in files.values() if name != files[DOWN])
    for place, message in [
        (None, f"{INDEX}: the weight {DOWN} is missing"),
        (another, f"{another}: the weight {DOWN} is missing"),
        ("lost.safetensors", "lost.safetensors: cannot be read"),
        ("whole/model.safetensors", "the name of a file in the same folder"),
    ]:
        edited = {name: file for name, file in (files | {DOWN: place}).items() if file}
        (tmp_path / INDEX).write_text(json.dumps({"weight_map": edited}))
        run = train(tmp_path)
        assert run.status == 2
        assert message in run.output
