"""GroupNorm with SiLU, and BatchNorm in training, whose kernels get gradients from autograd."""

import torch
import torch.nn.functional as F

from calibration.corpus import HALVES, Problem
from calibration.parts import add_variants, fused, load, moments, normal, rounded, store, total

EPS, GROUPS, MOMENTUM = 1e-5, 4, 0.1

group_norm = Problem(
    "group_norm_silu",
    lambda x, w, b: F.silu(F.group_norm(x, GROUPS, w, b, EPS)),
    lambda dtype: (
        normal(3, 12, 64, dtype=dtype),
        normal(12, dtype=dtype, mean=1, scale=0.2),
        normal(12, dtype=dtype, scale=0.2),
    ),
    shapes=("n 12 l", "12", "12"),
)


@fused
def group_kernel(x, w, b, *, statistics="whole", order="whole", rounds=False, mistake=None):
    rows, wf = load(x, mistake).reshape(len(x), GROUPS, -1), w.float()[:, None]
    n = rows.shape[-1]
    mean, squares = moments(rows, statistics)
    if mistake == "one_pass":
        squares = total(rows * rows) - n * mean * mean
    if mistake == "no_cross_term":
        squares = moments(x.float())[1].reshape(len(x), GROUPS, -1).sum(-1, keepdim=True)
    r = torch.rsqrt(squares / n + (1e-6 if mistake == "other_eps" else EPS))
    unit = (rows - mean) * r
    z = unit.reshape(x.shape) * wf + b.float()[:, None]
    if rounds:
        z = rounded(z, x.dtype)
    gate = torch.sigmoid(z)

    def backward(dy):
        slope = gate if mistake == "gate_is_constant" else gate * (1 + z * (1 - gate))
        dz = dy.float() * slope
        g = (dz * wf).reshape(rows.shape)
        count = x.shape[-1] if mistake == "channel_count" else n
        dx = r * (g - (total(g, order) + unit * total(g * unit, order)) / count)
        dw = total(dz * unit.reshape(x.shape), order)
        dw = dw[-1] if mistake == "dw_overwritten" else dw.sum(0)
        return dx.reshape(x.shape), dw[:, 0], total(dz, order).sum(0)[:, 0]

    return store(z * gate, x.dtype, mistake), backward


add_variants(
    group_norm,
    group_kernel,
    sound={
        "two_pass": {},
        "welford": {"statistics": "welford", "order": "serial"},
        "corrected_mean": {"statistics": "corrected", "order": "blocks"},
        "lanes": {"statistics": "lanes", "order": "lanes"},
        "rounded_before_silu": {"statistics": "blocks", "rounds": True},
    },
    faulty={
        # x with an offset of 1000, in long rows.
        "one_pass": "the variance is the mean square less the squared mean",
        "no_cross_term": "the channels' variances are merged without the spread of their means",
        # Small x.
        "other_eps": "eps is 1e-6 for 1e-5",
        "gate_is_constant": "SiLU's slope is taken to be the sigmoid",
        "channel_count": "the gradient's means divide by the size of a channel, not of a group",
        "dw_overwritten": "each sample overwrites the weight's gradient",
        # A length of 37.
        "unwritten": "a last, partial tile of 32 is not written",
        # Channels last.
        "strides": "the input's strides are ignored",
    },
)


def batch_example(dtype):
    w, b = (normal(20, dtype=torch.float32, mean=mean, scale=0.2) for mean in (1, 0))
    return normal(96, 20, dtype=dtype), w, b, 0.1 * torch.randn(20), 0.5 + torch.rand(20)


batch_norm = Problem(
    "batch_norm",
    lambda x, w, b, mean, variance: F.batch_norm(x, mean, variance, w, b, True, MOMENTUM, EPS),
    batch_example,
)


def batch_kernel(
    x, w, b, running_mean, running_variance, *, statistics="whole", form="rsqrt", mistake=None
):
    n = len(x)
    if n < 2:
        raise ValueError("a variance needs two samples")
    columns = x.float().T
    mean, squares = moments(columns, statistics)
    if mistake == "mean_of_means":
        mean = torch.cat([tile.mean(-1, keepdim=True) for tile in columns.split(32, -1)], -1)
        mean = mean.mean(-1, keepdim=True)
    if mistake == "half_squares":
        squares = total(rounded((columns - mean) ** 2, x.dtype))
    if mistake == "detached_variance":
        squares = squares.detach()
    mean, variance = mean[:, 0], squares[:, 0] / n
    with torch.no_grad():
        share = 1 - MOMENTUM if mistake == "momentum_reversed" else MOMENTUM
        unbiased = variance if mistake == "biased_running" else squares[:, 0] / (n - 1)
        if mistake == "eps_in_running":
            unbiased = unbiased + EPS
        for old, new in ((running_mean, mean), (running_variance, unbiased)):
            if mistake == "half_statistics":
                new = rounded(new, x.dtype)
            old.copy_(old.lerp(new, share) if form == "divide" else old * (1 - share) + new * share)
    centred = columns.T - mean
    if form == "divide":
        y = centred / (variance + EPS).sqrt() * w
    elif form == "folded":
        y = centred * (w * (variance + EPS) ** -0.5)
    else:
        y = centred * torch.rsqrt(variance + EPS) * w
    return (y + b).to(x.dtype)


add_variants(
    batch_norm,
    batch_kernel,
    sound={
        "two_pass": {},
        "welford": {"statistics": "welford"},
        "divide": {"statistics": "serial", "form": "divide"},
        "folded_scale": {"statistics": "blocks", "form": "folded"},
        "corrected_mean": {"statistics": "corrected", "form": "folded"},
    },
    faulty={
        # A batch of 37.
        "mean_of_means": "the means of tiles of 32 are averaged, though the last is partial",
        "half_squares": ("the squared deviations are rounded to half", HALVES),
        "detached_variance": "no gradient flows through the variance",
        "momentum_reversed": "the momentum weighs the old statistics, not the new",
        "biased_running": "the running variance divides by n",
        "eps_in_running": "the running variance includes eps",
        "half_statistics": ("the running statistics are updated from halves", HALVES),
    },
)
