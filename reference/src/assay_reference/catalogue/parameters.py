"""The types of an op's parameters, from which its signature follows."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from types import NoneType, UnionType
from typing import Annotated, TypeVar, Union, get_args, get_origin, get_type_hints

from assay_reference.tensor import Tensor

# The text is the type in the notation of docs/ops.md.
Dim = Annotated[int, "i32"]
Int32 = Annotated[int, "i32"]
Flag = Annotated[int, "flag"]
DTypeCode = Annotated[int, "dtype"]
Pair = Annotated[Sequence[int], "i64[2]"]
Triple = Annotated[Sequence[int], "i64[3]"]
# The call changes the tensor, or its gradient.
Updated = Annotated[Tensor, "tensor!"]
Leaf = Annotated[Tensor, "tensor^"]
# Lists of one length, which the C function takes once, as `count`.
Item = TypeVar("Item")
COUNT = "[count]"
Counted = Annotated[list[Item], COUNT]

PLAIN_TYPES = {Tensor: "tensor", int: "i64", float: "f64"}


def _notation(hint: object) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        base, text = arguments
        return _notation(base).replace("[]", COUNT) if text == COUNT else str(text)
    if origin in (list, Sequence):
        return _notation(arguments[0]) + "[]"
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return _notation(arguments[0]).replace("tensor", "tensor?")
    if hint not in PLAIN_TYPES:
        raise TypeError(f"an op cannot take a parameter of the type {hint}")
    return PLAIN_TYPES[hint]


def parameters_of(function: Callable[..., object]) -> dict[str, str]:
    """The type of each. An op that makes a tensor from none is also told the device."""
    hints = get_type_hints(function, include_extras=True)
    types = {name: _notation(hint) for name, hint in hints.items() if name != "return"}
    takes_tensor = any(text.startswith("tensor") for text in types.values())
    return types if takes_tensor else types | {"device": "device"}


def c_parameters(function: Callable[..., object]) -> str:
    """The `count` of counted lists follows the lists with which the parameters start."""
    parameters = [f"{text} {name}" for name, text in parameters_of(function).items()]
    if any(COUNT in text for text in parameters):
        lists = list(takewhile(lambda text: "[" in text, parameters))
        parameters.insert(len(lists), "i32 count")
    return ", ".join(parameters)
