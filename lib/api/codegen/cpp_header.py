"""Writes the generated files of the C++ header. The output's name says which one."""

from codegen.c_header import C_TYPES
from codegen.cpp_signature import (
    CPP_TYPES,
    ENUMS,
    HANDLE_CLASSES,
    CppParam,
    cpp_params,
    is_bare_memory,
    names,
    result_type,
    sized_list,
    value_kind,
)
from codegen.table import Function, Param

# Constructors, destructors and exceptions stand for these, or functions with plainer arguments.
WRAPPED_BY_HAND = (
    "autocast_guard_delete",
    "autocast_guard_new",
    "communicator_free",
    "cuda_device_name",
    "free_string",
    "free_tensor",
    "gpu_event_delete",
    "gpu_graph_delete",
    "gpu_graph_pool",
    "gpu_graph_pool_handle",
    "gpu_stream_delete",
    "grad_accumulator_delete",
    "last_error",
    "nccl_all_reduce",
    "nccl_broadcast",
    "nccl_destroy",
    "nccl_destroy_rank",
    "no_grad_guard_delete",
    "no_grad_guard_new",
    "rnn_params_free",
)
# PyTorch's method of this name has another argument order, so ours would mislead.
NOT_METHODS = ("where",)

FUNCTIONS_TEMPLATE = """\
#pragma once

#include <assay/gpu_handles.hpp>
#include <assay/rank_handles.hpp>
#include <assay/tensor.hpp>

namespace assay::inline ASSAY_API_MODE {{

{functions}
{methods}
}}  // namespace assay::inline ASSAY_API_MODE
"""

LINKED_API_TEMPLATE = """\
#pragma once

#include <assay/api.hpp>

namespace assay {{

/// The functions of the library that is linked into the program.
constexpr Api linked_api() {{
  return {{
{addresses}
  }};
}}

/// Calls `visit.operator()<&Api::name>("name")` for every function, so that a visitor can give
/// each one a wrapper of its own.
template <class Visitor>
void for_each_member(Visitor&& visit) {{
{visits}
}}

}}  // namespace assay
"""


def c_length(function: Function, items: Param, length_type: str) -> str:
    if length_type == "i64":
        return f"static_cast<std::int64_t>({items.name}.size())"
    return f'detail::int_length("{function.name}", "{items.name}", {items.name}.size())'


def c_arguments(function: Function, param: Param) -> list[str]:
    """The expressions that pass one C++ parameter to the C function."""
    name = param.name
    if items := sized_list(function, param):
        return [c_length(function, items, param.type)]
    if param.extent is not None and not is_bare_memory(param):
        borrows_handles = param.type == "tensor" and not param.out
        data = f"detail::handles({name}).data()" if borrows_handles else f"{name}.data()"
        if param.carries_length:
            return [data, c_length(function, param, param.extent.removeprefix(":"))]
        return [data]
    if param.type == "device":
        return [f"static_cast<int>({name}.type)", f"{name}.index"]
    if param.type == "flag" or value_kind(function, param) in ENUMS:
        return [f"static_cast<int>({name})"]
    return [f"{name}.handle()" if param.type in HANDLE_CLASSES else name]


def length_statements(function: Function) -> list[str]:
    """Checks the lists whose length the C function takes on trust, and sizes its buffers."""
    lists = [p for p in function.params if p.extent is not None and not is_bare_memory(p)]
    statements = []
    for param in lists:
        if param.extent == "*":
            leader = lists[lists.index(param) - 1]
        else:
            leader = next(other for other in lists if other.extent == param.extent)
        is_fixed = str(param.extent).isdigit()
        length = param.extent if is_fixed else f"{leader.name}.size()"
        if param == function.out_tensors:
            statements.append(f"std::vector<AssayTensor> {param.name}({length});")
        elif is_fixed or (param != leader and not param.carries_length):
            where = f'"{function.name}", "{param.name}"'
            statements.append(f"detail::expect_length({where}, {param.name}.size(), {length});")
    return statements


def from_c(function: Function, result: Param, value: str) -> str:
    """The expression that turns a C result into its C++ type."""
    kind = value_kind(function, result)
    if result.extent is not None:
        return f"detail::adopt({value}, out_count)"
    if kind in HANDLE_CLASSES:
        return f"{CPP_TYPES[kind]}({value})"
    if kind in ENUMS:
        return f"static_cast<{CPP_TYPES[kind]}>({value})"
    return f"{value} != 0" if kind == "flag" else value


