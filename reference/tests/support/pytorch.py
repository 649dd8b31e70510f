"""Runs a call in PyTorch, through the torch adapter."""

import pytest

from assay_reference.case import named_values
from support.calls import TABLE, map_data

torch = pytest.importorskip("torch")

from assay.subjects.adapter import parameters_of  # noqa: E402
from assay.subjects.adapters import torch as adapter  # noqa: E402
from assay.subjects.arrays import dtype_name  # noqa: E402
from assay_peer.tensors import read_tensor  # noqa: E402

TORCH_DTYPES = adapter.DTYPES
torch.set_num_threads(1)


def to_torch(data):
    return read_tensor(data.message())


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
            args[param.name] = TORCH_DTYPES[dtype_name(args[param.name])]
        elif param.type in ("flag", "bool") and param.name in args:
            args[param.name] = bool(args[param.name])
        elif param.modified:
            args[param.name] = _each(torch.clone, args[param.name])
        elif param.grad_modified and function.family == "autograd":
            _each(torch.Tensor.requires_grad_, args[param.name])

    spelling = adapter.OPS[sample.op]
    in_order = [param.name for param in function.params if param.name in args]
    value = spelling(*(args[name] for name in parameters_of(spelling) or in_order))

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


def second_derivatives(outputs, inputs, upstream, tangents):
    seeds = [to_torch(g).requires_grad_() for g in upstream]
    leaves = inputs | {f"upstream[{index}]": seed for index, seed in enumerate(seeds)}
    ys = list(outputs.values())[: len(seeds)]
    first = torch.autograd.grad(
        ys, list(inputs.values()), seeds, create_graph=True, materialize_grads=True
    )
    total = sum(
        (gradient * to_torch(tangents[name])).sum()
        for name, gradient in zip(inputs, first, strict=True)
    )
    total = total + sum(0 * seed.sum() for seed in seeds)
    found = torch.autograd.grad(total, list(leaves.values()), materialize_grads=True)
    return {
        f"second.{name}": t + torch.zeros_like(t) for name, t in zip(leaves, found, strict=True)
    }
