"""Judges without Assay: against the formula in f64, and by the checks that authors use now."""

from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from assay.kernels.problem import usual_upstream
from calibration.corpus import ALL

# A fault shows if its error is this many times the worst sound one.
MARGIN = 3


class _InF64(TorchFunctionMode):
    """A formula's own casts, such as `.float()`, must not cost the truth its precision."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func in (Tensor.float, Tensor.half, Tensor.bfloat16):
            func = Tensor.double
        args, kwargs = tree_map(
            lambda x: torch.float64 if isinstance(x, torch.dtype) and x in ALL else x,
            (args, kwargs or {}),
        )
        return func(*args, **kwargs)


@contextmanager
def _in_f64():
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with _InF64():
            yield
    finally:
        torch.set_default_dtype(default)


@contextmanager
def _empty_as_nan():
    """Or what a kernel leaves unwritten may hold the answer of the one before it."""
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)


@dataclass
class Results:
    # The outputs and gradients, by name.
    values: dict
    # The tensors among the arguments afterwards, by name, and which of them have changed.
    arguments: dict
    changed: set


def _copy(tensor, is_wide):
    dtype = torch.float64 if is_wide and tensor.is_floating_point() else tensor.dtype
    return tensor.detach().to(dtype, copy=True).requires_grad_(tensor.requires_grad)


def _tensors(kind, tree):
    return {f"{kind} {n}": x for n, x in enumerate(tree_leaves(tree)) if isinstance(x, Tensor)}


class Example:
    """A problem's arguments, with what its formula gives in their dtype and in f64."""

    def __init__(self, problem, args):
        self.problem, self.args, self._upstream = problem, args, {}
        self.plain = self.run(problem.formula)
        with _in_f64():
            self.exact = self.run(problem.formula, is_wide=True)
        self._written = self.plain.changed | self.exact.changed
        self._limits = None

    def _upstream_of(self, name, output):
        if name not in self._upstream:
            # The one that `check` draws: a fault may show with one upstream and not with another.
            self._upstream[name] = usual_upstream(len(self._upstream), output)
        return self._upstream[name].to(output.dtype, copy=True)

    def run(self, function, is_wide=False):
        args = tree_map_only(Tensor, lambda tensor: _copy(tensor, is_wide), self.args)
        before, after = _tensors("argument", self.args), _tensors("argument", args)
        with _empty_as_nan():
            values = _tensors("output", function(*args))
            outputs = {name: x for name, x in values.items() if x.requires_grad}
            leaves = {name: x for name, x in after.items() if x.requires_grad}
            upstream = [self._upstream_of(name, x) for name, x in outputs.items()]
            fits = all(x.shape == u.shape for x, u in zip(outputs.values(), upstream, strict=True))
            if outputs and leaves and fits:
                gradients = torch.autograd.grad(
                    list(outputs.values()), list(leaves.values()), upstream, materialize_grads=True
                )
                values |= {f"gradient of {n}": x for n, x in zip(leaves, gradients, strict=True)}
        changed = {n for n, x in after.items() if not torch.equal(x, before[n].to(x.dtype))}
        return Results(values, after, changed)

    def compared(self, results):
        """The outputs, the gradients and the arguments that the formula updates."""
        updated = {name: results.arguments[name] for name in self._written}
        return {name: x.detach() for name, x in (results.values | updated).items()}

    def _has_other_shapes(self, results):
        got, plain = self.compared(results), self.compared(self.plain)
        return got.keys() != plain.keys() or any(got[n].shape != plain[n].shape for n in got)

    def errors(self, results):
        """By name: the RMS and the largest error against f64."""
        exact = self.compared(self.exact)
        return {name: _error(x, exact[name]) for name, x in self.compared(results).items()}

    def rounding_errors(self):
        """Those of the exact results, rounded once."""
        plain = self.compared(self.plain)
        return {
            name: _error(x.to(plain[name].dtype), x)
            for name, x in self.compared(self.exact).items()
        }

    def shows(self, results):
        """Whether a fault shows in these results."""
        if self._has_other_shapes(results) or results.changed - self._written:
            return True
        plain = self.compared(self.plain)
        if any(x.dtype != plain[name].dtype for name, x in self.compared(results).items()):
            return True
        if self._limits is None:
            sound = [kernel for kernel in self.problem.kernels if kernel.fault is None]
            each = [self.rounding_errors(), *(self.errors(self.run(k.function)) for k in sound)]
            self._limits = {
                n: MARGIN * torch.stack([one[n] for one in each]).amax(0) for n in plain
            }
        # A NaN is within no limit.
        return not all((e <= self._limits[name]).all() for name, e in self.errors(results).items())

    def alarms(self, results):
        """Whether each of the usual checks rejects these results."""
        if self._has_other_shapes(results):
            return dict.fromkeys(("assert_close", "allclose", "flash"), True)
        plain, own = self.compared(self.plain), self.errors(self.plain)
        pairs = [(x, plain[name]) for name, x in self.compared(results).items()]
        return {
            "assert_close": not all(_is_close(*pair) for pair in pairs),
            "allclose": not all(
                x.dtype == y.dtype and torch.allclose(x, y, rtol=1e-2, atol=1e-2) for x, y in pairs
            ),
            "flash": not all(e[1] <= 2 * own[name][1] for name, e in self.errors(results).items()),
        }


def _error(got, exact):
    got, exact = got.double(), exact.double()
    # An infinity that belongs there is no error.
    error = (got - exact).where(got != exact, 0).abs()
    return torch.stack([error.square().mean().sqrt(), error.max()])


def _is_close(got, wanted):
    try:
        torch.testing.assert_close(got, wanted)
    except AssertionError:
        return False
    return True
