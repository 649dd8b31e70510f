"""Runs a call in PyTorch, through the expressions in cases/pytorch."""

import csv
from pathlib import Path

import pytest

from assay_reference.case import named_values
from assay_reference.dtypes import DTYPES, dtype_from_code
from support.calls import TABLE, map_data

torch = pytest.importorskip("torch")
F = torch.nn.functional

FOLDER = Path(__file__).parents[3] / "cases" / "pytorch"
TORCH_DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
}
torch.set_num_threads(1)


def _read_expressions():
    expressions = {}
    for path in FOLDER.glob("*.tsv"):
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            expressions |= {row["name"]: row["expression"] for row in rows}
    return expressions


EXPRESSIONS = _read_expressions()


def to_torch(data):
    dtype = DTYPES[data.dtype]
    stored = dtype.from_bytes(dtype.to_bytes(data.values)).reshape(data.values.shape)
    result = torch.from_numpy(stored.copy()).to(TORCH_DTYPES[data.dtype])
    if data.grad is not None:
        result.grad = to_torch(data.grad)
    return result


def to_numpy(tensor):
    return (tensor.double() if tensor.is_floating_point() else tensor).detach().numpy()


def _results(function, value):
    declared = [*function.results, *(param for param in function.params if param.out)]
    values = value if len(declared) > 1 else [value] * len(declared)
    results = {}
    for param, item in zip(declared, values, strict=True):
        if param.type == "flag":
            results[param.name] = torch.tensor(int(item), dtype=torch.int32)
        elif param.type == "f64":
            results[param.name] = torch.tensor(float(item), dtype=torch.float64)
        else:
            results[param.name] = item if param.extent is None else list(item)
    return results


def _each(function, value):
    if isinstance(value, list):
        return [_each(function, item) for item in value]
    return None if value is None else function(value)


def _floating(arguments):
    present = ((name, t) for name, t in named_values(arguments) if t is not None)
    return {name: t for name, t in present if t.is_floating_point()}


def run(sample, track=False):
    """The outputs by the protocol's names, and the inputs whose gradients are tracked."""
    function = TABLE[sample.op]
    args = map_data(to_torch, sample.args)
    inputs = _floating({name: args[name] for name in function.gradients} if track else {})
    for tensor in inputs.values():
        tensor.requires_grad_()
    for param in function.params:
        if param.type == "dtype":
            args[param.name] = TORCH_DTYPES[dtype_from_code(args[param.name]).name]
        elif param.modified:
            args[param.name] = _each(torch.clone, args[param.name])
        elif param.grad_modified and function.family == "autograd":
            _each(torch.Tensor.requires_grad_, args[param.name])

    value = eval(EXPRESSIONS[sample.op], {"torch": torch, "F": F, **args})

    outputs = _results(function, value)
    outputs |= {param.name: args[param.name] for param in function.params if param.modified}
    for param in function.params:
        if param.grad_modified:
            outputs[f"grad.{param.name}"] = _each(lambda t: t.grad, args[param.name])
    return {name: t for name, t in named_values(outputs) if t is not None}, inputs


def gradients(outputs, inputs, upstream):
    pairs = zip(outputs.values(), upstream, strict=False)
    seeds = [(y, to_torch(g)) for y, g in pairs if y.requires_grad]
    ys, gs = zip(*seeds, strict=True)
    found = torch.autograd.grad(ys, list(inputs.values()), gs, materialize_grads=True)
    return {f"grad.{name}": gradient for name, gradient in zip(inputs, found, strict=True)}
