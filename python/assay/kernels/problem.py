"""A formula on some arguments: its outputs, their upstream gradients, and its reference."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from assay.errors import Unjudged
from assay.formula.escapes import without_escapes
from assay.formula.reference import Reference
from assay.formula.rounding import Precision
from assay.formula.run import Run
from assay.formula.tensors import CPU, eps_of, is_inexact
from assay.kernels.arguments import Arguments, Function
from assay.kernels.outputs import GRADIENT, gradients_of, named_leaves, results_of
from assay.kernels.state import Holdings, rebinding

# Gives the upstream gradient of the differentiable output at this position, which is like this.
Upstream = Callable[[int, Tensor], Tensor]
# No user's seed, or the upstream would equal an argument, and a norm's gradient vanish.
UPSTREAM_SEED = 0x6A09E667


def usual_upstream(position: int, like: Tensor) -> Tensor:
    generator = torch.Generator().manual_seed(UPSTREAM_SEED + position)
    dtype = torch.complex64 if like.is_complex() else torch.float32
    values = torch.randn(like.shape, generator=generator, dtype=dtype, device="cpu")
    if like.numel() == 1:
        # Neither 1, which hides a kernel that ignores it, nor close to 0.
        values = 1.25 + values.abs() / 2
    return values.to(like.device, like.dtype)


def given_upstream(given: Any) -> Upstream:
    if given is None:
        return usual_upstream
    tensors = [tensor for _, tensor in named_leaves("upstream", given)]

    def upstream(position: int, like: Tensor) -> Tensor:
        tensor = tensors[position] if position < len(tensors) else None
        if not isinstance(tensor, Tensor) or tensor.shape != like.shape:
            raise ValueError(
                f"upstream: expected a tensor of shape {list(like.shape)} for the differentiable "
                f"output {position}"
            )
        return tensor.detach().to(like.device, like.dtype)

    return upstream


class Problem:
    def __init__(
        self, formula: Function, arguments: Arguments, upstream: Upstream, precision: Precision
    ) -> None:
        self.formula, self.arguments, self.precision = formula, arguments, precision
        self.holdings = Holdings(formula, arguments.leaves)
        # The first run fills in the rest. What it uses of those, and what it changes of that:
        self.held: dict[str, Tensor] = {}
        self.held_and_written: list[str] = []
        # The arguments that it changes, and those whose `.grad` it does.
        self.written: list[str] = []
        self.written_grads: list[str] = []
        # The results that are such an argument, as that of `mul_`. A kernel need not return them.
        self.returned_in_place: dict[str, str] = {}
        # The gradients of what the outputs do not depend on.
        self.unused: set[str] = set()
        # By the name of an output.
        self.upstream: dict[str, Tensor] = {}
        self._make_upstream, self._is_first_run = upstream, True
        self._inputs = list(arguments.tensors.values())
        self.reference = Reference(self._compute, self._inputs, precision)
        if not self.reference.estimates:
            raise Unjudged("the formula returns nothing, and changes none of its arguments")
        points = (arguments.tensors | self.held).items()
        self.reference.points = {GRADIENT + name: t for name, t in points if t.itemsize > 1}

    def on(self, values: Mapping[str, Tensor], upstream: Mapping[str, Tensor]) -> "Problem":
        """The same problem with other values."""
        tensors = self.arguments.tensors
        tracked = {name: tracked_like(tensors[name], tensor) for name, tensor in values.items()}
        given = given_upstream(list(upstream.values()))
        return Problem(self.formula, self.arguments.replaced(tracked), given, self.precision)

    def _as_output(self, run: Run, name: str, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if isinstance(value, bool | int):
            return torch.tensor(value)
        if not isinstance(value, float):
            raise Unjudged(f"{name}: the formula gave {type(value).__name__}, not a torch.Tensor")
        # A number is as precise as the least precise input.
        dtypes = [t.dtype.to_real() for t in self._inputs if is_inexact(t.dtype) and t.itemsize > 1]
        dtype = max(dtypes, key=eps_of, default=torch.float32)
        with _disable_current_modes():
            values = torch.tensor(value, dtype=torch.float64, device=CPU)
            return run.shadows.hold(values, dtype, CPU, eps_of(dtype))

    def _compute(self, run: Run) -> dict[str, Tensor]:
        # What it stores in a module, such as a cached table, is a placeholder.
        tables = [table for one in self.holdings.modules for table in (vars(one), one._buffers)]
        with rebinding(tables), without_escapes(run.shadows):
            return self._outputs_and_gradients(run)

    def _note_effects(self, run: Run, given: dict[str, Tensor], results: dict[str, Any]) -> None:
        shadows, examples = run.shadows, self.arguments.tensors

        def is_changed(tensor: Tensor, example: Tensor) -> bool:
            # As by `p.data = ...`.
            is_rebound = (
                example.is_leaf and tensor.untyped_storage() is not example.untyped_storage()
            )
            return is_rebound or shadows.was_written(tensor)

        self.written = [name for name, t in given.items() if is_changed(t, examples[name])]
        self.written_grads = [
            name
            for name, t in examples.items()
            if t.is_leaf and t.grad is not None and is_changed(given[name].grad, t.grad)  # type: ignore[arg-type]
        ]
        self.returned_in_place = {
            result: name
            for result, t in results.items()
            for name in self.written
            if t is given[name]
        }
        held = self.holdings.tensors.items()
        self.held = {n: t for n, t in held if shadows.was_read(t) or shadows.was_written(t)}
        self.held_and_written = [name for name, t in self.held.items() if shadows.was_written(t)]
        self._inputs += self.held.values()

    def _outputs_and_gradients(self, run: Run) -> dict[str, Tensor]:
        tensors = self.arguments.tensors
        # `data` has a version counter of its own, and a write goes to a shadow.
        own = {name: t.data.requires_grad_(t.requires_grad) for name, t in tensors.items()}
        given = {name: t if tensors[name].is_leaf else t.clone() for name, t in own.items()}
        for name, tensor in tensors.items():
            if tensor.is_leaf and tensor.grad is not None:
                own[name].grad = tensor.grad.data
        results = results_of(self.formula(*self.arguments.with_values(given)))
        if self._is_first_run:
            self._note_effects(run, given, results)
        outputs = {name: self._as_output(run, name, value) for name, value in results.items()}
        outputs |= {name: given[name] for name in self.written}
        differentiable = {
            name: t
            for name, t in outputs.items()
            if t.grad_fn or (t.requires_grad and name not in given)
        }
        outputs |= {name: self.held[name].detach() for name in self.held_and_written}
        outputs |= {f"{name}.grad": given[name].grad for name in self.written_grads}  # type: ignore[misc]
        leaves = {name: t for name, t in (own | self.held).items() if t.requires_grad and t.is_leaf}
        if self._is_first_run and leaves and torch.is_grad_enabled():
            with _disable_current_modes():
                for position, (name, output) in enumerate(differentiable.items()):
                    self.upstream[name] = self._make_upstream(position, output)
        self._is_first_run = False
        if not self.upstream:
            return outputs
        # A copy, which shares the values until the backward pass rounds or changes them.
        kept = {name: output.detach().clone() for name, output in outputs.items()}
        run.begin_backward()
        seeds = [(outputs[name], upstream.data) for name, upstream in self.upstream.items()]
        gradients = gradients_of(seeds, leaves).items()
        self.unused = {name for name, gradient in gradients if gradient is None}
        return kept | {
            name: torch.zeros_like(leaf) if gradient is None else gradient
            for (name, gradient), leaf in zip(gradients, leaves.values(), strict=True)
        }


def tracked_like(example: Tensor, values: Tensor) -> Tensor:
    """It requires a gradient if the example does, and is a leaf if that is."""
    tensor = values.detach().requires_grad_(example.requires_grad)
    if example.is_leaf and example.grad is not None:
        repeated = torch.arange(values.numel(), device=values.device) % max(example.numel(), 1)
        tensor.grad = example.grad.take(repeated).view(values.shape)
    with torch.enable_grad():
        return tensor if example.is_leaf else tensor.as_strided(tensor.shape, tensor.stride())
