"""Writes assay/assay.h, the C ABI."""

from itertools import groupby

from codegen.table import Function, Param

HANDLE_TYPES = {
    "tensor": "AssayTensor",
    "rnn_params": "AssayRnnParams",
    "accumulator": "AssayAccumulator",
    "no_grad_guard": "AssayNoGradGuard",
    "autocast_guard": "AssayAutocastGuard",
    "graph": "AssayGraph",
    "event": "AssayEvent",
    "stream": "AssayStream",
    "comms": "AssayComms",
    "rank_comm": "AssayRankComm",
    "communicator": "AssayCommunicator",
}
C_TYPES = HANDLE_TYPES | {
    "i32": "int",
    "i64": "int64_t",
    "u64": "uint64_t",
    "f32": "float",
    "f64": "double",
    "flag": "int",
    "bool": "bool",
    "dtype": "int",
    "bytes": "void",
    "char": "char",
    "cstr": "char*",
    "text": "const char*",
}

TEMPLATE = """\
/* Assay's op library.
 *
 * A function that returns char* gives NULL on success, or a message to release with
 * assay_free_string; its results go through the trailing pointers. Any other function gives -1,
 * NULL or nothing on failure and sets assay_last_error. Arguments are borrowed, and the caller
 * owns results. Meanings are PyTorch's unless a comment says otherwise. */
#ifndef ASSAY_ASSAY_H
#define ASSAY_ASSAY_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

enum {{
  ASSAY_I32 = 3, ASSAY_I64 = 4, ASSAY_F16 = 5, ASSAY_F32 = 6, ASSAY_F64 = 7, ASSAY_BF16 = 15,
  ASSAY_U8 = 0, ASSAY_I8 = 1, ASSAY_BOOL = 11, ASSAY_F8E5M2 = 23, ASSAY_F8E4M3 = 24
}};
enum {{ ASSAY_CPU = 0, ASSAY_CUDA = 1, ASSAY_PLUGIN = 2 }};

{handles}

{functions}
#ifdef __cplusplus
}}
#endif

#endif
"""


def c_params(param: Param) -> list[tuple[str, str]]:
    """The C types and names that stand for one parameter."""
    if param.type == "device":
        return [("int", f"{param.name}_type"), ("int", f"{param.name}_index")]
    element = C_TYPES[param.type]
    if param.extent is None:
        return [(f"{element}*" if param.out else element, param.name)]
    pointer = (f"{element}*" if param.out else f"const {element}*", param.name)
    if not param.carries_length:
        return [pointer]
    return [pointer, ("int64_t" if param.extent == ":i64" else "int", f"{param.name}_len")]


def c_out_params(result: Param) -> list[tuple[str, str]]:
    """The trailing out-pointers that stand for one result."""
    element = C_TYPES[result.type]
    if result.extent is None:
        return [(f"{element}*", result.name)]
    return [(f"{element}**", "items"), ("int*", "count")]


def c_return_type(function: Function) -> str:
    if not function.direct:
        return "char*"
    if not function.results:
        return "void"
    result = function.results[0]
    return "const char*" if result.type == "cstr" else C_TYPES[result.type]


def c_prototype(function: Function) -> str:
    params = [pair for param in function.params for pair in c_params(param)]
    if not function.direct:
        params += [pair for result in function.results for pair in c_out_params(result)]
    listed = ", ".join(f"{c_type} {name}" for c_type, name in params) or "void"
    return f"{c_return_type(function)} assay_{function.name}({listed})"


def c_declaration(function: Function) -> str:
    comment = function.meaning.replace("*/", "* /").replace("/*", "/ *")
    return f"/* {comment} */\n{c_prototype(function)};\n"


def handle_typedef(name: str) -> str:
    return f"typedef struct {name}Opaque* {name};"


def render(functions: list[Function]) -> str:
    sections = [
        f"/* ---- {family} ---- */\n\n" + "".join(map(c_declaration, members))
        for family, members in groupby(functions, lambda function: function.family)
    ]
    handles = map(handle_typedef, HANDLE_TYPES.values())
    return TEMPLATE.format(handles="\n".join(handles), functions="\n".join(sections))
