"""The models of e2e/models in PyTorch's own layers, sized from the shapes of their weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

POOLING_WINDOW = 4
ROTARY_BASE = 10000
# The rotary embedding turns one in this many features of a head.
ROTARY_SHARE = 4


@dataclass(frozen=True)
class Plan:
    shapes: Mapping[str, Sequence[int]]
    # Of attention, which the shapes do not tell.
    heads: int

    def has(self, layer: str) -> bool:
        return f"{layer}.weight" in self.shapes

    def linear(self, name: str) -> nn.Linear:
        outputs, inputs = self.shapes[f"{name}.weight"]
        return nn.Linear(inputs, outputs, bias=f"{name}.bias" in self.shapes)

    def layer_norm(self, name: str) -> nn.LayerNorm:
        return nn.LayerNorm(list(self.shapes[f"{name}.weight"]))

    def rms_norm(self, name: str) -> nn.RMSNorm:
        return nn.RMSNorm(list(self.shapes[f"{name}.weight"]), eps=1e-5)


class Mlp(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.hidden = plan.linear("hidden")
        self.output = plan.linear("output")

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return F.mse_loss(self.output(self.hidden(inputs).relu()), targets)


class Transformer(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.heads = plan.heads
        self.query = plan.linear("query")
        self.key = plan.linear("key")
        self.value = plan.linear("value")
        self.projection = plan.linear("projection")
        self.norm = plan.layer_norm("norm")
        self.up = plan.linear("up")
        self.down = plan.linear("down")

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        split = (*inputs.shape[:2], self.heads, -1)
        query = self.query(inputs).view(split).transpose(1, 2)
        key = self.key(inputs).view(split).transpose(1, 2)
        value = self.value(inputs).view(split).transpose(1, 2)
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        normal = self.norm(inputs + self.projection(attended))
        return F.mse_loss(normal + self.down(self.up(normal).relu()), targets)


class Cnn(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        outputs, inputs, size, _ = plan.shapes["conv.weight"]
        self.conv = nn.Conv2d(inputs, outputs, size, padding=size // 2)
        self.classifier = plan.linear("classifier")

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        pooled = F.avg_pool2d(self.conv(images).relu(), POOLING_WINDOW)
        return F.cross_entropy(self.classifier(pooled.flatten(1)), labels)


class Lstm(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        inputs, hidden = plan.shapes["lstm.weight_ih"][1], plan.shapes["lstm.weight_hh"][1]
        self.lstm = nn.LSTM(inputs, hidden, batch_first=True)
        self.output = plan.linear("output")

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return F.mse_loss(self.output(self.lstm(inputs)[0]), targets)


class Vae(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.encoder = plan.linear("encoder")
        self.mean = plan.linear("mean")
        self.log_variance = plan.linear("log_variance")
        self.decoder = plan.linear("decoder")
        self.output = plan.linear("output")

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        encoded = self.encoder(images).relu()
        mean, log_variance = self.mean(encoded), self.log_variance(encoded)
        latent = mean + torch.exp(0.5 * log_variance) * noise
        decoded = self.output(self.decoder(latent).relu()).sigmoid()
        divergence = 0.5 * torch.sum(mean * mean + log_variance.exp() - log_variance - 1)
        return (F.mse_loss(decoded, images, reduction="sum") + divergence) / len(images)


@cache
def _rotary_tables(
    length: int, pairs: int, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The cosines, and the sines with the first of each pair negated."""
    rates = ROTARY_BASE ** (torch.arange(pairs, dtype=torch.float64) / -pairs)
    angles = torch.arange(length)[:, None] * torch.cat([-rates, rates])
    return angles.cos().to(device, dtype), angles.sin().to(device, dtype)


