"""Answers one case: runs its op under noise, and bounds each output."""

from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from math import prod

import numpy as np

from assay_reference import bounds, conventions, faulty
from assay_reference.case import (
    Arguments,
    Message,
    float_tensors,
    named_values,
    read_arguments,
    seed_of,
    tensor_messages,
)
from assay_reference.declare import DERIVED, EXACT, Accuracy, Op, Output, all_ops, named_outputs
from assay_reference.differentiate import gradient_outputs, track
from assay_reference.dtypes import BF16, DTYPES, F16, F32, F64, DType, promote_types
from assay_reference.errors import require
from assay_reference.noise import Noise, accumulator_type, steps_in
from assay_reference.trajectory import run_trajectory

# Noisy runs go in batches of about this many input elements, which bounds the memory in use.
BATCH_ELEMENTS = 2**19
DERIVATIVES = ("grad.", "second.")


@dataclass
class Evaluation:
    """The outputs of a case at one level of noise."""

    outputs: dict[str, Output]
    # The outputs for which inf and NaN may stand for one another.
    loose: set[str]
    spreads: dict[str, bounds.Spread] = field(default_factory=dict)
    # See `Noise.drift`.
    drift: float = 1.0


def _computing_types(dtypes: list[DType]) -> list[DType]:
    """FP8 is only stored."""
    return [dtype for dtype in dtypes if dtype.is_float and not dtype.is_fp8]


