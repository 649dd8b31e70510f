"""Runs one case through an adapter."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assay.subjects.adapter import Adapter, Array, Function, parameters_of
from assay.subjects.arrays import Message, Values, dtype_name, is_float, message_of, values_of
from assay.subjects.catalogue import Param, Signature
from assay.subjects.copies import with_copies
from assay.subjects.operands import Guest, Operand

# What an adapter with `fill` serves besides `run`: for the law `aliasing`, and a planted fault.
REQUESTS = ("overwrite", "run_with_input_overwritten")
# The dtypes of results that are no tensors.
NUMBERS = {"flag": np.int32, "f64": np.float64}


def _entries(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Those of a list are named like "params[0]"."""
    if isinstance(value, list | tuple):
        yield from ((f"{name}[{index}]", item) for index, item in enumerate(value))
    else:
        yield name, value


def _tensors(case: Message) -> Iterator[Message]:
    for value in case["args"].values():
        yield from (
            t for t in (value if isinstance(value, list) else [value]) if isinstance(t, dict)
        )


def _has_tangent(case: Message) -> bool:
    return any("tangent" in tensor for tensor in _tensors(case))


def optional_keys(adapter: Adapter) -> list[str]:
    """Those of a case that the adapter has the means for."""
    means = {
        "tangent": adapter.gradient_graph,
        "within": adapter.view,
        "copies": {"repeat", "index_select"} <= adapter.OPS.keys(),
    }
    return [key for key, has in means.items() if has]


@dataclass(frozen=True)
class Entry:
    """One use of a tensor. Two uses share the operand if the tensor is passed twice."""

    param: Param
    operand: Operand
    # The case's own form of it.
    tensor: Message

    @property
    def wants_gradient(self) -> bool:
        is_frozen = self.tensor.get("requires_grad") is False
        return "differentiable" in self.param.marks and is_float(self.tensor) and not is_frozen


@dataclass(frozen=True)
class Slot:
    """Stands for one of the tensors that a wrapped function is given."""

    index: int


def _filled(argument: Any, arrays: tuple[Array, ...]) -> Any:
    if isinstance(argument, list):
        return [_filled(item, arrays) for item in argument]
    return arrays[argument.index] if isinstance(argument, Slot) else argument


def _named(results: tuple[Param, ...], value: Any) -> dict[str, Array]:
    outputs: dict[str, Array] = {}
    for param, result in zip(results, value if len(results) > 1 else [value], strict=False):
        if result is not None:
            outputs.update(_entries(param.name, list(result) if param.is_list else result))
    return outputs