def body(function: Function) -> list[str]:
    statements = length_statements(function)
    arguments = [f'"{function.name}"']
    arguments += [text for param in function.params for text in c_arguments(function, param)]
    if function.direct:
        call = f"detail::call_direct<&Api::{function.name}>({', '.join(arguments)})"
        if function.results:
            call = f"return {from_c(function, function.results[0], call)}"
        return [*statements, f"{call};"]

    values = [f"detail::adopt({function.out_tensors.name})"] if function.out_tensors else []
    for result in function.results:
        slot = f"out_{result.name}"
        arguments.append(f"&{slot}")
        values.append(from_c(function, result, slot))
        if result.extent is None:
            statements.append(f"{C_TYPES[result.type]} {slot}{{}};")
        else:
            statements += [f"{C_TYPES[result.type]}* {slot}{{}};", "int out_count{};"]
            arguments.append("&out_count")
    statements.append(f"detail::call<&Api::{function.name}>({', '.join(arguments)});")
    if values:
        listed = ", ".join(values)
        statements.append(f"return {{{listed}}};" if len(values) > 1 else f"return {listed};")
    return statements


def declare(params: list[CppParam], *, defaults: bool) -> str:
    return ", ".join(
        f"{param.type} {param.name}" + (f" = {param.default}" if defaults and param.default else "")
        for param in params
    )


def define(head: str, statements: list[str]) -> str:
    return f"inline {head} {{\n" + "".join(f"  {line}\n" for line in statements) + "}\n"


def result_struct(function: Function) -> str:
    if len(function.results) < 2:
        return ""
    fields = "".join(f"  {CPP_TYPES[item.type]} {item.name};\n" for item in function.results)
    return f"struct {result_type(function)} {{\n{fields}}};\n"


def free_functions(function: Function) -> str:
    params = cpp_params(function)
    forward = f"return {function.name}({', '.join(param.name for param in params)});"
    text = result_struct(function)
    for name in names(function):
        head = f"{result_type(function)} {name}({declare(params, defaults=True)})"
        text += f"/// {function.meaning}\n"
        text += define(head, body(function) if name == function.name else [forward])
    return text


def is_method(function: Function) -> bool:
    if not function.params or function.name in NOT_METHODS:
        return False
    first = function.params[0]
    return first.type == "tensor" and first.extent is None and not first.optional


def is_chained(function: Function) -> bool:
    """Whether the method returns its own tensor, as the C function works in place."""
    return function.params[0].modified and not function.results


def method_result_type(function: Function) -> str:
    return "Tensor" if is_chained(function) else result_type(function)


def method_declarations(function: Function) -> str:
    params = declare(cpp_params(function)[1:], defaults=True)
    return "".join(
        f"/// {function.meaning}\n{method_result_type(function)} {name}({params}) const;\n"
        for name in names(function)
    )


def method_definitions(function: Function) -> str:
    params = cpp_params(function)[1:]
    call = f"assay::{function.name}({', '.join(['*this', *(param.name for param in params)])});"
    statements = [call, "return *this;"] if is_chained(function) else [f"return {call}"]
    declared = declare(params, defaults=False)
    return "".join(
        define(f"{method_result_type(function)} Tensor::{name}({declared}) const", statements)
        for name in names(function)
    )


def wrapped(functions: list[Function]) -> list[Function]:
    return [function for function in functions if function.name not in WRAPPED_BY_HAND]


def render_functions(functions: list[Function]) -> str:
    return FUNCTIONS_TEMPLATE.format(
        functions="\n".join(map(free_functions, wrapped(functions))),
        methods="\n".join(map(method_definitions, filter(is_method, wrapped(functions)))),
    )


def render_methods(functions: list[Function]) -> str:
    return "".join(map(method_declarations, filter(is_method, wrapped(functions))))


def render_result_names(functions: list[Function]) -> str:
    tuples = [function for function in functions if len(function.results) > 1]
    return "".join(f"struct {result_type(function)};\n" for function in tuples)


def render_linked_api(functions: list[Function]) -> str:
    table = [function.name for function in functions]
    return LINKED_API_TEMPLATE.format(
        addresses="\n".join(f"      .{name} = &assay_{name}," for name in table),
        visits="\n".join(f'  visit.template operator()<&Api::{name}>("{name}");' for name in table),
    )


RENDERERS = {
    "functions.hpp": render_functions,
    "linked_api.hpp": render_linked_api,
    "detail/result_names.inc": render_result_names,
    "detail/tensor_methods.inc": render_methods,
}
