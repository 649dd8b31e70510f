"""Writes the table as data for the harness: the definition of `signatures()`."""

import json

from codegen.c_header import HANDLE_TYPES
from codegen.table import Function, Param, write_output

OTHER_HANDLES = HANDLE_TYPES.keys() - {"tensor", "rnn_params"}
TYPE_NAMES = {"bool": "flag", "char": "bytes", "text": "cstr"} | dict.fromkeys(
    OTHER_HANDLES, "other_handle"
)

TEMPLATE = """\
#include "harness/catalogue/signature.hpp"

namespace assay::harness {{
namespace {{

{arrays}
constexpr Signature kSignatures[] = {{
{rows}
}};

}}  // namespace

std::span<const Signature> signatures() {{ return kSignatures; }}

}}  // namespace assay::harness
"""


def extent_fields(param: Param) -> tuple[str, str, int]:
    """The `extent`, `length_param` and `fixed_length` of the C++ Param."""
    if param.extent is None:
        return "single", "", 0
    if param.carries_length:
        return "with_length", "", 0
    if param.extent == "*":
        return "implied", "", 0
    if param.extent.isdigit():
        return "fixed", "", int(param.extent)
    return "counted", param.extent, 0


def param_row(param: Param, function: Function) -> str:
    extent, length_param, fixed_length = extent_fields(param)
    is_count = any(other.extent == param.name for other in function.params)
    in_case = not (is_count or param.out or param.type == "device")
    flags = (param.optional, param.modified, param.grad_modified, param.out, in_case)
    literals = (length_param, fixed_length, *flags, param.name in function.gradients)
    fields = (
        json.dumps(param.name),
        f"Type::{TYPE_NAMES.get(param.type, param.type)}",
        f"Extent::{extent}",
        *map(json.dumps, literals),
    )
    return "{" + ", ".join(fields) + "}"


def render(functions: list[Function]) -> str:
    arrays: list[str] = []

    def span_of(element_type: str, items: list[str]) -> str:
        if not items:
            return "{}"
        name = f"kArray{len(arrays)}"
        arrays.append(f"constexpr {element_type} {name}[] = {{{', '.join(items)}}};\n")
        return name

    rows: list[str] = []
    for function in functions:
        fields = (
            json.dumps(function.name),
            json.dumps(function.family),
            f"Kind::{function.kind}",
            span_of("Param", [param_row(param, function) for param in function.params]),
            span_of("Param", [param_row(result, function) for result in function.results]),
            json.dumps(function.direct),
            span_of("DType", [f"DType::{dtype}" for dtype in function.dtypes]),
            json.dumps(function.dtype_param or ""),
            span_of("std::string_view", [json.dumps(kind) for kind in function.transfers]),
            json.dumps(function.meaning),
        )
        rows.append("    {" + ", ".join(fields) + "},")
    return TEMPLATE.format(arrays="".join(arrays), rows="\n".join(rows))


if __name__ == "__main__":
    write_output(render)
