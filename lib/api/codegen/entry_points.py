"""Writes ops/entry_points.cpp: each C function checks what its signature implies, then calls
its body inside the error guard. lib/ops/abi holds the helpers that the generated code calls."""

from assay_reference.catalogue.entry import DTYPE_GROUPS
from codegen.c_header import HANDLE_TYPES, c_out_params, c_prototype, c_return_type
from codegen.table import Function, Param

LIST_READERS = {"tensor": "read_tensors", "bytes": "read_bytes", "char": "read_buffer"}

TEMPLATE = """\
#pragma GCC visibility push(default)
#include <assay/assay.h>
#pragma GCC visibility pop

#include "ops/abi/arguments.hpp"
#include "ops/abi/guard.hpp"
#include "ops/abi/results.hpp"
#include "ops/declarations.hpp"

using namespace assay::ops;

{definitions}
"""


def conversion(param: Param) -> str:
    """The expression that checks a C argument and gives the body's view of it."""
    name = param.name
    if param.extent == "*":
        return name
    if param.extent is not None:
        length = f"{name}_len" if param.carries_length else param.extent
        reader = LIST_READERS.get(param.type, "read_list")
        return f'{reader}({name}, {length}, "{name}", "{length}")'
    if param.type == "tensor":
        return f"BorrowedTensor({name})" if param.optional else f'read_tensor({name}, "{name}")'
    if (param.type in HANDLE_TYPES or param.type == "text" or param.out) and not param.optional:
        return f'non_null({name}, "{name}")'
    if param.type == "device":
        return f"device_from_codes({name}_type, {name}_index)"
    if param.type == "dtype":
        return f"dtype_from_code({name})"
    if param.type == "flag":
        return f'read_flag({name}, "{name}")'
    return name


def dtype_checks(function: Function) -> list[str]:
    # No handle or code has a dtype outside "any".
    if function.dtypes in ((), DTYPE_GROUPS["any"]):
        return []
    allowed = " | ".join(f"k{dtype.capitalize()}" for dtype in function.dtypes)
    return [f'check_dtype({function.dtype_param}_arg, {allowed}, "{function.dtype_param}");']


def out_pointers(function: Function) -> list[str]:
    if function.direct:
        return []
    return [name for result in function.results for _, name in c_out_params(result)]


def call(function: Function) -> str:
    """The statement that runs the body and delivers its results."""
    arguments = ", ".join(f"{param.name}_arg" for param in function.inputs)
    body = f"assay::ops::{function.name}({arguments})"
    if array := function.out_tensors:
        return f"deliver_each({body}, {array.name});"
    if not function.results:
        return f"{body};"
    return f"deliver({body}, {', '.join(out_pointers(function)) or '&result'});"


def guarded_statements(function: Function) -> list[str]:
    statements = [
        f"const auto {param.name}_arg = {conversion(param)};" for param in function.inputs
    ]
    statements += [f'non_null({name}, "{name}");' for name in out_pointers(function)]
    if array := function.out_tensors:
        statements.append(
            f'read_list({array.name}, {array.extent}, "{array.name}", "{array.extent}");'
        )
    return [*statements, *dtype_checks(function), call(function)]


def definition(function: Function) -> str:
    statements = "".join(f"    {statement}\n" for statement in guarded_statements(function))
    guard = f'guarded("{function.name}", [&] {{\n{statements}  }})'
    if function.name == "last_error":
        # Reading the last error must not clear it.
        lines = ["return assay::ops::last_error();"]
    elif not function.direct:
        lines = [f"return {guard};"]
    elif not function.results:
        lines = [f"record_outcome({guard});"]
    else:
        c_type = c_return_type(function)
        lines = [
            f"auto result = failure_value<{c_type}>();",
            f"record_outcome({guard});",
            "return result;",
        ]
    return f"{c_prototype(function)} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def render(functions: list[Function]) -> str:
    return TEMPLATE.format(definitions="\n".join(map(definition, functions)))
