"""The layers of the models, over weights that are looked up by name."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from assay_reference import maths as m
from assay_reference.maths import Array, DType, Tensor
from assay_reference.noise import current_noise, rounding_noise

NORM_EPS = 1e-5
ROTARY_BASE = 10_000.0


def rounded(t: Tensor, half: DType) -> Tensor:
    """Adds the error of one rounding to a half type. The gradient ends here."""
    noise = current_noise()
    runs = noise.disturb(t.runs, rounding_noise(half))
    if half is m.F16:
        runs = noise.add(runs, np.minimum(np.abs(t.value), half.subnormal_step / 2))
    return Tensor(runs, t.dtype)


def relu(t: Tensor) -> Tensor:
    """Each run takes its own side of the kink, since a sound trainer may land on either."""
    positive = t.runs > 0
    return t.moved(t.runs * positive, lambda g, _: g.moved(g.runs * positive, None))


def split_heads(t: Tensor, heads: int) -> Tensor:
    """[batch, length, heads * size] to [batch, heads, length, size]."""
    return t.reshape(*t.shape[:2], heads, -1).transpose(1, 2)


def merge_heads(t: Tensor) -> Tensor:
    return t.transpose(1, 2).reshape(t.shape[0], t.shape[2], -1)


def average_pool(images: Tensor, window: int) -> Tensor:
    count, channels, height, width = images.shape
    tiles = images.reshape(count, channels, height // window, window, width // window, window)
    return m.mean(tiles, [3, 5])


def rotate(t: Tensor, features: int) -> Tensor:
    """Turns the pair (i, i + features / 2) at position p by p base^(-2i / features)."""
    pairs = features // 2
    rates = ROTARY_BASE ** (-np.arange(pairs) / pairs)
    angles = m.constant(np.arange(t.shape[-2])[:, None], m.F32) * m.constant(rates, m.F32)
    cos, sin = m.cos(angles), m.sin(angles)
    first, second = t[..., :pairs], t[..., pairs:features]
    turned = [first * cos - second * sin, second * cos + first * sin]
    return m.concat([*turned, t[..., features:]], -1)


def mean_squared_error(prediction: Tensor, target: Tensor) -> Tensor:
    return m.mean(m.square(prediction - target))


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The classes are the last dim."""
    return -m.mean(m.take_along(m.log_softmax(logits, -1), labels.value[..., None], -1))


@dataclass(frozen=True)
class Layers:
    """The layers that have weights, or whose tensors autocast keeps in a half type."""

    weights: Mapping[str, Tensor]
    autocast: DType | None = None

    def stored(self, t: Tensor) -> Tensor:
        """Under autocast, t and its gradient are rounded to the half type."""
        half = self.autocast
        if half is None:
            return t
        return m.with_gradient(rounded(t, half), (t, lambda g, _: rounded(g, half)))

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return self.stored(m.matmul(self.stored(a), self.stored(b)))

    def affine(self, t: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        rows = self.matmul(t.reshape(-1, t.shape[-1]), weight.transpose())
        if bias is not None:
            rows = self.stored(rows + self.stored(bias))
        return rows.reshape(*t.shape[:-1], -1)

    def linear(self, name: str, t: Tensor) -> Tensor:
        return self.affine(t, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def layer_norm(self, name: str, t: Tensor) -> Tensor:
        standard, _, _ = m.standardize(t, -1, NORM_EPS)
        return standard * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def rms_norm(self, name: str, t: Tensor) -> Tensor:
        return (
            t / m.sqrt(m.mean(t * t, -1, keepdim=True) + NORM_EPS) * self.weights[f"{name}.weight"]
        )

    def embedding(self, name: str, tokens: Tensor) -> Tensor:
        return m.rearrange(self.weights[f"{name}.weight"], lambda rows: rows[tokens.value])

    def convolution(self, name: str, images: Tensor) -> Tensor:
        """Zero padding keeps the size of the images."""
        weight = self.weights[f"{name}.weight"]
        size = weight.shape[-1]

        def patches(at: Array) -> Array:
            margin = (size // 2, size // 2)
            padded = np.pad(at, [(0, 0), (0, 0), margin, margin], constant_values=-1)
            windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (2, 3))
            return np.moveaxis(windows, 1, 3).reshape(at.shape[0], *at.shape[2:], -1)

        kernels = weight.reshape(weight.shape[0], -1)
        pixels = self.affine(m.rearrange(images, patches), kernels, self.weights[f"{name}.bias"])
        return pixels.permute(0, 3, 1, 2)

    def gelu(self, t: Tensor) -> Tensor:
        return self.stored(t * (1 + m.erf(t / np.sqrt(2))) / 2)

    def swiglu(self, gate: Tensor, up: Tensor) -> Tensor:
        return self.stored(self.stored(gate * m.sigmoid(gate)) * up)

    def sigmoid(self, t: Tensor) -> Tensor:
        return self.stored(m.sigmoid(t))

    def tanh(self, t: Tensor) -> Tensor:
        return self.stored(m.tanh(t))

    def attention(self, query: Tensor, key: Tensor, value: Tensor, *, causal: bool) -> Tensor:
        scores = self.matmul(query, key.transpose()) / np.sqrt(query.shape[-1])
        if causal:
            scores = m.where(np.tri(scores.shape[-1], dtype=bool), scores, -np.inf)
        return self.matmul(m.softmax(scores, -1), value)

    def lstm(self, name: str, sequences: Tensor) -> Tensor:
        """The hidden state at each position of [batch, length, width], from a state of zeros."""
        w_ih, w_hh, b_ih, b_hh = (
            self.weights[f"{name}.{part}"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        size = w_hh.shape[1]
        from_inputs = self.affine(sequences, w_ih, b_ih)
        hidden = cell = m.zeros((sequences.shape[0], size), m.F32)
        outputs = []
        for position in range(sequences.shape[1]):
            gates = self.stored(from_inputs[:, position] + self.affine(hidden, w_hh, b_hh))
            enter, keep, new, leave = (gates[:, k * size : (k + 1) * size] for k in range(4))
            cell = self.stored(self.sigmoid(keep) * cell + self.sigmoid(enter) * self.tanh(new))
            hidden = self.stored(self.sigmoid(leave) * self.tanh(cell))
            outputs.append(hidden)
        return m.stack(outputs, 1)
