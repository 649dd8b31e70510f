"""Writes catalogue.json, which the driver and its workers read at start-up."""

import json
import math
from dataclasses import asdict

from assay_reference.catalogue.entry import Entry
from codegen.c_header import HANDLE_TYPES
from codegen.table import Function, Param

FORMAT = 1
OTHER_HANDLES = HANDLE_TYPES.keys() - {"tensor", "rnn_params"}
TYPE_NAMES = {"bool": "flag", "char": "bytes", "text": "cstr"} | dict.fromkeys(
    OTHER_HANDLES, "other_handle"
)

Data = dict[str, object]


def extent_of(param: Param) -> Data:
    if param.extent is None:
        return {"extent": "single"}
    if param.carries_length:
        return {"extent": "with_length"}
    if param.extent == "*":
        return {"extent": "implied"}
    if param.extent.isdigit():
        return {"extent": "fixed", "fixed_length": int(param.extent)}
    return {"extent": "counted", "length_param": param.extent}


def param_data(param: Param, function: Function) -> Data:
    is_count = any(other.extent == param.name for other in function.params)
    marks = {
        "optional": param.optional,
        "modified": param.modified,
        "grad_modified": param.grad_modified,
        "out": param.out,
        "in_case": not (is_count or param.out or param.type == "device"),
        "differentiable": param.name in function.gradients,
    }
    return extent_of(param) | {
        "name": param.name,
        "type": TYPE_NAMES.get(param.type, param.type),
        "marks": [mark for mark, is_set in marks.items() if is_set],
    }


def entry_data(entry: Entry) -> Data:
    return {
        "transfers": entry.transfers.split(),
        "traits": entry.all_traits().given,
        "generator": entry.generator,
        "along": entry.along,
        "nonempty": entry.nonempty,
        "shapes": {name: list(map(asdict, axes)) for name, axes in entry.axes().items()},
        "values": {name: asdict(values) for name, values in entry.values.items()},
    }


def function_data(function: Function) -> Data:
    return (entry_data(function.entry) if function.entry else {}) | {
        "name": function.name,
        "family": function.family,
        "kind": function.kind,
        "params": [param_data(param, function) for param in function.params],
        "results": [param_data(result, function) for result in function.results],
        "dtypes": function.dtypes,
        "dtype_param": function.dtype_param or "",
        "meaning": function.meaning,
    }


def with_infinities_as_text(data: object) -> object:
    """As case files spell them, since JSON has none."""
    if isinstance(data, dict):
        return {key: with_infinities_as_text(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(with_infinities_as_text, data))
    return str(data) if isinstance(data, float) and math.isinf(data) else data


def render(functions: list[Function]) -> str:
    document = {"format": FORMAT, "functions": list(map(function_data, functions))}
    return json.dumps(with_infinities_as_text(document), separators=(",", ":"))
