"""The rounding errors of one noisy run. docs/formulas.md gives the reasons for their sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import sqrt
from random import Random

import torch
from torch import Tensor

from assay.formula.tensors import HALVES, blocks_of, eps_of, most_in_block, real, widened

Precision = torch.dtype | str | None

POOL_IN_BLOCKS = 2
TF32_DROPPED_BITS = 42
# In eps: what all the results of an op may share, as from a rounded constant or a polynomial.
SHARED_ERROR = 0.5
# In eps: a kernel may scale or regroup its operands, and so round them.
OPERAND_ERROR = 0.75
# A sum of n terms, one after another, errs by this times sqrt(n) eps of a typical partial sum.
SUM_ERROR = 0.15
# Equal terms all round one way, so their error grows with n itself.
DRIFT = 0.03
# So do values that repeat, and the squares of halves, whose last bits are not random.
DRIFT_OF_REPEATS = 0.06
DRIFT_OF_HALVES = 0.01
# No thread adds more such terms in turn.
LONGEST_RUN = 4096


@dataclass(frozen=True)
class Allowance:
    """What a sound kernel may do that the formula does not say."""

    # A computed operand of a product may be rounded to this.
    half: torch.dtype | None = None
    # If not, the formula's f64 is only its author's caution, and stands for f32.
    needs_f64: bool = False
    precision: Precision = None

    @staticmethod
    def of(tensors: list[Tensor], precision: Precision = None) -> "Allowance":
        if precision not in (None, "tf32", *HALVES):
            raise ValueError(
                "precision: expected 'tf32', torch.bfloat16 or torch.float16 "
                f"but received {precision!r}"
            )
        dtypes = {tensor.dtype for tensor in tensors}
        half = next((dtype for dtype in HALVES if dtype in dtypes), None)
        return Allowance(half, bool(dtypes & {torch.float64, torch.complex128}), precision)

    def eps(self, dtype: torch.dtype) -> float:
        """Of the arithmetic behind a result of this dtype."""
        if dtype.to_real() == torch.float64 and self.needs_f64:
            # The clean run has such errors too.
            return 2 * eps_of(torch.float64)
        return eps_of(torch.float32)


@cache
def _uniform(device: torch.device) -> Tensor:
    """From -1 to 1."""
    generator = torch.Generator().manual_seed(0)
    count = POOL_IN_BLOCKS * most_in_block(device)
    pool = torch.rand(count, generator=generator, dtype=torch.float64, device="cpu")
    return (2 * pool - 1).to(device)


@cache
def _factors(device: torch.device, size: float) -> Tensor:
    return 1 + size * _uniform(device)


class Rounding:
    def __init__(self, run: int, allowance: Allowance) -> None:
        self._random = Random(run)
        self._allowance = allowance
        self.eps = allowance.eps
        # Where kernels have two ways to do a thing, the runs take turns.
        self.takes_other_way = run % 2 == 1
        # A stretched grid reaches further, so some runs keep the dtype's own, and its overflows.
        self._is_plain = run % 4 == 0

    def _draw(self, pool: Tensor, block: Tensor) -> Tensor:
        start = self._random.randrange(len(pool) - block.numel())
        return pool[start : start + block.numel()].view(block.shape)

    def _either_way(self) -> float:
        return self._random.uniform(-1, 1)

    def disturbed(self, block: Tensor, dtype: torch.dtype) -> Tensor:
        """An operand of an op that cancels or magnifies."""
        return block * self._draw(_factors(block.device, OPERAND_ERROR * self.eps(dtype)), block)

    def rounder(
        self, dtype: torch.dtype, error: float, held_in: torch.dtype | None = None
    ) -> Callable[[Tensor], None]:
        """Rounds the blocks of one f64 result in place, and adds up to `error` eps in f32 or f64.

        It really rounds, but on a grid that is stretched at random. So equal values get equal
        errors, and a value that leaves the dtype's range does so here too. A kernel may
        hold the result in `held_in`, but only where it fits.
        """
        eps, dtype = self.eps(dtype), dtype.to_real()
        must_fit = held_in == torch.float16 != dtype
        dtype = held_in or dtype
        declared = self._allowance.precision
        if isinstance(declared, torch.dtype) and eps_of(declared) > eps_of(dtype):
            dtype = declared
        stretch = 1.0 if dtype == torch.float64 or self._is_plain else self._random.uniform(0.5, 1)
        back = (1 + SHARED_ERROR * eps * self._either_way()) / stretch

        def round_block(block: Tensor) -> None:
            parts = real(block)
            if must_fit:
                rounded = parts.mul_(stretch).to(dtype)
                parts.copy_(parts.where(rounded.isinf(), rounded))
            elif dtype != torch.float64:
                parts.copy_(parts.mul_(stretch).to(dtype))
            parts.mul_(back)
            if block.is_complex():
                # Either part of a product may cancel, so both err by a share of the modulus.
                pool = _uniform(block.device)
                turn = torch.complex(self._draw(pool, block), self._draw(pool, block))
                block.addcmul_(block.clone(), turn, value=error * eps)
            elif dtype not in HALVES:
                block.mul_(self._draw(_factors(block.device, error * eps), block))

        return round_block

    def round_(
        self, values: Tensor, dtype: torch.dtype, held_in: torch.dtype | None = None
    ) -> Tensor:
        round_block = self.rounder(dtype, OPERAND_ERROR, held_in)
        for index in blocks_of(values):
            round_block(values[index])
        return values

    def in_tf32(self, values: Tensor) -> Tensor:
        """Tensor cores round or truncate."""
        stretch = self._random.uniform(0.5, 1)
        bits = widened(values, copy=True).mul_(stretch).view(torch.int64)
        if not self.takes_other_way:
            bits.add_(1 << (TF32_DROPPED_BITS - 1))
        return bits.bitwise_and_(-1 << TF32_DROPPED_BITS).view(torch.float64).div_(stretch)

    def blur_(self, values: Tensor, deviation: Tensor, shared: float = 0.25) -> None:
        """Adds noise of this standard deviation, and `shared` times it to all elements alike."""
        common = shared * self._either_way()
        deviation = deviation.expand(values.shape)
        for index in blocks_of(values):
            block = values[index]
            draws = self._draw(_uniform(block.device), block) + common
            block.addcmul_(deviation[index].nan_to_num(0, 0, 0), draws, value=sqrt(3))

    def sum_deviation_(
        self,
        total: Tensor,
        squares: Tensor,
        terms: Tensor | float,
        dtype: torch.dtype,
        repeats: float = 0,
    ) -> Tensor:
        """Turns the sum of the terms' squares into the standard deviation of the sum's error.

        `repeats` is the share of the terms that equal their neighbours.
        """
        drift = DRIFT_OF_REPEATS * sqrt(repeats) + DRIFT_OF_HALVES * bool(self._allowance.half)
        eps, declared = self.eps(dtype), self._allowance.precision
        # Partial sums that go through memory, as in split-K, may be in the declared dtype.
        least = eps_of(declared) / 4 if isinstance(declared, torch.dtype) else eps / 2
        for index in blocks_of(total):
            count = terms[index] if isinstance(terms, Tensor) else terms
            walk, size = squares[index].abs(), total[index].square()
            # The terms differ by less than the sum can hold.
            alike = size >= walk * (count * (1 - (count * eps) ** 2 - 1e-12))
            share = least + (SUM_ERROR * eps) * count**0.5
            squares[index] = (walk + size).sqrt_() * (alike * (DRIFT * eps * count) + share)
            if drift:
                run = torch.as_tensor(count).clamp_max(LONGEST_RUN)
                squares[index].add_(total[index].abs().mul_(run * (drift * eps)))
        return squares
