"""Workloads of one call: an op's case, or the cheapest calls that there are."""

import ast
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from assay.snippets.source import Source
from assay.subjects.adapters.torch import DTYPES, OPS
from assay.subjects.arrays import dtype_name
from assay.subjects.catalogue import Signature
from assay_peer.tensors import read_tensor
from assay_peer.workload import Context, Message, Unsupported

GRADIENT_PREFIX = "grad."
# The arguments are locals, and no result outlives its iteration.
FUNCTIONS = """
def once({arguments}):
    return {call}

def repeat(_count, {arguments}):
    for _ in range(_count):
        {clear_gradients}
        {call}
"""


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [item for entry in value for item in _flattened(entry)]
    return [] if value is None else [value]


def _mean_magnitude(value: Any) -> float:
    values = torch.as_tensor(_flattened(value)[0], dtype=torch.float64)
    return values.detach().abs().mean().item() if values.numel() > 0 else 0.0


class Call:
    """Python source, compiled once into a loop. The digest is that of its first result."""

    def __init__(
        self, call: str, arguments: Message, clear_gradients: str = "", definitions: str = ""
    ) -> None:
        source = FUNCTIONS.format(
            arguments=", ".join(arguments), call=call, clear_gradients=clear_gradients
        )
        scope: Message = {}
        exec(definitions + source, scope)
        self.once: Callable[[], Any] = partial(scope["once"], **arguments)
        self._repeat = partial(scope["repeat"], **arguments)

    def repeat(self, side: str, count: int) -> None:
        self._repeat(count)

    def digest(self, side: str) -> float:
        return _mean_magnitude(self.once())


def overhead(description: Message, context: Context) -> Call:
    calls = {"add": ("t + t", [1]), "view": ("t.transpose(0, 1)", [2, 3])}
    call, shape = calls[description["call"]]
    return Call(call, {"t": torch.full(shape, 1.5, device=context.device)})


def _read_value(value: Any, device: torch.device) -> Any:
    if isinstance(value, list):
        return [_read_value(item, device) for item in value]
    return read_tensor(value, device) if isinstance(value, dict) else value


def _backward(upstream: list[Tensor], result: Any) -> Any:
    if isinstance(result, Tensor):
        torch.autograd.backward(result, upstream[0])
        return result
    pairs = zip(_flattened(result), upstream, strict=False)
    seeds = [(output, gradient) for output, gradient in pairs if output.requires_grad]
    torch.autograd.backward([output for output, _ in seeds], [gradient for _, gradient in seeds])
    return result


@cache
def _source() -> Source:
    return Source("torch")


def call_of(op: Signature, arguments: Message) -> ast.expr:
    """A user writes `reduction="mean"`, and does not look it up in every call."""
    texts = {param.name: f"_{param.name}" for param in op.params}
    for param in op.params:
        value = arguments[param.name]
        if value is None or isinstance(value, int | float):
            texts[param.name] = repr(bool(value) if param.type == "flag" else value)
    return _source().call(op.name, texts)


def create_on_device(call: ast.expr) -> None:
    """Passes `_device` wherever a dtype is passed by name. A default device would slow calls."""
    for node in ast.walk(call):
        if isinstance(node, ast.Call) and any(keyword.arg == "dtype" for keyword in node.keywords):
            node.keywords.append(ast.keyword("device", ast.Name("_device", ast.Load())))


def _clone_destination(call: ast.expr) -> str | None:
    """Makes `t.add_(other)` work on a clone of `t`, as it must for a leaf. Returns that name."""
    match call:
        case ast.Call(ast.Attribute(ast.Name(name), method) as function) if method.endswith(
            "_"
        ) and name.startswith("_"):
            function.value = ast.parse(f"{name}.clone()", mode="eval").body
            return name[1:]
    return None


class OpCall(Call):
    """A case: forward, and with an upstream gradient backward too."""

    def __init__(self, description: Message, context: Context) -> None:
        case, device = description["case"], context.device
        # An expression that reads a host buffer does not leave the host.
        if case["op"] not in OPS or (description.get("takes_bytes") and device.type != "cpu"):
            raise Unsupported(f"{case['op']} has no PyTorch expression for {device}")
        torch.set_num_threads(case.get("threads", 1))
        self._digest_of: str = description.get("digest_of", "result")
        self._arguments = {name: _read_value(value, device) for name, value in case["args"].items()}
        if "dtype" in self._arguments:
            self._arguments["dtype"] = DTYPES[dtype_name(self._arguments["dtype"])]
        if self._digest_of.startswith(GRADIENT_PREFIX):
            self._track([self._digest_of.removeprefix(GRADIENT_PREFIX)])

        call = call_of(context.catalogue[case["op"]], self._arguments)
        if device.type != "cpu":
            create_on_device(call)
        # With an underscore, so that they hide nothing of the adapter's.
        names = {f"_{name}": x for name, x in (self._arguments | {"device": device}).items()}
        definitions = _source().definitions(ast.unparse(call))
        if "upstream" not in case:
            super().__init__(ast.unparse(call), names, definitions=definitions)
            return
        if _clone_destination(call) == self._digest_of:
            self._digest_of = "result"
        names["_leaves"] = self._track(description["differentiable"])
        names["_backward"] = partial(_backward, _flattened(_read_value(case["upstream"], device)))
        clear_gradients = "for _leaf in _leaves: _leaf.grad = None"
        super().__init__(f"_backward({ast.unparse(call)})", names, clear_gradients, definitions)

    def _track(self, names: list[str]) -> list[Tensor]:
        tensors = _flattened([self._arguments[name] for name in names])
        return [tensor.requires_grad_() for tensor in tensors if tensor.is_floating_point()]

    def digest(self, side: str) -> float:
        result = self.once()
        if self._digest_of == "result":
            return _mean_magnitude(result)
        tensors = _flattened(self._arguments[self._digest_of.removeprefix(GRADIENT_PREFIX)])
        if self._digest_of.startswith(GRADIENT_PREFIX):
            return _mean_magnitude([tensor.grad for tensor in tensors])
        return _mean_magnitude(tensors)
