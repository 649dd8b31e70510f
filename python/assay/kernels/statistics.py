"""Finds arguments that are statistics of others, as the mean that a backward kernel is handed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations, permutations

import torch
from torch import Tensor

from assay.formula.tensors import HALVES, eps_of
from assay.kernels.arguments import Arguments

Axes = tuple[int, ...]
Reduction = Callable[[Tensor, Axes], Tensor]

USUAL_EPS = (1e-5, 1e-6, 1e-8, 1e-12, 1e-3, 0.0)
# Of each dim that is kept.
LOOKED_AT = 8
# Fewer halves may agree by chance.
FEWEST_HALVES = 4
MOST_DIMS = 6


def _variance(t: Tensor, axes: Axes) -> Tensor:
    return (t - t.mean(axes, keepdim=True)).square().mean(axes)


def _mean_square(t: Tensor, axes: Axes) -> Tensor:
    return t.square().mean(axes)


def _inverse_root(moment: Reduction, eps: float, t: Tensor, axes: Axes) -> Tensor:
    return (moment(t, axes) + eps).rsqrt()


def _reductions(example: Arguments) -> Iterator[Reduction]:
    yield from (torch.mean, torch.sum, torch.amax, torch.logsumexp, _variance, _mean_square)
    yield lambda t, axes: t.abs().amax(axes)
    yield lambda t, axes: t.square().sum(axes).sqrt()
    given = [leaf for leaf in example.leaves.values() if isinstance(leaf, float) and leaf > 0]
    for eps in (*given, *USUAL_EPS):
        for moment in (_variance, _mean_square):
            yield partial(_inverse_root, moment, eps)


@dataclass(frozen=True)
class Statistic:
    source: str
    axes: Axes
    reduce: Reduction

    def of(self, tensors: Mapping[str, Tensor], like: Tensor) -> Tensor:
        """`like` itself, if their sizes have parted."""
        source = tensors[self.source].detach().cpu().double()
        values = self.reduce(source, self.axes) if source.numel() else source
        return values.reshape(like.shape).to(like) if values.numel() == like.numel() else like


def _ways_to_reduce(source: Tensor, target: Tensor) -> Iterator[Axes]:
    sizes, dims = target.squeeze().shape, range(source.ndim)
    for count in dims if source.ndim <= MOST_DIMS else ():
        # The last dims come first.
        for kept in combinations(dims, count):
            if sizes == tuple(source.shape[dim] for dim in kept if source.shape[dim] > 1):
                yield tuple(dim for dim in dims if dim not in kept)


def _errors(example: Arguments, source: str, target: Tensor) -> Iterator[tuple[float, Statistic]]:
    """For each candidate, its largest error as a share of the target's largest value."""
    whole = example.tensors[source].detach()
    for axes in _ways_to_reduce(whole, target):
        kept = [size for dim, size in enumerate(whole.shape) if dim not in axes]
        cuts = tuple(slice(None if dim in axes else LOOKED_AT) for dim in range(whole.ndim))
        values = whole[cuts].cpu().double()
        want = target.detach().reshape(kept)[(slice(LOOKED_AT),) * len(kept)].cpu().double()
        for reduce in _reductions(example):
            error = (reduce(values, axes) - want).abs().max() / want.abs().max()
            yield float(error.nan_to_num(torch.inf)), Statistic(source, axes, reduce)


def statistics_among(example: Arguments) -> dict[str, Statistic]:
    """By the name of the argument that holds one."""
    floats = {n: t for n, t in example.tensors.items() if t.is_floating_point() and t.itemsize > 1}
    found = {}
    for (source, whole), (name, target) in permutations(floats.items(), 2):
        is_half = target.dtype in HALVES
        if whole.numel() > target.numel() >= (FEWEST_HALVES if is_half else 1):
            errors = _errors(example, source, target)
            error, statistic = min(errors, key=lambda pair: pair[0], default=(torch.inf, None))
            if statistic and error <= (2 if is_half else 16) * eps_of(target.dtype):
                found[name] = statistic
    return {name: one for name, one in found.items() if one.source not in found}
