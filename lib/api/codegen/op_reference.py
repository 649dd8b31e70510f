"""Writes docs/ops.md, the op reference."""

import re
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from assay_reference.catalogue.entry import DTYPE_GROUPS
from codegen import reach
from codegen.core_aten import read_overloads
from codegen.table import Function, first_typed_param, read_table

INTRODUCTION = """\
<!-- Generated from the catalogue by `./run record`. Do not edit. -->

# Op reference

The library has {total} functions. The suite judges {op} ops against the reference and {random} random
ones by their distribution; the other {runtime} are the runtime. Meanings are PyTorch's unless a row says
otherwise.

Families: {families}. At the end: [Core ATen](#core-aten).

## Reading a row

`softplus(tensor t, f64 beta, f64 threshold) -> tensor` stands for these:

| Where | Form |
|---|---|
| C | `char* assay_softplus(AssayTensor t, double beta, double threshold, AssayTensor* result)` |
| C++ | `assay::softplus(t, beta, threshold)`, or `t.softplus(beta, threshold)` |
| a [case file](formats.md#case-files) | `"op": "softplus", "args": {{"t": ..., "beta": ..., "threshold": ...}}` |

| In a signature | Meaning |
|---|---|
| `-> R` | returns null or an error message, and `R` through trailing pointers |
| `=> R` | returns `R` itself; on failure -1, null or nothing, and sets `last_error` |
| `flag`, `bool` | an int that is 0 or 1; a C bool |
| `dtype` | 0 u8, 1 i8, 3 i32, 4 i64, 5 f16, 6 f32, 7 f64, 11 bool, 15 bf16, 23 f8e5m2, 24 f8e4m3 |
| `device` | two ints: the type (0 cpu, 1 cuda, 2 a loaded plug-in) and the index |
| `T?`, `T!`, `T^` | may be null; is modified; its `.grad` is modified |
| `T[] x`, `T[:i64] x` | a pointer and an int, or int64, length |
| `T[2] x`, `T[count] x`, `T[*] x` | a bare pointer, to that many items |
| `text`, `cstr` | a string that the function reads; one that it returns or releases |
| `out` | the caller's buffer |

| Column | Meaning |
|---|---|
| Dtypes | those of the first tensor or dtype argument, or of the one named. `float` is f16, bf16, f32 and f64; `all` adds i32 and i64; `numeric` adds u8 and i8; `logical` adds bool; `any` adds `fp8`, which is f8e4m3 and f8e5m2. `bits` is the integers and bool |
| Gradients | the differentiable arguments. In f32 and f64 their second derivatives are judged too, unless it says "once" |
{reach}
A † marks a function that Assay adds to flodl's C ABI.
"""  # noqa: E501

CORE_ATEN = """
## Core ATen

These are the {count} overloads that the pinned PyTorch tags `core`. Where a row has no note, the `torch` subject's call of its
functions reaches that overload. A `_backward` overload is judged as their gradient, and a pool's indices only through that.
"""  # noqa: E501


def as_text(text: str) -> str:
    """Keeps Markdown from reading `a*b*c`, `|x|` or `<name>` as markup."""
    return re.sub(r"([\\`*|<~$]|\](?=\()|(?<![A-Za-z0-9])_)", r"\\\1", text)


def signature_cell(function: Function) -> str:
    return f"`{function.name}{function.signature}`" + (" †" if function.origin == "added" else "")


def dtypes_cell(function: Function) -> str:
    groups = {dtypes: name for name, dtypes in DTYPE_GROUPS.items()}
    dtypes = groups.get(function.dtypes, ", ".join(function.dtypes))
    is_usual = function.dtype_param == first_typed_param(function.params)
    return dtypes if is_usual else f"`{function.dtype_param}`: {dtypes}"


def op_row(function: Function) -> list[str]:
    gradients = ", ".join(f"`{name}`" for name in function.gradients)
    gradients += "; once" * (function.entry is not None and "once" in function.entry.traits.given)
    meaning = ("*Random.* " if function.kind == "random" else "") + as_text(function.meaning)
    reached = reach.reach_of(function.family, function.name)
    return [signature_cell(function), dtypes_cell(function), gradients, reached, meaning]


def runtime_row(function: Function) -> list[str]:
    return [signature_cell(function), as_text(function.meaning)]


def table(heading: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def family_section(family: str, members: list[Function]) -> str:
    ops = [op_row(function) for function in members if function.kind != "runtime"]
    runtime = [runtime_row(function) for function in members if function.kind == "runtime"]
    return (
        f"\n## {family}\n"
        + table(["Op", "Dtypes", "Gradients", "Reach", "Meaning"], ops)
        + table(["Runtime function", "Meaning"], runtime)
    )


def core_aten_section() -> str:
    overloads = read_overloads()
    rows = [
        [f"`{name}`", ", ".join(f"`{function}`" for function in functions), as_text(note)]
        for name, functions, note in overloads
    ]
    text = CORE_ATEN.format(count=len(overloads))
    return text + table(["Overload", "Functions", "Note"], rows)


def render(functions: list[Function]) -> str:
    families = {
        family: list(members)
        for family, members in groupby(functions, lambda function: function.family)
    }
    introduction = INTRODUCTION.format(
        total=len(functions),
        reach=reach.LEGEND,
        families=", ".join(f"[{family}](#{family})" for family in families),
        **Counter(function.kind for function in functions),
    )
    return (
        introduction
        + "".join(family_section(*item) for item in families.items())
        + core_aten_section()
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(render(read_table()), encoding="utf-8")
