"""Decides how one row of the table looks in C++: names, parameters and result."""

import re
from dataclasses import dataclass

from codegen.c_header import HANDLE_TYPES
from codegen.table import Function, Param

# The guards are wrapped by hand.
HANDLE_CLASSES = {
    kind: name.removeprefix("Assay") for kind, name in HANDLE_TYPES.items() if "guard" not in kind
}
ENUMS = {"dtype": "DType", "device_type": "DeviceType"}
CPP_TYPES = {
    **HANDLE_CLASSES,
    **ENUMS,
    "i32": "int",
    "i64": "std::int64_t",
    "u64": "std::uint64_t",
    "f32": "float",
    "f64": "double",
    "flag": "bool",
    "bool": "bool",
    "bytes": "std::byte",
    "cstr": "const char*",
    "text": "const char*",
    "device": "Device",
}

# C has no overloads, so the table tells variants apart by a suffix that C++ does not need.
OVERLOAD_SUFFIX = re.compile(r"_(op|scalar|tensor|dim)(?=_?$)")
ALIASES = {
    "deep_clone": "copy",
    "norm_p_dim": "norm",
    "std_dim": "stddev",
    "std_op": "stddev",
    "tensor_record_stream": "record_stream",
    "to_device": "to",
    "to_dtype": "to",
}
INTEGER_FACTORIES = ("randint", "randperm")


@dataclass(frozen=True)
class CppParam:
    type: str
    name: str
    default: str | None


def names(function: Function) -> list[str]:
    """The table's name, then a plainer one if there is one."""
    alias = ALIASES.get(function.name) or OVERLOAD_SUFFIX.sub("", function.name)
    return [function.name] if alias == function.name else [function.name, alias]


def value_kind(function: Function, param: Param) -> str:
    """The key of CPP_TYPES. The table gives device types as plain integers."""
    is_device_type = "device_type" in (param.name, function.name) and param.type == "i32"
    return "device_type" if is_device_type else param.type


def sized_list(function: Function, param: Param) -> Param | None:
    """The first list whose length `param` gives, if any. C++ takes the length from that list."""
    return next((other for other in function.params if other.extent == param.name), None)


def is_bare_memory(param: Param) -> bool:
    return param.type == "bytes" and param.extent == "*"


def param_type(function: Function, param: Param) -> str:
    element = CPP_TYPES[value_kind(function, param)]
    if is_bare_memory(param):
        return "const void*"
    if param.extent is not None:
        return f"std::span<{element}>" if param.out else f"Span<{element}>"
    return f"const {element}&" if param.type in HANDLE_CLASSES else element


def default_value(function: Function, param: Param) -> str | None:
    is_factory = all(other.type != "tensor" for other in function.params)
    if param.optional or (is_factory and param.type == "device"):
        return "{}"
    # Raw bytes get no default dtype, which would reinterpret them in silence.
    takes_bytes = any(other.type == "bytes" for other in function.params)
    if is_factory and param.type == "dtype" and not takes_bytes:
        return "DType::i64" if function.name in INTEGER_FACTORIES else "DType::f32"
    return "false" if param.name in ("keepdim", "non_blocking") else None


def cpp_params(function: Function) -> list[CppParam]:
    params: list[CppParam] = []
    trailing = True
    for param in reversed(function.inputs):
        default = default_value(function, param) if trailing else None
        trailing = default is not None
        params.insert(0, CppParam(param_type(function, param), param.name, default))
    return params


def result_type(function: Function) -> str:
    if len(function.results) > 1:
        return function.name.title().replace("_", "") + "Result"
    result = function.results[0] if function.results else function.out_tensors
    if result is None:
        return "void"
    element = CPP_TYPES[value_kind(function, result)]
    return element if result.extent is None else f"std::vector<{element}>"
