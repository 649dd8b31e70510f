"""A small model, and faults to plant under it."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode


class Attention(nn.Module):
    def forward(self, x):
        heads = x.unflatten(-1, (3, 2, 6)).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)


class Model(nn.Module):
    """Each op that gets a fault is the first of its kind in one module, or has its own shapes."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(30, 16)
        self.stem = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.norm = nn.LayerNorm(32)
        self.qkv = nn.Linear(32, 36)
        self.attention = Attention()
        self.mlp = nn.Sequential(nn.Linear(12, 40), nn.GELU(), nn.Linear(40, 20), nn.SiLU())
        self.gate = nn.Sequential(nn.Tanh(), nn.Softmax(-1))
        self.head = nn.Linear(20, 30)
        self.loss = nn.CrossEntropyLoss()

    def forward(self, ids):
        x = self.stem(self.embed(ids).unsqueeze(1)).transpose(1, 2).flatten(2)
        x = self.gate(self.mlp(self.attention(self.qkv(self.norm(x)))))
        return self.loss(self.head(x).flatten(0, 1), ids[:, ::2].flatten())


def trainer(dtype=torch.float32, **options):
    torch.manual_seed(0)
    model = Model().to(dtype)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.05, **options)

    def step(autocast=False):
        with torch.autocast("cpu", enabled=autocast):
            loss = model(torch.randint(30, (4, 12)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return model, step


def biased(result):
    result.mul_(1.02)


def one_element(result):
    index = torch.unravel_index(result.abs().argmax(), result.shape)
    result[index] *= 1.1


def in_half(result):
    result.copy_(result.bfloat16())


@dataclass
class Planted(TorchDispatchMode):
    """Spoils a result of one op, in the calls for which `when` holds."""

    op: str
    spoil: object
    when: object = lambda *args: True
    position: int = 0

    def __post_init__(self):
        super().__init__()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        results = func(*args, **(kwargs or {}))
        if func.overloadpacket.__name__ == self.op and self.when(*args):
            outputs = args[0] if results is None else results
            self.spoil(outputs if isinstance(outputs, torch.Tensor) else outputs[self.position])
        return results
