"""The benchmarks' six PyTorch models, at sizes that make the tests quick."""

import pytest

torch = pytest.importorskip("torch")

from assay_peer import models  # noqa: E402
from assay_peer.models import weights_of as weights_of  # noqa: E402
from assay_peer.optimizers import make_optimizer as make_optimizer  # noqa: E402

HEADS = 4


def linear(name, inputs, outputs):
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def sequences(inputs, targets):
    return {"inputs": torch.randn(inputs), "targets": torch.randn(targets)}


def mlp():
    return linear("hidden", 4, 6) | linear("output", 6, 1), sequences((5, 4), (5, 1))


def transformer():
    shapes = {f"{name}.weight": (8, 8) for name in ("query", "key", "value", "projection")}
    shapes |= {"norm.weight": (8,)} | linear("up", 8, 12) | linear("down", 12, 8)
    return shapes, sequences((2, 3, 8), (2, 3, 8))


def cnn():
    shapes = {"conv.weight": (2, 3, 3, 3)} | linear("classifier", 12, 5)
    return shapes, {"images": torch.randn(2, 3, 8, 12), "labels": torch.randint(5, (2,))}


def lstm():
    shapes = {"lstm.weight_ih": (20, 3), "lstm.weight_hh": (20, 5)} | linear("output", 5, 2)
    return shapes, sequences((2, 4, 3), (2, 4, 2))


def vae():
    shapes = linear("encoder", 9, 6) | linear("mean", 6, 2) | linear("log_variance", 6, 2)
    shapes |= linear("decoder", 2, 6) | linear("output", 6, 9)
    return shapes, {"images": torch.rand(3, 9), "noise": torch.randn(3, 2)}


def pythia():
    shapes = {
        "gpt_neox.embed_in.weight": (7, 64),
        "gpt_neox.final_layer_norm.weight": (64,),
        "embed_out.weight": (7, 64),
    }
    for block in ("gpt_neox.layers.0", "gpt_neox.layers.1"):
        shapes[f"{block}.input_layernorm.weight"] = (64,)
        shapes[f"{block}.post_attention_layernorm.weight"] = (64,)
        shapes |= linear(f"{block}.attention.query_key_value", 64, 192)
        shapes |= linear(f"{block}.attention.dense", 64, 64)
        shapes |= linear(f"{block}.mlp.dense_h_to_4h", 64, 8)
        shapes |= linear(f"{block}.mlp.dense_4h_to_h", 8, 64)
    return shapes, {"tokens": torch.randint(7, (2, 5)), "next_tokens": torch.randint(7, (2, 5))}


def llama():
    shapes = {
        "model.embed_tokens.weight": (7, 64),
        "model.norm.weight": (64,),
        "lm_head.weight": (7, 64),
    }
    sizes = {"input_layernorm": (64,), "post_attention_layernorm": (64,), "mlp.down_proj": (64, 8)}
    sizes |= {f"mlp.{part}_proj": (8, 64) for part in ("gate", "up")}
    sizes |= {f"self_attn.{part}_proj": (32 if part in "kv" else 64, 64) for part in "qkvo"}
    shapes |= {
        f"model.layers.{n}.{name}.weight": size for n in range(2) for name, size in sizes.items()
    }
    return shapes, {"tokens": torch.randint(7, (2, 5)), "next_tokens": torch.randint(7, (2, 5))}


# Each gives the shapes of a model's weights, and a batch.
MODELS = {sizes.__name__: sizes for sizes in (mlp, transformer, cnn, lstm, vae, pythia, llama)}


def made(name):
    """The same model every time, with its `batch`."""
    torch.manual_seed(0)
    shapes, batch = MODELS[name]()
    model = models.MODELS[name](models.Plan(shapes, HEADS))
    model.batch = batch
    return model
