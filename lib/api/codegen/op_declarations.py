"""Writes ops/declarations.hpp: the C++ function that lib/ops defines for each of the C ABI."""

from codegen.c_header import HANDLE_TYPES, handle_typedef
from codegen.table import Function, Param

VALUE_TYPES = HANDLE_TYPES | {
    "tensor": "Tensor",
    "i32": "int64_t",
    "i64": "int64_t",
    "u64": "uint64_t",
    "f32": "float",
    "f64": "double",
    "flag": "bool",
    "bool": "bool",
    "dtype": "ScalarType",
    "device": "Device",
    "cstr": "const char*",
    "text": "const char*",
}
LIST_TYPES = {
    "tensor": "TensorList",
    "i32": "at::ArrayRef<int>",
    "i64": "IntArrayRef",
    "f64": "at::ArrayRef<double>",
    "char": "std::span<char>",
}
BARE_POINTER_TYPES = {
    "bytes": "const void*",
    "i64": "const int64_t*",
    "tensor": "const AssayTensor*",
    "stream": "const AssayStream*",
}

TEMPLATE = """\
#pragma once

#include <cstddef>
#include <span>
#include <tuple>
#include <vector>

#include "ops/types.hpp"

{handles}

namespace assay::ops {{

{declarations}

}}  // namespace assay::ops
"""


def param_type(param: Param) -> str:
    if param.extent is None and param.out:
        return f"{VALUE_TYPES[param.type]}*"
    if param.extent is None:
        special = {"tensor": "const Tensor&", "cstr": "char*"}
        return special.get(param.type, VALUE_TYPES[param.type])
    if param.extent == "*":
        return BARE_POINTER_TYPES[param.type]
    if param.type == "bytes":
        return "std::span<std::byte>" if param.out else "std::span<const std::byte>"
    return LIST_TYPES[param.type]


def return_type(function: Function) -> str:
    if function.out_tensors or any(result.extent is not None for result in function.results):
        return "std::vector<Tensor>"
    types = [VALUE_TYPES[result.type] for result in function.results]
    if len(types) > 1:
        return f"std::tuple<{', '.join(types)}>"
    return types[0] if types else "void"


def declaration(function: Function) -> str:
    params = ", ".join(f"{param_type(param)} {param.name}" for param in function.inputs)
    return f"{return_type(function)} {function.name}({params});"


def render(functions: list[Function]) -> str:
    declarations = "\n".join(map(declaration, functions))
    handles = [handle_typedef(name) for name in HANDLE_TYPES.values() if name in declarations]
    return TEMPLATE.format(handles="\n".join(handles), declarations=declarations)
