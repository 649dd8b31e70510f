"""The loss of each model on a batch. Sizes come from the weights."""

from collections.abc import Callable, Mapping

from assay_reference import maths as m
from assay_reference.maths import Tensor
from assay_reference.training.layers import (
    Layers,
    average_pool,
    cross_entropy,
    mean_squared_error,
    merge_heads,
    relu,
    rotate,
    split_heads,
)

HEADS = 4
POOL_WINDOW = 4

Batch = Mapping[str, Tensor]


def mlp(net: Layers, batch: Batch) -> Tensor:
    hidden = relu(net.linear("hidden", batch["inputs"]))
    return mean_squared_error(net.linear("output", hidden), batch["targets"])


def transformer(net: Layers, batch: Batch) -> Tensor:
    inputs = batch["inputs"]
    heads = (split_heads(net.linear(name, inputs), HEADS) for name in ("query", "key", "value"))
    attended = net.linear("projection", merge_heads(net.attention(*heads, causal=False)))
    normal = net.layer_norm("norm", inputs + attended)
    outputs = normal + net.linear("down", relu(net.linear("up", normal)))
    return mean_squared_error(outputs, batch["targets"])


def cnn(net: Layers, batch: Batch) -> Tensor:
    pooled = net.stored(average_pool(relu(net.convolution("conv", batch["images"])), POOL_WINDOW))
    logits = net.linear("classifier", pooled.reshape(pooled.shape[0], -1))
    return cross_entropy(logits, batch["labels"])


def lstm(net: Layers, batch: Batch) -> Tensor:
    outputs = net.linear("output", net.lstm("lstm", batch["inputs"]))
    return mean_squared_error(outputs, batch["targets"])


def vae(net: Layers, batch: Batch) -> Tensor:
    """Each image's squared error and divergence from N(0, I), averaged over the batch."""
    images = batch["images"]
    encoded = relu(net.linear("encoder", images))
    mean, log_variance = net.linear("mean", encoded), net.linear("log_variance", encoded)
    latent = mean + m.exp(log_variance / 2) * batch["noise"]
    decoded = net.sigmoid(net.linear("output", relu(net.linear("decoder", latent))))
    divergence = m.sum(m.square(mean) + m.exp(log_variance) - log_variance - 1) / 2
    return (m.sum(m.square(decoded - images)) + divergence) / images.shape[0]


def _neox_attention(net: Layers, name: str, t: Tensor) -> Tensor:
    # Each head's query, key and value lie side by side.
    packed = split_heads(net.linear(f"{name}.query_key_value", t), HEADS)
    size = packed.shape[-1] // 3
    query, key, value = (packed[..., part * size : (part + 1) * size] for part in range(3))
    attended = net.attention(rotate(query, size // 4), rotate(key, size // 4), value, causal=True)
    return net.linear(f"{name}.dense", merge_heads(attended))


def _neox_block(net: Layers, name: str, t: Tensor) -> Tensor:
    for_attention = net.layer_norm(f"{name}.input_layernorm", t)
    for_mlp = net.layer_norm(f"{name}.post_attention_layernorm", t)
    wide = net.gelu(net.linear(f"{name}.mlp.dense_h_to_4h", for_mlp))
    attended = _neox_attention(net, f"{name}.attention", for_attention)
    return t + attended + net.linear(f"{name}.mlp.dense_4h_to_h", wide)


def pythia(net: Layers, batch: Batch) -> Tensor:
    hidden = net.embedding("gpt_neox.embed_in", batch["tokens"])
    for layer in range(sum(name.endswith(".input_layernorm.weight") for name in net.weights)):
        hidden = _neox_block(net, f"gpt_neox.layers.{layer}", hidden)
    logits = net.linear("embed_out", net.layer_norm("gpt_neox.final_layer_norm", hidden))
    return cross_entropy(logits, batch["next_tokens"])


def _llama_attention(net: Layers, name: str, t: Tensor) -> Tensor:
    size = t.shape[-1] // HEADS
    projected = (net.linear(f"{name}.{part}_proj", t) for part in "qkv")
    query, key, value = (split_heads(part, part.shape[-1] // size) for part in projected)
    query, key = (net.stored(rotate(part, size)) for part in (query, key))
    sharing = HEADS // key.shape[1]
    key, value = (m.rearrange(part, lambda at: at.repeat(sharing, 1)) for part in (key, value))
    return net.linear(f"{name}.o_proj", merge_heads(net.attention(query, key, value, causal=True)))


def _llama_block(net: Layers, name: str, t: Tensor) -> Tensor:
    t = t + _llama_attention(net, f"{name}.self_attn", net.rms_norm(f"{name}.input_layernorm", t))
    normal = net.rms_norm(f"{name}.post_attention_layernorm", t)
    gate, up = (net.linear(f"{name}.mlp.{part}_proj", normal) for part in ("gate", "up"))
    return t + net.linear(f"{name}.mlp.down_proj", net.swiglu(gate, up))


def llama(net: Layers, batch: Batch) -> Tensor:
    hidden = net.embedding("model.embed_tokens", batch["tokens"])
    for layer in range(sum(name.endswith(".input_layernorm.weight") for name in net.weights)):
        hidden = _llama_block(net, f"model.layers.{layer}", hidden)
    logits = net.linear("lm_head", net.rms_norm("model.norm", hidden))
    return cross_entropy(logits, batch["next_tokens"])


MODELS: dict[str, Callable[[Layers, Batch], Tensor]] = {
    model.__name__: model for model in (mlp, transformer, cnn, lstm, vae, pythia, llama)
}
