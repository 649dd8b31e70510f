"""`assay.check`."""

from typing import Any

from assay.formula.rounding import Precision
from assay.kernels.arguments import Arguments, Function, parameter_names
from assay.kernels.calls import Refusal
from assay.kernels.paste import name_of_function
from assay.kernels.problem import Problem, given_upstream
from assay.kernels.report import Report
from assay.kernels.state import keeping_random_state
from assay.kernels.trial import Trial


def arguments_of(kernel: Function, formula: Function, args: tuple[Any, ...]) -> Arguments:
    for role, function in (("kernel", kernel), ("formula", formula)):
        if not callable(function):
            raise TypeError(f"{role}: expected a function but received {type(function).__name__}")
    return Arguments(args, parameter_names((formula, kernel), len(args)))


def check(
    kernel: Function,
    formula: Function,
    /,
    *args: Any,
    precision: Precision = None,
    upstream: Any = None,
) -> Report:
    """Judges `kernel(*args)` by `formula(*args)`, with the gradients of what requires them.

    `precision` declares that the kernel computes in "tf32", torch.bfloat16 or torch.float16.
    `upstream` has the gradient of each differentiable output, which is otherwise drawn.
    Raises `Mismatch` if the kernel is wrong, and `Unjudged` if that cannot be told.
    """
    __tracebackhide__ = True
    arguments, name = arguments_of(kernel, formula, args), name_of_function(kernel)
    with keeping_random_state(arguments.device):
        trial = Trial(kernel, Problem(formula, arguments, given_upstream(upstream), precision))
        try:
            outputs = trial.thoroughly(name)
        except Refusal as refusal:
            raise refusal.error from refusal.error.__cause__
    return Report(name, str(arguments.device), str(arguments), outputs, trial.notes).conclude()
