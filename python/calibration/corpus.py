"""Problems, their labelled kernels, and the sets that they come in."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import torch

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
ALL = tuple(DTYPES.values())
F32, F16, BF16 = ((dtype,) for dtype in ALL)
HALVES = F16 + BF16
SETS = ("problems", "held_out")


@dataclass(frozen=True)
class Kernel:
    name: str
    function: Callable
    # None if it is sound.
    fault: str | None
    # Those in which its label holds.
    dtypes: tuple


@dataclass(eq=False)
class Problem:
    name: str
    formula: Callable
    # Gives the arguments in a dtype, drawn with torch's global generator.
    example: Callable
    # As for `assay.search`.
    shapes: object = None
    kernels: list[Kernel] = field(default_factory=list, init=False)

    def _add(self, function, name, fault, dtypes):
        name = name or function.__name__
        if any(kernel.name == name for kernel in self.kernels):
            raise ValueError(f"{self.name} has two kernels named {name}")
        self.kernels.append(Kernel(name, function, fault, tuple(dtypes)))
        return function

    def sound(self, function, name=None):
        return self._add(function, name, None, ALL)

    def faulty(self, fault, dtypes=ALL):
        """A decorator, which also takes a `name`. `dtypes`: those in which it is a fault at all."""
        return lambda function, name=None: self._add(function, name, fault, dtypes)

    def arguments(self, dtype, seed):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return tuple(self.example(dtype))


def load(name):
    """The problems that a set's modules hold. A set that does not exist has none."""
    problems = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent / name)]):
        for value in vars(import_module(f"{__package__}.{name}.{module.name}")).values():
            if isinstance(value, Problem) and problems.setdefault(value.name, value) is not value:
                raise ValueError(f"{name} has two problems named {value.name}")
    return list(problems.values())