class Execution:
    def __init__(self, adapter: Adapter, op: Signature, case: Message) -> None:
        self._adapter, self._op, self._case = adapter, op, case
        self._args: Message = {}
        self._entries: dict[str, Entry] = {}
        self._output_names: list[str] = []
        self._place(case["args"])

    def _place(self, args: Message) -> None:
        self._args |= args
        for param in self._op.params:
            for name, tensor in _entries(param.name, args.get(param.name)):
                if isinstance(tensor, dict):
                    self._entries[name] = Entry(param, self._operand(param, tensor), tensor)

    def _operand(self, param: Param, tensor: Message) -> Operand:
        if source := tensor.get("same_as"):
            return self._entries[source].operand
        if host := tensor.get("within"):
            return Guest(self._entries[host].operand, tensor)
        others = self._args.values() if "modified" in param.marks and not param.is_list else ()
        guests = [t for t in others if isinstance(t, dict) and t.get("within") == param.name]
        operand = Operand(self._adapter, tensor, guests)
        if "grad" in tensor or ("grad_modified" in param.marks and is_float(tensor)):
            if self._adapter.track is None:
                raise NotImplementedError("the subject's tensors hold no gradients")
            grad = (
                Operand(self._adapter, tensor | tensor["grad"]).array if "grad" in tensor else None
            )
            self._adapter.track(operand.array, grad)
        return operand

    def _argument(self, param: Param, slots: Mapping[Operand, Slot], step: int) -> Any:
        value = self._args[param.name]
        if param.type == "dtype":
            if (dtype := dtype_name(value)) not in self._adapter.DTYPES:
                raise NotImplementedError(f"the subject does not list {dtype}")
            return self._adapter.DTYPES[dtype]
        items = [
            slots[self._entries[name].operand] if isinstance(item, dict) else item
            for name, item in _entries(param.name, value)
        ]
        if not isinstance(value, list):
            return bool(value) if param.type == "flag" else items[0]
        joins = self._case.get("joins") or [0] * len(items)
        return [item for item, first in zip(items, joins, strict=True) if first <= step]

    def _operands(self, mark: str | None = None) -> list[Operand]:
        chosen = (e for e in self._entries.values() if mark is None or mark in e.param.marks)
        return list(dict.fromkeys(entry.operand for entry in chosen))

    def _wrapped(
        self, operands: list[Operand], inputs: tuple[Array, ...], step: int
    ) -> list[Array]:
        """The results, and then the modified arguments."""
        slots = {operand: Slot(index) for index, operand in enumerate(operands)}
        spelling, results = self._adapter.OPS[self._op.name], self._op.results
        by_name = {param.name: self._argument(param, slots, step) for param in self._op.params}
        arguments = [by_name[name] for name in parameters_of(spelling) or by_name]
        modified = {
            name: slots[entry.operand]
            for name, entry in self._entries.items()
            if "modified" in entry.param.marks
        }
        names: list[str] = []

        # A compiler traces this, so it holds as little bookkeeping as it can.
        def call(*arrays: Array) -> list[Array]:
            outputs = _named(results, spelling(*_filled(arguments, arrays)))
            outputs.update({name: arrays[slot.index] for name, slot in modified.items()})
            names[:] = list(outputs)
            return list(outputs.values())

        function = self._adapter.wrap(call) if self._adapter.wrap else call
        if copies := self._case.get("copies"):
            repeated = {slots[self._entries[name].operand].index for name in copies["arguments"]}
            function = with_copies(self._adapter, function, copies["count"], repeated)
        outputs = function(*inputs)
        self._output_names = names
        return outputs

    def _read(self, outputs: list[Array]) -> dict[str, Values]:
        arrays = dict(zip(self._output_names, outputs, strict=True))
        for name, entry in self._entries.items():
            if "grad_modified" in entry.param.marks and entry.operand.array.grad is not None:
                arrays[f"grad.{name}"] = entry.operand.array.grad
        numbers = {
            param.name: np.array(float(arrays.pop(param.name)), NUMBERS[param.type])
            for param in self._op.results
            if param.type in NUMBERS
        }
        return numbers | {name: self._adapter.to_numpy(t) for name, t in arrays.items()}

    def forward(self) -> dict[str, Values]:
        """In a trajectory, the states after each call are stacked along a new first dim."""
        states: dict[str, list[Values]] = defaultdict(list)
        calls: list[Message] = [{}, *self._case.get("then", ())]
        for step, args in enumerate(calls):
            self._place(args)
            operands = self._operands()
            outputs = self._read(self._wrapped(operands, tuple(o.array for o in operands), step))
            for name, values in outputs.items():
                if "then" in self._case and name.removeprefix("grad.") in self._entries:
                    states[name].append(values.copy())
        return outputs | {name: np.stack(values) for name, values in states.items()}

    def backward(self) -> dict[str, Values]:
        adapter = self._adapter
        if adapter.gradients is None:
            raise NotImplementedError("the subject has no gradients")
        wanted = {name: e.operand for name, e in self._entries.items() if e.wants_gradient}
        leaves = list(dict.fromkeys(wanted.values()))

        def function(*inputs: Array) -> list[Array]:
            arrays = {operand: operand.array for operand in self._operands()}
            arrays |= zip(leaves, inputs, strict=True)
            # Autograd does not let a leaf be changed in place.
            for operand in self._operands("modified"):
                if operand in leaves and adapter.copy:
                    arrays[operand] = adapter.copy(arrays[operand])
            return self._wrapped(list(arrays), tuple(arrays.values()), 0)

        upstream = [Operand(adapter, tensor).array for tensor in self._case["upstream"]]
        inputs, found = [operand.array for operand in leaves], {}
        if _has_tangent(self._case):
            outputs, gradients, second = self._twice(function, [*wanted], inputs, upstream)
            names = [*wanted, *(f"upstream[{index}]" for index in range(len(upstream)))]
            found = {f"second.{name}": array for name, array in zip(names, second, strict=True)}
        else:
            outputs, gradients = adapter.gradients(function, inputs, upstream)
        found |= {f"grad.{name}": gradients[leaves.index(o)] for name, o in wanted.items()}
        return self._read(outputs) | {
            name: adapter.to_numpy(array) for name, array in found.items() if array is not None
        }

    def _twice(
        self, function: Function, names: list[str], inputs: list[Array], upstream: list[Array]
    ) -> tuple[list[Array], Sequence[Array], Sequence[Array]]:
        """The outputs, the gradients, and the gradients of those for inputs and upstream."""
        gradients, gradient_graph = self._adapter.gradients, self._adapter.gradient_graph
        if gradients is None or gradient_graph is None:
            raise NotImplementedError("the subject has no second derivatives")
        count = len(inputs)

        def first(*arrays: Array) -> list[Array]:
            outputs, grads = gradient_graph(function, list(arrays[:count]), list(arrays[count:]))
            return [*grads, *outputs]

        tensors = [self._entries[name].tensor for name in names]
        tangents = [
            values_of(t["tangent"]) if "tangent" in t else np.zeros_like(values_of(t))
            for t in tensors
        ]
        seeds = [self._adapter.from_numpy(tangent.copy()) for tangent in tangents]
        results, second = gradients(first, inputs + upstream, seeds)
        return results[count:], results[:count], second

    def fill(self, operands: list[Operand], value: float) -> None:
        if self._adapter.fill is None:
            raise NotImplementedError("the subject's arrays cannot be written to")
        for operand in operands:
            self._adapter.fill(operand.array, value)

    def forward_and_overwrite(self) -> dict[str, Values]:
        """A planted fault: the call changes its first input."""
        outputs = {name: values.copy() for name, values in self.forward().items()}
        modified = self._operands("modified")
        self.fill([operand for operand in self._operands() if operand not in modified][:1], 1)
        return outputs

    def aliasing(self, marker: float) -> dict[str, Values]:
        """The results before and after every input is overwritten."""
        operands = self._operands()
        outputs = self._wrapped(operands, tuple(operand.array for operand in operands), 0)
        before = {
            name: values.copy()
            for name, values in self._read(outputs).items()
            if name.removeprefix("grad.") not in self._entries
        }
        self.fill(operands, marker)
        after = self._read(outputs)
        return before | {f"overwritten.{name}": after[name] for name in before}

    def damage(self) -> list[str]:
        modified = self._operands("modified")
        return [
            f"{name} {damage}"
            for name, entry in self._entries.items()
            if (damage := entry.operand.damage(modified=entry.operand in modified))
        ]


