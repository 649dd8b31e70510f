"""Draws values for an argument, and keeps what its example shows a kernel may count on."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from assay.formula.tensors import eps_of
from assay.kernels.regimes import EDGES, REGIMES, Draw

# Fewer elements may have any property by chance.
FEWEST_TO_TELL = 6
MOST_LOOKED_AT = 2**16
MASK = -1e4


def _resized(example: Tensor, shape: Sequence[int]) -> Tensor:
    """Cropped, or with its last slices repeated, which keeps a causal or a padding mask one."""
    for dim, size in enumerate(shape):
        example = example.index_select(dim, torch.arange(size).clamp_max(example.shape[dim] - 1))
    return example


def _tosses_heads(generator: torch.Generator) -> bool:
    return bool(torch.rand((), generator=generator) < 0.5)


class Domain:
    # The sizes that must stay for the argument to make sense.
    pinned: frozenset[int] = frozenset()
    takes_regimes = False

    def __init__(self, example: Tensor) -> None:
        self.example = example

    @property
    def is_free(self) -> bool:
        """Whether each element may change a little by itself."""
        return False

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        """`sizes` says what each size of the example has become."""
        return _resized(self.example, shape)


class Fixed(Domain):
    """Such as a table of rotations, whose halves a kernel may take to be equal."""

    def __init__(self, example: Tensor, pinned: Sequence[int]) -> None:
        super().__init__(example)
        self.pinned = frozenset(pinned)


class Reals(Domain):
    takes_regimes = True

    def __init__(self, example: Tensor) -> None:
        super().__init__(example)
        values = example[example.isfinite()][:MOST_LOOKED_AT].double()
        self._mean = float(values.mean())
        deviation = float(values.std()) if len(values) > 1 else 0
        self._deviation = deviation or abs(self._mean) / 4 or 1
        low, high = float(values.min()), float(values.max())
        self._sign = 1 if low >= 0 < high else -1 if high <= 0 > low else 0
        self._is_never_zero = self._sign != 0 and low * high > 0
        self._is_share = self._sign == 1 and high <= 1 and deviation > 0.1
        slack = 8 * eps_of(example.dtype)
        rows = example.double() if example.ndim and example.shape[-1] > 1 else None
        self._is_probability = (
            rows is not None and low >= 0 and bool(((rows.sum(-1) - 1).abs() < slack).all())
        )
        self._is_log_probability = (
            rows is not None and high <= 0 and bool((rows.logsumexp(-1).abs() < 4 * slack).all())
        )
        self.is_restricted = self._sign != 0

    @property
    def is_free(self) -> bool:
        return not (self._is_probability or self._is_log_probability)

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        dtype = self.example.dtype
        normal = torch.randn(tuple(shape), generator=generator, dtype=torch.float64)
        draw = Draw(normal, self._mean, self._deviation, dtype, generator)
        if regime in EDGES:
            return EDGES[regime](draw).to(dtype)
        if self._is_probability or self._is_log_probability:
            logs = (
                REGIMES[regime](Draw(normal, 0, 1, dtype, generator)) if regime else normal
            ).clamp(-4, 4)
            return (logs.softmax(-1) if self._is_probability else logs.log_softmax(-1)).to(dtype)
        info = torch.finfo(dtype)
        values = (REGIMES[regime](draw) if regime else draw.usual).clamp(info.min, info.max)
        if self._sign:
            values = values.abs()
            if self._is_share:
                values = values.where(values < 1, values.frac()).clamp_max(1 - info.eps)
            if self._is_never_zero:
                values = values.where(values >= info.tiny, abs(self._mean))
            values = values * self._sign
        return values.to(dtype)


class Flags(Domain):
    """A mask that looks random. Its first column stays, which may keep each row alive."""

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        share = float(self.example.double().mean())
        flags = torch.rand(tuple(shape), generator=generator) < share
        first = _resized(self.example, shape)[..., :1]
        return torch.cat([first.bool(), flags[..., 1:]], -1).to(self.example.dtype)


class Integers(Domain):
    """Indices stay within the dim that they may point into. Negative ones, such as -100, stay."""

    def __init__(self, example: Tensor, dims: Sequence[int], *, is_checked: bool) -> None:
        super().__init__(example)
        values = example.flatten().long()
        self._largest = int(values.max())
        self._least = int(values[values >= 0].min()) if self._largest >= 0 else 0
        # Where a wrong guess would not just be refused, they must fit every dim that they did.
        self._dims = [size for size in dims if size >= self._largest][: 1 if is_checked else None]
        self._is_sorted = (
            example.ndim == 1 and len(values) >= FEWEST_TO_TELL and bool((values.diff() >= 0).all())
        )
        self._is_unique = len(values.unique()) == len(values) >= FEWEST_TO_TELL

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        # Lengths may equal their dim, and must not be 0 if the example's are not.
        tops = [sizes[size] - (size > self._largest) for size in self._dims]
        top = min(tops, default=self._largest)
        # Or their limit is no dim at all.
        top = min(top, self._largest) if _tosses_heads(generator) else top
        least = min(self._least, 1, top)
        count = torch.Size(shape).numel()
        if self._is_unique and count <= top + 1 - least:
            values = least + torch.randperm(top + 1 - least, generator=generator)[:count]
        else:
            values = torch.randint(least, top + 1, (count,), generator=generator)
        values = values.sort().values if self._is_sorted else values
        repeated = self.example.flatten()[torch.arange(count) % self.example.numel()]
        return (
            torch.where(repeated < 0, repeated, values).reshape(tuple(shape)).to(self.example.dtype)
        )


class Bytes(Domain):
    """Quantized data, which points nowhere."""

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        picks = torch.randint(self.example.numel(), tuple(shape), generator=generator)
        return self.example.take(picks)


class Positions(Domain):
    """0, 1, 2... A kernel that is given them should read them."""

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        if _tosses_heads(generator):
            return torch.randperm(shape[0], generator=generator).to(self.example.dtype)
        return torch.arange(shape[0], dtype=self.example.dtype)


def _has_twin_columns(example: Tensor) -> bool:
    if example.ndim == 0 or example.shape[-1] % 2 or example.shape[-1] < 4:
        return False
    pairs = example.chunk(2, -1), (example[..., ::2], example[..., 1::2])
    return any(torch.equal(*pair) for pair in pairs) and bool(example.min() < example.max())


def _is_ordered(example: Tensor) -> bool:
    """Along each row, like offsets, or a padding or a causal mask."""
    steps = example.double().diff()
    is_monotonic = ((steps >= 0).all(-1) | (steps <= 0).all(-1)).all()
    return bool(is_monotonic and steps.any())


class Patterned(Reals):
    """It keeps the example's infinities, its triangle of zeros, or its order."""

    def __init__(self, example: Tensor, keep: Callable[[Tensor], Tensor]) -> None:
        super().__init__(example)
        self._keep = keep

    @property
    def is_free(self) -> bool:
        return False

    def draw(
        self,
        shape: Sequence[int],
        regime: str,
        sizes: Mapping[int, int],
        generator: torch.Generator,
    ) -> Tensor:
        return self._keep(super().draw(shape, regime, sizes, generator))