class Question:
    def __init__(self, request: Message) -> None:
        self._request = request
        self._case = request["case"]
        if self._case["op"] not in all_ops():
            raise LookupError(f"the reference has no op named {self._case['op']}")
        op = all_ops()[self._case["op"]]
        function = (
            faulty.computed_as(request["as_if"], op.function)
            if request.get("as_if")
            else op.function
        )
        function = conventions.followed(function, self._case["op"], request.get("conventions", ()))
        self._op: Op = op if function is op.function else replace(op, function=function)
        self._gradients = request.get("gradients") or []
        self._tf32 = bool(request.get("tf32"))
        self._seed = seed_of(self._case)
        tensors = tensor_messages(self._case)
        self._elements = sum(prod(tensor["shape"]) for tensor in tensors)
        floats = _computing_types([DTYPES[tensor["dtype"]] for tensor in tensors])
        # A guess, until the first output shows what the op computes in.
        self._computed_in = reduce(promote_types, floats) if floats else F32
        self._wide = F64 in floats
        # By the dtype that the noise stands for, and by whether gradients are included.
        self._evaluations: dict[tuple[DType | None, bool], Evaluation] = {}

    def _infinity_may_be_nan(self, arguments: Arguments) -> bool:
        """Whether the algorithm decides between an infinite result and NaN."""
        if not self._op.loose_infinities and self._op.accuracy.kind != "accumulated":
            return False
        inputs = float_tensors(arguments).values()
        has_infinity = any(np.isinf(tensor.value).any() for tensor in inputs)
        if self._op.loose_infinities:
            # Later calls of a trajectory may bring infinities, or inherit them from an overflow.
            return has_infinity or bool(self._case.get("then"))
        if not has_infinity:
            return False
        # Finite terms may overflow to the opposite infinity before they meet the given one.
        finite_total = sum(np.abs(t.value).sum(where=np.isfinite(t.value)) for t in inputs)
        return bool(finite_total > accumulator_type(self._computed_in).largest)

    def _run_batch(self, with_gradients: bool) -> Evaluation:
        arguments = read_arguments(self._case["args"])
        inputs = track(arguments, self._gradients)
        infinite = self._infinity_may_be_nan(arguments)
        if self._case.get("then") or self._case.get("joins"):
            require(not inputs, "expected either a trajectory or gradients")
            outputs = run_trajectory(self._op, arguments, self._case)
        else:
            outputs = named_outputs(self._op.function(**arguments))
        argument_names = dict(named_values(arguments))
        for name, output in outputs.items():
            if output.tensor.only_moved and name.removeprefix("grad.") in argument_names:
                outputs[name] = replace(output, accuracy=output.accuracy or EXACT)
        loose = set(outputs) if infinite else set()
        if inputs and with_gradients:
            results = [output.tensor for output in outputs.values()]
            found = gradient_outputs(
                self._request, self._op.gradient_domain, arguments, inputs, results
            )
            outputs |= found
            loose |= found.keys()
        return Evaluation(outputs, loose)

    def _evaluate(self, noise_type: DType | None, with_gradients: bool) -> Evaluation:
        key = (noise_type, with_gradients)
        if found := self._evaluations.get((noise_type, True)) or self._evaluations.get(key):
            return found
        if noise_type is None:
            with Noise(F32, wide=self._wide).active():
                return self._run_batch(with_gradients)
        runs = self._request.get("runs", 4)
        require(runs > 0, f"expected at least one noisy run but received {runs}")
        size = max(1, BATCH_ELEMENTS // max(self._elements, 1))
        for done in range(0, runs, size):
            seed = self._seed + (done << 32)
            noise = Noise(
                noise_type, runs=min(size, runs - done), seed=seed, wide=self._wide, tf32=self._tf32
            )
            with noise.active():
                batch = self._run_batch(with_gradients)
            evaluation = self._evaluations.setdefault(key, batch)
            evaluation.drift = 1.0 if noise_type.is_half else noise.drift
            for name, output in batch.outputs.items():
                if bounds.noise_type(self._accuracy(output), noise_type):
                    if name not in evaluation.spreads:
                        evaluation.spreads[name] = bounds.Spread(output.tensor)
                    evaluation.spreads[name].add(output.tensor)
        return self._evaluations[key]

    def _accuracy(self, output: Output) -> Accuracy:
        return (output.accuracy or self._op.accuracy) if output.tensor.dtype.is_float else EXACT

    def _first_evaluation(self) -> Evaluation:
        """Settles the dtype that the op computes in: that of its first floating output."""
        accuracy = DERIVED if self._gradients else self._op.accuracy
        evaluation = self._evaluate(bounds.noise_type(accuracy, self._computed_in), True)
        dtypes = [output.tensor.dtype for output in evaluation.outputs.values()]
        self._computed_in = next(iter(_computing_types(dtypes)), self._computed_in)
        if F64 in dtypes and not self._wide:
            self._wide = True
            self._evaluations.clear()
            return self._first_evaluation()
        return evaluation

    def _want_and_bound(self, name: str, output: Output, dtype: DType, loose: bool) -> Message:
        tensor, accuracy = output.tensor, self._accuracy(output)
        undefined = np.asarray(False if output.undefined is None else output.undefined, bool)
        if accuracy.kind == "exact":
            want = (output.candidates or tensor).value
            return bounds.encode_exact(want, dtype, undefined, tensor.shape)
        # The entries of a list are separate computations, each in its own dtype.
        is_gradient = name.startswith(DERIVATIVES)
        is_entry = name.endswith("]") and not is_gradient
        noise_type = bounds.noise_type(accuracy, tensor.dtype if is_entry else self._computed_in)
        if noise_type is None:
            bound = accuracy.ulps * tensor.dtype.ulp(tensor.value)
            spread = bound / 2
        else:
            evaluation = self._evaluate(noise_type, is_gradient)
            spread = evaluation.spreads[name].rms()
            bound = bounds.spread_bound(tensor, spread, noise_type)
            spread = bounds.sound_spread(tensor, spread * evaluation.drift, noise_type)
        if output.floor is not None:
            if self._op.allowance is None:
                raise ValueError("an op that sets a floor must declare its allowance")
            bound = bound + np.asarray(output.floor)
            spread = spread + np.asarray(output.floor)
        if output.one_sided is not None:
            spread = np.where(output.one_sided, np.inf, spread)
        message = bounds.encode_inexact(tensor.value, bound, dtype, undefined, loose)
        return message | {"spread": bounds.encode_spread(spread, dtype, tensor.shape)}

    def answer(self) -> list[Message]:
        evaluation = self._first_evaluation()
        messages = []
        for name, output in evaluation.outputs.items():
            dtype = F64 if output.as_double else output.tensor.dtype
            message: Message = {"name": name, "dtype": dtype.name, "shape": [*output.tensor.shape]}
            message |= self._want_and_bound(name, output, dtype, name in evaluation.loose)
            if self._op.signed_zeros and dtype.is_float and not name.startswith(DERIVATIVES):
                message["signed_zeros"] = True
            if output.rule is not None:
                message["rule"] = {k: v for k, v in asdict(output.rule).items() if v is not None}
            messages.append(message)
        return messages


def _narrow_type(case: Message) -> DType:
    """Has the least precision and range among the case's floating dtypes, and f32's at most."""
    dtypes = [DTYPES[tensor["dtype"]] for tensor in tensor_messages(case)]
    dtypes += [dtype for dtype in DTYPES.values() if dtype.code == case["args"].get("dtype")]
    if F16 in dtypes and BF16 in dtypes:
        return replace(F16, fraction_bits=BF16.fraction_bits)
    return max([F32, *_computing_types(dtypes)], key=lambda dtype: dtype.eps)


def answer(request: Message) -> list[Message]:
    """The OUTPUT messages for an "answer" request. Raises Rejected for invalid arguments."""
    steps = _narrow_type(request["case"]) if request.get("stepwise") else None
    with np.errstate(all="ignore"), steps_in(steps):
        outputs = Question(request).answer()
        if not any(entry.get("flushes_subnormals") for entry in request.get("conventions", ())):
            return outputs
        case = conventions.flushed(request["case"])
        twins = [] if case == request["case"] else Question(request | {"case": case}).answer()
        by_name = {twin["name"]: twin for twin in twins}
        return [conventions.allow_flushing(each, by_name.get(each["name"])) for each in outputs]