def _in_numpy(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_numpy(item) for item in value]
    return values_of(value) if isinstance(value, dict) else value


def _arguments_in_numpy(case: Message) -> Message:
    """With "upstream" if gradients are wanted, and "grad.NAME" for those that a list holds."""
    args = case["args"] | ({"upstream": case["upstream"]} if "upstream" in case else {})
    grads = {
        f"grad.{name}": [t | t["grad"] for t in value if isinstance(t, dict) and "grad" in t]
        for name, value in args.items()
        if isinstance(value, list)
    }
    held = {name: tensors for name, tensors in grads.items() if tensors}
    return {name: _in_numpy(value) for name, value in (args | held).items()}


def _prepare(adapter: Adapter, case: Message) -> None:
    args = _arguments_in_numpy(case)
    for convention in adapter.CONVENTIONS:
        if convention.leaves_out and convention.leaves_out(case["op"], args):
            raise NotImplementedError(f"by convention, {convention.says}")
    if adapter.set_threads:
        adapter.set_threads(case.get("threads", 1))
    if "seed" in case:
        if adapter.seed is None:
            raise NotImplementedError("the subject takes no seed")
        adapter.seed(case["seed"])


def _messages(outputs: Mapping[str, Values]) -> list[Message]:
    return [message_of(name, values) for name, values in outputs.items()]


def problem_of(error: Exception) -> Message:
    if isinstance(error, NotImplementedError):
        return {"unsupported": True, "message": f"unsupported: {error}"}
    return {"message": f"{type(error).__name__}: {error}"}


def execute(adapter: Adapter, op: Signature, request: Message) -> Message:
    """The reply to `run` or one of `REQUESTS`. Whatever the framework raises is its refusal."""
    case = request["case"]
    try:
        _prepare(adapter, case)
        execution = Execution(adapter, op, case)
        if request["do"] == "overwrite":
            return {"outputs": _messages(execution.aliasing(request["marker"]))}
        if request["do"] == "run_with_input_overwritten":
            outputs = execution.forward_and_overwrite()
        else:
            outputs = execution.backward() if "upstream" in case else execution.forward()
        return {"outputs": _messages(outputs), "damage": execution.damage()}
    except Exception as error:
        problem = problem_of(error)
    if "upstream" not in case:
        return {"problem": problem}
    if _has_tangent(case):
        for tensor in _tensors(case):
            tensor.pop("tangent", None)
        return {"problem": problem | {"in_second": True}} | execute(adapter, op, request)
    forward = {key: value for key, value in case.items() if key != "upstream"}
    reply = execute(adapter, op, request | {"case": forward})
    return {"problem": problem | {"in_backward": True}} | reply