def _rotary(heads: Tensor, share: int = ROTARY_SHARE) -> Tensor:
    """Takes [batch, heads, length, size]."""
    length, size = heads.shape[2:]
    turned = size // share
    cos, signed_sin = _rotary_tables(length, turned // 2, heads.dtype, heads.device)
    front = heads[..., :turned]
    front = front * cos + front.roll(turned // 2, -1) * signed_sin
    return torch.cat([front, heads[..., turned:]], -1)


class NeoxAttention(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        self.heads = plan.heads
        self.query_key_value = plan.linear(f"{name}.query_key_value")
        self.dense = plan.linear(f"{name}.dense")

    def forward(self, hidden: Tensor) -> Tensor:
        packed = self.query_key_value(hidden).view(*hidden.shape[:2], self.heads, -1)
        query, key, value = packed.transpose(1, 2).chunk(3, -1)
        heads = F.scaled_dot_product_attention(_rotary(query), _rotary(key), value, is_causal=True)
        projected: Tensor = self.dense(heads.transpose(1, 2).flatten(2))
        return projected


class NeoxMlp(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        self.dense_h_to_4h = plan.linear(f"{name}.dense_h_to_4h")
        self.dense_4h_to_h = plan.linear(f"{name}.dense_4h_to_h")

    def forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.dense_4h_to_h(F.gelu(self.dense_h_to_4h(hidden)))
        return output


class NeoxBlock(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        self.input_layernorm = plan.layer_norm(f"{name}.input_layernorm")
        self.attention = NeoxAttention(plan, f"{name}.attention")
        self.post_attention_layernorm = plan.layer_norm(f"{name}.post_attention_layernorm")
        self.mlp = NeoxMlp(plan, f"{name}.mlp")

    def forward(self, hidden: Tensor) -> Tensor:
        attended: Tensor = self.attention(self.input_layernorm(hidden))
        mixed: Tensor = self.mlp(self.post_attention_layernorm(hidden))
        return hidden + attended + mixed


class Neox(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        vocabulary, width = plan.shapes[f"{name}.embed_in.weight"]
        self.embed_in = nn.Embedding(vocabulary, width)
        self.layers = nn.Sequential()
        while plan.has(f"{name}.layers.{len(self.layers)}.input_layernorm"):
            self.layers.append(NeoxBlock(plan, f"{name}.layers.{len(self.layers)}"))
        self.final_layer_norm = plan.layer_norm(f"{name}.final_layer_norm")

    def forward(self, tokens: Tensor) -> Tensor:
        hidden: Tensor = self.final_layer_norm(self.layers(self.embed_in(tokens)))
        return hidden


class Pythia(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.gpt_neox = Neox(plan, "gpt_neox")
        self.embed_out = plan.linear("embed_out")

    def forward(self, tokens: Tensor, next_tokens: Tensor) -> Tensor:
        logits = self.embed_out(self.gpt_neox(tokens))
        return F.cross_entropy(logits.flatten(0, 1), next_tokens.flatten())


class LlamaAttention(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        self.heads = plan.heads
        self.q_proj = plan.linear(f"{name}.q_proj")
        self.k_proj = plan.linear(f"{name}.k_proj")
        self.v_proj = plan.linear(f"{name}.v_proj")
        self.o_proj = plan.linear(f"{name}.o_proj")

    def forward(self, hidden: Tensor) -> Tensor:
        query, key, value = (
            layer(hidden).unflatten(2, (-1, hidden.shape[2] // self.heads)).transpose(1, 2)
            for layer in (self.q_proj, self.k_proj, self.v_proj)
        )
        heads = F.scaled_dot_product_attention(
            _rotary(query, 1), _rotary(key, 1), value, is_causal=True, enable_gqa=True
        )
        projected: Tensor = self.o_proj(heads.transpose(1, 2).flatten(2))
        return projected


class LlamaMlp(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        self.gate_proj = plan.linear(f"{name}.gate_proj")
        self.up_proj = plan.linear(f"{name}.up_proj")
        self.down_proj = plan.linear(f"{name}.down_proj")

    def forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.down_proj(F.silu(self.gate_proj(hidden)) * self.up_proj(hidden))
        return output


class LlamaBlock(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        self.input_layernorm = plan.rms_norm(f"{name}.input_layernorm")
        self.self_attn = LlamaAttention(plan, f"{name}.self_attn")
        self.post_attention_layernorm = plan.rms_norm(f"{name}.post_attention_layernorm")
        self.mlp = LlamaMlp(plan, f"{name}.mlp")

    def forward(self, hidden: Tensor) -> Tensor:
        attended: Tensor = hidden + self.self_attn(self.input_layernorm(hidden))
        mixed: Tensor = self.mlp(self.post_attention_layernorm(attended))
        return attended + mixed


class LlamaDecoder(nn.Module):
    def __init__(self, plan: Plan, name: str) -> None:
        super().__init__()
        vocabulary, width = plan.shapes[f"{name}.embed_tokens.weight"]
        self.embed_tokens = nn.Embedding(vocabulary, width)
        self.layers = nn.Sequential()
        while plan.has(f"{name}.layers.{len(self.layers)}.input_layernorm"):
            self.layers.append(LlamaBlock(plan, f"{name}.layers.{len(self.layers)}"))
        self.norm = plan.rms_norm(f"{name}.norm")

    def forward(self, tokens: Tensor) -> Tensor:
        hidden: Tensor = self.norm(self.layers(self.embed_tokens(tokens)))
        return hidden


class Llama(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.model = LlamaDecoder(plan, "model")
        self.lm_head = plan.linear("lm_head")

    def forward(self, tokens: Tensor, next_tokens: Tensor) -> Tensor:
        logits = self.lm_head(self.model(tokens))
        return F.cross_entropy(logits.flatten(0, 1), next_tokens.flatten())


MODELS: dict[str, type[nn.Module]] = {
    "mlp": Mlp,
    "transformer": Transformer,
    "cnn": Cnn,
    "lstm": Lstm,
    "vae": Vae,
    "pythia": Pythia,
    "pythia-70m": Pythia,
    "llama": Llama,
}


def weights_of(model: nn.Module) -> dict[str, nn.Parameter]:
    """By their names in e2e/models."""
    return {name.removesuffix("_l0"): weight for name, weight in model.named_parameters()}