def _domain_of_reals(example: Tensor) -> Domain:
    finite = example[example.isfinite()]
    is_masked = len(finite) < example.numel() or float(example.min()) <= MASK / 2
    if is_masked and len(finite.unique()) <= 2:
        return Domain(example)
    if len(finite) < example.numel():

        def with_infinities(values: Tensor) -> Tensor:
            like = _resized(example, values.shape)
            return values.where(like.isfinite(), like)

        return Patterned(example, with_infinities)
    if _has_twin_columns(example):
        return Fixed(example, example.shape[-1:])
    for triangle in (
        (torch.tril, torch.triu) if example.ndim > 1 and min(example.shape[-2:]) > 2 else ()
    ):
        if example.any() and torch.equal(example, triangle(example)):
            return Patterned(example, triangle)
    if example.ndim and example.shape[-1] >= FEWEST_TO_TELL and _is_ordered(example):
        falls = bool((example[..., 0] > example[..., -1]).any())
        return Patterned(example, lambda values: values.sort(descending=falls).values)
    return Reals(example)


def _domain_of_integers(example: Tensor, dims: Sequence[int], *, is_checked: bool) -> Domain:
    if example.itemsize == 1:
        return Bytes(example)
    if example.ndim > 1 or len(example) < 3 or int(example[0]) != 0 or not _is_ordered(example):
        return Integers(example, dims, is_checked=is_checked)
    if torch.equal(example.long(), torch.arange(len(example))):
        return Positions(example)
    if int(example[-1]) not in dims and len(example.unique()) < len(example):
        return Integers(example, dims, is_checked=is_checked)
    # Offsets, which tie their own number to the size of what they cut.
    cut = (size for size in dims if size >= int(example[-1]))
    return Fixed(example, [len(example), len(example) - 1, *cut])


def domain_of(tensor: Tensor, dims: Sequence[int]) -> Domain:
    """`dims` are the sizes of all the example's dims, in ascending order."""
    example = tensor.detach().cpu()
    if example.numel() == 0:
        return Fixed(example, example.shape)
    is_special = example.is_complex() or (example.is_floating_point() and example.itemsize == 1)
    if is_special or (example.ndim == 0 and not tensor.requires_grad):
        return Domain(example)
    is_binary = bool(((example == 0) | (example == 1)).all())
    is_mixed = bool(example.any() and not example.all())
    if example.is_floating_point() and (tensor.requires_grad or not (is_binary and is_mixed)):
        return _domain_of_reals(example)
    if not is_binary:
        return _domain_of_integers(example, dims, is_checked=tensor.is_cpu)
    if example.shape[-1] < 3 or _is_ordered(example):
        return Domain(example)
    is_one_hot = example.ndim > 1 and bool((example.sum(-1) == 1).all())
    return Fixed(example, example.shape[-1:]) if is_one_hot else Flags(example)
