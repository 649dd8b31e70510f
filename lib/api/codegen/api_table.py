"""Writes assay/api.hpp: the C ABI as a table of function pointers."""

from codegen.table import Function

TEMPLATE = """\
#pragma once

#include <assay/assay.h>

namespace assay {{

/// One library's functions. A function that the library lacks is null.
struct Api {{
{members}
}};

/// Calls `visit(name, pointer)` for every member of `api`.
template <class Table, class Visitor>
void for_each_function(Table& api, Visitor&& visit) {{
{visits}
}}

}}  // namespace assay
"""


def render(functions: list[Function]) -> str:
    names = [function.name for function in functions]
    return TEMPLATE.format(
        members="\n".join(f"  decltype(&assay_{name}) {name} = nullptr;" for name in names),
        visits="\n".join(f'  visit("{name}", api.{name});' for name in names),
    )
