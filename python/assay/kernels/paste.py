"""A failing case as a test to paste."""

import ast
import linecache
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from assay.kernels.arguments import Function
from assay.kernels.problem import Problem
from assay.kernels.saved import upstream_key
from assay.literals import MOST_ELEMENTS, tensor_statements, value_source, values_source


def name_of_function(function: Function) -> str:
    if isinstance(function, partial):
        return name_of_function(function.func)
    name = getattr(function, "__name__", type(function).__name__)
    owner = getattr(function, "__self__", None)
    return owner.__name__ if isinstance(owner, type) else "kernel" if name == "<lambda>" else name


def _lambda_source(function: Function) -> str | None:
    code = function.__code__
    with suppress(SyntaxError):
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        starts = {(line, column) for line, _, column, _ in code.co_positions()}
        for node in ast.walk(tree):
            if not isinstance(node, ast.Lambda) or code.co_freevars:
                continue
            if (node.body.lineno, node.body.col_offset) in starts:
                return ast.unparse(node)
    return None


def _function_source(function: Function, role: str) -> str:
    """How its author's file spells it, or else the word `kernel` or `formula`."""
    name = getattr(function, "__name__", "")
    if isinstance(function, partial):
        keywords = [f"{k}={value_source(v, lambda _: '...')}" for k, v in function.keywords.items()]
        given = [value_source(arg, lambda _: "...") for arg in function.args]
        inner = ", ".join([_function_source(function.func, role), *given, *keywords])
        return f"functools.partial({inner})"
    if isinstance(owner := getattr(function, "__self__", None), type):
        return f"{owner.__name__}.{name}"
    if name == "<lambda>":
        return _lambda_source(function) or role
    for prefix, module in (("torch", torch), ("torch.nn.functional", torch.nn.functional)):
        if getattr(module, name, None) is function:
            return f"{prefix}.{name}"
    return name if name.isidentifier() else role


def _identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")


def source_of_test(kernel: Function, problem: Problem, saved: Path | None) -> str:
    upstream = {upstream_key(at): t for at, t in enumerate(problem.upstream.values())}
    tensors = problem.arguments.tensors | upstream
    names = {id(tensor): _identifier(name) for name, tensor in tensors.items()}
    is_inline = sum(map(Tensor.numel, tensors.values())) <= MOST_ELEMENTS
    if saved is None and not is_inline:
        return ""
    lines = [] if is_inline else [f"saved = safetensors.torch.load_file({str(saved)!r})"]
    lines = lines and ["import safetensors.torch", *lines]
    for name, tensor in tensors.items():
        values = values_source(tensor) if is_inline else f"saved[{name!r}]"
        own = names[id(tensor)]
        lines += tensor_statements(own, tensor, values)
        if tensor.requires_grad:
            lines.append(
                f"{own}.requires_grad_()"
                if tensor.is_leaf
                else f"{own} = {own}.requires_grad_()[...]"
            )
    words = [_function_source(kernel, "kernel"), _function_source(problem.formula, "formula")]
    words += [value_source(arg, lambda tensor: names[id(tensor)]) for arg in problem.arguments.args]
    if upstream:
        words.append(f"upstream=[{', '.join(map(_identifier, upstream))}]")
    if problem.precision is not None:
        words.append(f"precision={problem.precision!r}")
    lines.append(f"assay.check({', '.join(words)})")
    title = (
        f"def test_{_identifier(name_of_function(kernel))}_{saved.stem if saved else 'failure'}():"
    )
    return "\n    ".join([title, *lines]) + "\n"
