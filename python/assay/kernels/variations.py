"""Cases like the example: how one is described and made, and in which order they come."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from math import prod
from random import Random

import torch
from torch import Tensor

from assay.kernels.arguments import Arguments
from assay.kernels.dims import Dims, Shapes, Sizes
from assay.kernels.domains import Reals, domain_of
from assay.kernels.problem import Upstream, tracked_like, usual_upstream
from assay.kernels.regimes import EDGES, LAYOUTS, REGIMES, laid_out
from assay.kernels.statistics import statistics_among

UPSTREAM = "upstream"
# The largest is that of a loss scale.
UPSTREAM_REGIMES = {"large": 256, "small": 2**-10, "scaled": 2**13}
# Just past and just short of tiles come first. Multiples are for kernels that refuse the rest.
SIZES = (33, 1, 129, 7, 257, 64, 1025, 48, 2, 127, 200, 4097, 17, 65, 16385, 3, 528, 66000, 513, 31)
MORE_SIZES = (
    4,
    5,
    8,
    9,
    15,
    16,
    24,
    32,
    63,
    80,
    96,
    128,
    130,
    255,
    256,
    320,
    1000,
    1024,
    2049,
    8193,
)
# The product of a case's sizes, which is about its work.
MOST_WORK = 2**17
FIRST_CEILING = 260


@dataclass(frozen=True)
class Variation:
    sizes: Sizes
    # By argument, or for the upstream gradients. Without an entry, it is like the example.
    regimes: Mapping[str, str] = field(default_factory=dict)
    layouts: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0

    @property
    def is_edge(self) -> bool:
        return any(regime in EDGES for regime in self.regimes.values())

    def __str__(self) -> str:
        choices = chain(self.regimes.items(), self.layouts.items())
        return (
            ", ".join(f"{name}: {choice}" for name, choice in choices)
            or "values like the example's"
        )


class Variations:
    def __init__(self, example: Arguments, shapes: Shapes, seed: int) -> None:
        self._example, self._random = example, Random(seed)
        every_size = sorted({size for t in example.tensors.values() for size in t.shape})
        with torch.device("cpu"):
            self._domains = {name: domain_of(t, every_size) for name, t in example.tensors.items()}
        self._statistics = statistics_among(example)
        pinned = {size for domain in self._domains.values() for size in domain.pinned}
        self.dims = Dims(example, shapes, pinned)
        # What the other cases differ from. The search makes a large example smaller.
        self.base = dict(self.dims.sizes)
        # The dims that the formula lets be other than the example's.
        self.free: set[str] = set()
        # Work may grow with the square of a size, so each grows only while its cases stay quick.
        self.ceilings = {dim: max(size, FIRST_CEILING) for dim, size in self.base.items()}
        # The search fills these in from the example.
        self.written: Collection[str] = ()
        self.has_gradients = False

    def made(self, variation: Variation) -> tuple[Arguments, Upstream]:
        values, sizes = self.dims.size_arguments(variation.sizes), variation.sizes
        counterparts = self.dims.counterparts(sizes)
        tensors = self._example.tensors
        # A statistic comes after its source.
        for name in sorted(tensors, key=lambda name: name in self._statistics):
            position, example = list(tensors).index(name), tensors[name]
            generator = torch.Generator().manual_seed(variation.seed + position)
            shape, regime = self.dims.shape_of(name, sizes), variation.regimes.get(name, "")
            with torch.device("cpu"):
                drawn = self._domains[name].draw(shape, regime, counterparts, generator)
            if statistic := self._statistics.get(name):
                drawn = statistic.of(values, drawn)
            tensor = laid_out(drawn.to(example.device), variation.layouts.get(name, ""), example)
            # Gradients at such values are a matter of convention.
            values[name] = tensor if variation.is_edge else tracked_like(example, tensor)

        def upstream(position: int, like: Tensor) -> Tensor:
            scale = UPSTREAM_REGIMES.get(variation.regimes.get(UPSTREAM, ""), 1)
            drawn = usual_upstream(variation.seed + len(values) + position, like) * scale
            return laid_out(drawn, variation.layouts.get(UPSTREAM, ""), None)

        return self._example.replaced(values), upstream

    def _new(self, sizes: Sizes | None = None, **choices: Mapping[str, str]) -> Variation:
        return Variation(sizes or dict(self.base), seed=self._random.randrange(2**31), **choices)

    def resized(self, changes: Sizes) -> Variation:
        """The other dims give way, if they may."""
        sizes = self.base | dict(changes)
        while prod(sizes.values()) > max(MOST_WORK, prod(self.base.values())):
            others = [dim for dim in self.free if dim not in changes and sizes[dim] > 2]
            if not others:
                break
            largest = max(sorted(others), key=sizes.__getitem__)
            sizes[largest] = max(sizes[largest] // 2, 2)
        return self._new(sizes)

    def with_multiples(self, variation: Variation) -> Variation | None:
        """A dim that was twice another, as in a gated unit, is so again."""
        old, sizes = self.dims.sizes, dict(variation.sizes)
        for dim in [dim for dim in old if sizes[dim] != self.base[dim]][:1]:
            for other in old:
                if other != dim and old[other] in (2 * old[dim], 3 * old[dim]):
                    sizes[other] = sizes[dim] * old[other] // old[dim]
        return None if sizes == variation.sizes else replace(variation, sizes=sizes)

    @property
    def _reals(self) -> list[str]:
        return [
            name
            for name, domain in self._domains.items()
            if domain.takes_regimes and name not in self._statistics
        ]

    def _layouts_of(self, name: str) -> list[str]:
        if name == UPSTREAM:
            return ["one value", "transposed", "sliced", "stepped", "permuted"]
        rank = self._example.tensors[name].ndim
        may_repeat = name in self._reals and name not in self.written and rank > 1
        return [
            layout
            for layout, least_rank in LAYOUTS.items()
            if rank >= least_rank and (layout != "expanded" or may_repeat)
        ]

    @property
    def _strided(self) -> list[str]:
        return [*self._example.tensors, *[UPSTREAM] * self.has_gradients]

    def _of_values(self) -> Iterator[Variation]:
        reals = self._reals
        for regime in REGIMES if reals else ():
            for group in {1: reals[:1], len(reals): reals}.values():
                yield self._new(regimes=dict.fromkeys(group, regime))
        for regime in UPSTREAM_REGIMES if self.has_gradients else ():
            yield self._new(regimes=dict.fromkeys(reals[:1], "spread") | {UPSTREAM: regime})
        for regime in REGIMES:
            for name in reals[1:]:
                yield self._new(regimes={name: regime})

    def _of_sizes(self) -> Iterator[Variation]:
        for size in SIZES:
            for dim in reversed(self.base):
                if size <= self.ceilings[dim]:
                    yield self.resized({dim: size})

    def _of_layouts(self) -> Iterator[Variation]:
        each = [[(name, one) for one in self._layouts_of(name)] for name in self._strided]
        for name, layout in filter(None, chain.from_iterable(zip_longest(*each))):
            yield self._new(layouts={name: layout})

    def _of_edges(self) -> Iterator[Variation]:
        for name in self._reals[:1]:
            domain = self._domains[name]
            for regime in EDGES:
                if regime != "either sign" or (isinstance(domain, Reals) and domain.is_restricted):
                    yield self._new(regimes={name: regime})

    def _at_random(self) -> Variation:
        random, changes = self._random, dict[str, int]()
        for dim in random.sample(sorted(self.free), len(self.free)):
            room = MOST_WORK // prod(changes.values()) // 2 ** (len(self.base) - len(changes) - 1)
            if random.random() < 0.6 and room:
                fitting = [n for n in SIZES + MORE_SIZES if n <= min(self.ceilings[dim], room)]
                changes[dim] = random.choice(fitting)
        common = random.choice(list(REGIMES))
        regimes = {
            name: random.choice([common, common, random.choice(list(REGIMES))])
            for name in self._reals
            if random.random() < 0.5
        }
        if self.has_gradients and random.random() < 0.3:
            regimes[UPSTREAM] = random.choice(list(UPSTREAM_REGIMES))
        layouts = {
            n: random.choice(self._layouts_of(n)) for n in self._strided if random.random() < 0.1
        }
        return replace(self.resized(changes), regimes=regimes, layouts=layouts)

    def one_at_a_time(self) -> Iterator[Variation]:
        """Values, sizes and layouts take turns."""
        turns = zip_longest(self._of_values(), self._of_sizes(), self._of_layouts())
        return filter(None, chain.from_iterable(turns))

    def endless(self) -> Iterator[Variation]:
        """Those again, with new values, in turns with the edges and with mixtures."""
        planned = chain(islice(self.one_at_a_time(), 12), self._of_edges(), self.one_at_a_time())
        while True:
            yield from islice(planned, 2)
            yield self._at_random()
