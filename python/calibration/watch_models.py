"""Watches a training step of pretrained models, which it loads by name from Hugging Face.

It prints the share of calls judged, the failures, the calls that the catalogue cannot say, and
whether the step gave the same bits as an unwatched one. resnet18 needs timm.
"""

import argparse
import hashlib
import time
from pathlib import Path

import torch
import transformers
from torch.nn.functional import cross_entropy

import assay


def language_model(name, batch=1, tokens=32):
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids = torch.randint(5000, (batch, tokens))
    return model, lambda: model(ids, labels=ids).loss


def resnet():
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    images, labels = torch.randn(2, 3, 96, 96), torch.tensor([3, 500])
    return model, lambda: cross_entropy(model(images), labels)


def vit():
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    images, labels = torch.randn(1, 3, 224, 224), torch.tensor([3])
    return model, lambda: model(images, labels=labels).loss


def whisper():
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    sound, labels = torch.randn(1, 80, 3000) / 2, torch.randint(5000, (1, 16))
    return model, lambda: model(sound, labels=labels).loss


def llama():
    """Llama's own code with random weights, since its pretrained ones are large and gated."""
    sizes = {"hidden_size": 256, "intermediate_size": 688, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 8, "num_key_value_heads": 2}
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=5000, **sizes, **heads)
    )
    ids = torch.randint(5000, (2, 32))
    return model, lambda: model(ids, labels=ids).loss


MODELS = {
    "distilgpt2": lambda **sizes: language_model("distilbert/distilgpt2", **sizes),
    "pythia-70m": lambda: language_model("EleutherAI/pythia-70m"),
    "resnet18": resnet,
    "vit": vit,
    "whisper-tiny": whisper,
    "llama": llama,
}


def trainer(name, autocast=False, **sizes):
    torch.manual_seed(0)
    model, loss_of = MODELS[name](**sizes)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5)

    def step():
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=autocast):
            loss = loss_of()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return model, step


def digest(model):
    state = hashlib.sha256(torch.get_rng_state().numpy())
    for tensor in model.state_dict().values():
        state.update(tensor.contiguous().numpy())
    return state.hexdigest()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--modes", nargs="+", choices=("f32", "bf16"), default=["f32", "bf16"])
    parser.add_argument("--workloads", type=Path, default=Path("out/workloads"))
    args = parser.parse_args()
    for name in args.models:
        for mode in args.modes:
            model, step = trainer(name, mode == "bf16")
            step()
            unwatched = digest(model)
            model, step = trainer(name, mode == "bf16")
            workload = args.workloads / f"{name}-{mode}.json"
            start = time.process_time()
            with assay.watch(save_workload=workload) as watched:
                step()
            seconds = time.process_time() - start
            same = digest(model) == unwatched
            print(f"## {name}, {mode}: {seconds:.0f} CPU-s, the same bits: {same}\n{watched}")


if __name__ == "__main__":
    main()
