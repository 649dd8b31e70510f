"""A sequence of calls that hand their modified arguments on."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from assay_reference.case import Arguments, Message, named_values, read_arguments
from assay_reference.declare import ACCUMULATED, Op, Output, named_outputs
from assay_reference.errors import require
from assay_reference.maths import stack
from assay_reference.noise import current_noise, rounding_noise
from assay_reference.tensor import Tensor


def _stored(tensor: Tensor) -> Tensor:
    """State as the next call finds it. Rounding the noisy runs shows stalls and underflow."""
    dtype = tensor.dtype
    if tensor.only_moved or not dtype.is_float:
        return tensor
    disturbed = current_noise().disturb(tensor.runs, rounding_noise(dtype))
    runs = dtype.round(np.clip(disturbed, -dtype.largest, dtype.largest))
    runs[0] = tensor.value
    rounded = dtype.round(tensor.runs[:1])
    return Tensor(np.where(np.isinf(rounded), rounded, runs), dtype)


def _call(op: Op, state: Arguments, joined: list[int] | None) -> dict[str, Output]:
    """Calls the op on the joined list entries, and names its outputs as if all had been there."""
    if joined is None:
        return named_outputs(op.function(**state))
    lists = {name: value for name, value in state.items() if isinstance(value, list)}
    present = {name: [value[index] for index in joined] for name, value in lists.items()}
    result = op.function(**(state | present))
    if not isinstance(result, dict):
        return named_outputs(result)
    for name in result.keys() & lists.keys():
        updated = dict(zip(joined, result[name], strict=True))
        result[name] = [updated.get(index, old) for index, old in enumerate(lists[name])]
    return named_outputs(result)


def _keep(state: Arguments, name: str, tensor: Tensor) -> None:
    """Puts a modified argument, named like "t", "params[0]" or "grad.t", back into the state."""
    if name.startswith("grad."):
        dict(named_values(state))[name.removeprefix("grad.")].grad = tensor
        return
    argument, _, index = name.rstrip("]").partition("[")
    if index:
        state[argument][int(index)] = tensor
    else:
        state[argument] = tensor


def run_trajectory(op: Op, state: Arguments, case: Message) -> dict[str, Output]:
    """The last call's results, and each modified argument stacked over the calls."""
    joins = case.get("joins")
    history: dict[str, list[Tensor]] = defaultdict(list)
    outputs: dict[str, Output] = {}
    calls: list[Message] = [{}, *(case.get("then") or [])]
    for call, changes in enumerate(calls):
        state = state | read_arguments(changes)
        joined = None
        if joins:
            lengths = {len(value) for value in state.values() if isinstance(value, list)}
            require(lengths == {len(joins)}, "expected one entry of joins for each list entry")
            joined = [index for index, first in enumerate(joins) if first <= call]
        outputs = _call(op, state, joined)
        arguments = dict(named_values(state))
        for name, output in outputs.items():
            if name.removeprefix("grad.") in arguments:
                history[name].append(output.tensor)
                if output.tensor is not arguments.get(name):
                    _keep(state, name, _stored(output.tensor))
    for name, steps in history.items():
        accuracy = outputs[name].accuracy
        if (accuracy or op.accuracy).kind == "ulp":
            # A count of ulps holds for one call, but errors add up.
            accuracy = ACCUMULATED
        # Stored in a half type between the calls, a slowly decaying state stalls in all elements.
        later = np.arange(len(steps)).reshape(-1, *(1,) * steps[0].ndim) > 0
        outputs[name] = replace(
            outputs[name],
            tensor=stack(steps),
            accuracy=accuracy,
            one_sided=later if steps[0].dtype.is_half else None,
        )
    return outputs
