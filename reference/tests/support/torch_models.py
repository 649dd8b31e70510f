"""The six models in PyTorch's own layers, at sizes that make the tests quick."""

import pytest

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

HEADS = 4


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.output = nn.Linear(4, 6), nn.Linear(6, 1)
        self.batch = {"inputs": torch.randn(5, 4), "targets": torch.randn(5, 1)}

    def forward(self, inputs, targets):
        return F.mse_loss(self.output(self.hidden(inputs).relu()), targets)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        for name in ("query", "key", "value", "projection"):
            self.add_module(name, nn.Linear(8, 8, bias=False))
        self.norm, self.up, self.down = nn.LayerNorm(8), nn.Linear(8, 12), nn.Linear(12, 8)
        self.batch = {"inputs": torch.randn(2, 3, 8), "targets": torch.randn(2, 3, 8)}

    def forward(self, inputs, targets):
        layers = (self.query, self.key, self.value)
        heads = [layer(inputs).unflatten(2, (HEADS, -1)).transpose(1, 2) for layer in layers]
        attended = F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        normal = self.norm(inputs + self.projection(attended))
        return F.mse_loss(normal + self.down(self.up(normal).relu()), targets)


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.classifier = nn.Conv2d(3, 2, 3, padding=1), nn.Linear(12, 5)
        self.batch = {"images": torch.randn(2, 3, 8, 12), "labels": torch.randint(5, (2,))}

    def forward(self, images, labels):
        pooled = F.avg_pool2d(self.conv(images).relu(), 4)
        return F.cross_entropy(self.classifier(pooled.flatten(1)), labels)


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.output = nn.LSTM(3, 5, batch_first=True), nn.Linear(5, 2)
        self.batch = {"inputs": torch.randn(2, 4, 3), "targets": torch.randn(2, 4, 2)}

    def forward(self, inputs, targets):
        return F.mse_loss(self.output(self.lstm(inputs)[0]), targets)


class Vae(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.output = nn.Linear(9, 6), nn.Linear(6, 9)
        self.mean, self.log_variance = nn.Linear(6, 2), nn.Linear(6, 2)
        self.decoder = nn.Linear(2, 6)
        self.batch = {"images": torch.rand(3, 9), "noise": torch.randn(3, 2)}

    def forward(self, images, noise):
        encoded = self.encoder(images).relu()
        code = torch.distributions.Normal(
            self.mean(encoded), self.log_variance(encoded).exp().sqrt()
        )
        decoded = self.output(self.decoder(code.mean + code.stddev * noise).relu()).sigmoid()
        divergence = torch.distributions.kl_divergence(code, torch.distributions.Normal(0, 1))
        return (F.mse_loss(decoded, images, reduction="sum") + divergence.sum()) / len(images)


def rotary(heads):
    """As a product of complex numbers, on a quarter of each head."""
    real, imaginary = heads[..., :4].chunk(2, -1)
    rates = torch.tensor([1, 0.01], dtype=torch.float64)
    angles = torch.arange(heads.shape[-2])[:, None] * rates
    turned = torch.complex(real, imaginary) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag, heads[..., 4:]], -1)


class NeoxBlock(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.input_layernorm = nn.LayerNorm(width)
        self.post_attention_layernorm = nn.LayerNorm(width)
        self.attention = nn.ModuleDict(
            {"query_key_value": nn.Linear(width, 3 * width), "dense": nn.Linear(width, width)}
        )
        self.mlp = nn.ModuleDict(
            {"dense_h_to_4h": nn.Linear(width, 8), "dense_4h_to_h": nn.Linear(8, width)}
        )

    def forward(self, hidden):
        packed = self.attention.query_key_value(self.input_layernorm(hidden))
        query, key, value = packed.unflatten(2, (HEADS, 3, -1)).permute(3, 0, 2, 1, 4)
        heads = F.scaled_dot_product_attention(rotary(query), rotary(key), value, is_causal=True)
        wide = F.gelu(self.mlp.dense_h_to_4h(self.post_attention_layernorm(hidden)))
        attended = self.attention.dense(heads.transpose(1, 2).flatten(2))
        return hidden + attended + self.mlp.dense_4h_to_h(wide)


class Pythia(nn.Module):
    def __init__(self):
        super().__init__()
        self.gpt_neox = nn.Module()
        self.gpt_neox.embed_in = nn.Embedding(7, 64)
        self.gpt_neox.layers = nn.Sequential(NeoxBlock(64), NeoxBlock(64))
        self.gpt_neox.final_layer_norm = nn.LayerNorm(64)
        self.embed_out = nn.Linear(64, 7, bias=False)
        self.batch = {"tokens": torch.randint(7, (2, 5)), "next_tokens": torch.randint(7, (2, 5))}

    def forward(self, tokens, next_tokens):
        neox = self.gpt_neox
        logits = self.embed_out(neox.final_layer_norm(neox.layers(neox.embed_in(tokens))))
        return F.cross_entropy(logits.flatten(0, 1), next_tokens.flatten())


MODELS = {model.__name__.lower(): model for model in (Mlp, Transformer, Cnn, Lstm, Vae, Pythia)}
