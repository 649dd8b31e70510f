"""One run of a formula in f64: the clean one, or a noisy one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from assay.errors import Unmodelled
from assay.formula.call import Call
from assay.formula.rounding import Allowance, Rounding
from assay.formula.shadows import Shadows
from assay.formula.tensors import HALVES, has_subclass, is_inexact, is_plain, widened

Rule = Callable[["Run", Call], Any]
# The clean run's computed operands of comparisons and other steps, in order.
Trail = list[tuple[OpOverload, Tensor]]

# At a step, deviations count this many times, so that few runs find every element that may flip.
MAGNIFICATION = 4
# Few elements have no averages to test, and gradients may round their products already.
MOST_UNROUNDED = 15
MOST_UNROUNDED_GRADIENTS = 2**15


class Run(TorchDispatchMode):
    """Each op goes to its rule. A rule that enters the run again defines the op by other ops."""

    def __init__(
        self,
        rule_of: Callable[[OpOverload], Rule],
        allowance: Allowance,
        trail: Trail,
        rounding: Rounding | None,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.shadows = Shadows()
        self.allowance = allowance
        # None in the clean run.
        self.rounding = rounding
        self.has_multiplied_matrices = False
        self.is_backward = False
        # Some op has had to choose among equal elements.
        self.has_ties = False
        self._depth = 0
        self.is_in_elementwise_op = False
        self._rule_of, self._trail, self._steps = rule_of, trail, 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing is compiled during a run, and importing the compiler takes seconds."""
        return False

    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        with torch._C.DisableTorchFunction():
            call = Call(func, args, kwargs or {})
            if has_subclass(types) or not all(map(is_plain, call.tensors)):
                raise Unmodelled(str(func), "it is given a tensor that is not plain and dense")
            self._depth += 1
            try:
                results = self._rule_of(func)(self, call)
            finally:
                self._depth -= 1
            if self._depth == 0 and self.rounding is None:
                self._keep_native(call, results)
            return results

    def _keep_native(self, call: Call, result: Any) -> None:
        """A table that the formula computes and caches must hold what it would without Assay."""
        shadows = self.shadows
        is_new = isinstance(result, Tensor) and not call.op.is_view and not call.written
        if is_new and shadows.of(result) and all(map(shadows.is_native, call.floats)):
            shadows.note_native(result, call.run())

    def wide(self, tensor: Tensor) -> Tensor:
        """Its values, in f64 if they are floating."""
        values = self.shadows.read(tensor)
        return widened(values) if is_inexact(values.dtype) else values

    def clean_values(self, op: OpOverload, tensor: Tensor) -> Tensor | None:
        """In a noisy run, what this computed operand of a step was in the clean one."""
        if not is_inexact(tensor.dtype) or self.shadows.grain(tensor) == 0:
            return None
        if self.rounding is None:
            self._trail.append((op, self.shadows.read(tensor, keep=True)))
            return None
        if self._steps < len(self._trail):
            clean_op, values = self._trail[self._steps]
            if (clean_op, values.shape) == (op, tensor.shape):
                self._steps += 1
                return widened(values)
        # The formula has taken another branch.
        self._steps = len(self._trail)
        return None

    def magnified(self, tensor: Tensor, clean: Tensor | None) -> Tensor:
        values = self.wide(tensor)
        if clean is None:
            return values
        return values + (MAGNIFICATION - 1) * (values - clean).nan_to_num_(0, 0, 0)

    def before_rounding(self, values: Tensor, dtype: torch.dtype) -> Tensor | None:
        """A copy, if these values are to be judged without this rounding should it be their last.

        The judge allows for one, so any other output is allowed one more than its formula has.
        """
        most = MOST_UNROUNDED_GRADIENTS if self.is_backward else MOST_UNROUNDED
        is_kept = self.rounding is not None and dtype in HALVES and values.numel() <= most
        return values.clone() if is_kept else None

    def begin_backward(self) -> None:
        self.is_backward = True
        # A kernel may have saved the half copy of a result, where the formula saved its source.
        for shadow in list(self.shadows.table.values()):
            if self.rounding and shadow.narrowed_to:
                with torch._C._DisableTorchDispatch():
                    values = widened(shadow.values, copy=True)
                    shadow.values = self.rounding.round_(values, shadow.narrowed_to)
