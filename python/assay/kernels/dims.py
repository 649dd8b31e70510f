"""Which dims of the arguments vary, and which vary together."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor

from assay.kernels.arguments import Arguments

Shapes = str | Sequence[str | None] | Mapping[str, str | None] | None
Sizes = Mapping[str, int]

OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
# A smaller integer argument is more likely a dim's number or a flag than its size.
LEAST_SIZE_ARGUMENT = 5


def _evaluate(node: ast.expr, sizes: Sizes) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name) if name in sizes:
            return sizes[name]
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_evaluate(left, sizes), _evaluate(right, sizes))
    raise ValueError(f"'{ast.unparse(node)}' is no size, and no name that stands alone as a dim")


def _texts_by_name(shapes: Shapes, example: Arguments) -> dict[str, str | None]:
    names = list(example.tensors)
    if isinstance(shapes, Mapping):
        if unknown := set(shapes) - set(example.leaves):
            raise ValueError(f"{', '.join(sorted(unknown))} is none of {', '.join(names)}")
        return dict(shapes)
    texts = shapes.split(",") if isinstance(shapes, str) else list(shapes or ())
    every_tensor = [name for name, leaf in example.leaves.items() if isinstance(leaf, Tensor)]
    for keys in (every_tensor, list(example.leaves)):
        if len(texts) == len(keys):
            return dict(zip(keys, texts, strict=True))
    raise ValueError(f"expected a string for each of {', '.join(names)} but received {len(texts)}")


def _words(name: str, text: str, shape: Sequence[int]) -> list[str]:
    """One for each dim, of jaxtyping's notation."""
    words = [word.rpartition("=")[2] for word in text.split()]
    for at, word in enumerate(words):
        if word == "..." or word.lstrip("#").startswith("*"):
            stem = word.lstrip("#*") if word != "..." else "_"
            count = len(shape) - len(words) + 1
            flag = "#" if "#" in word else ""
            words[at : at + 1] = [f"{flag}{stem}_{count - n}" for n in range(count)]
            break
    if len(words) != len(shape):
        raise ValueError(f"'{text}' does not fit {name}, of shape {list(shape)}")
    own = re.sub(r"\W", "_", name)
    for at, (word, size) in enumerate(zip(words, shape, strict=True)):
        if word.startswith("#"):
            word = "1" if size == 1 else word[1:]
        words[at] = f"{own}_dim{at}" if word.startswith("_") else word
    return words


class Dims:
    def __init__(self, example: Arguments, shapes: Shapes, pinned: set[int]) -> None:
        """Without `shapes`, the dims of one size vary together, unless that size is `pinned`."""
        self._example = example
        # The example's size of each dim that varies.
        self.sizes: dict[str, int] = {}
        self._dims: dict[str, list[ast.expr]] = {}
        try:
            texts = {} if shapes is None else _texts_by_name(shapes, example)
            for name, tensor in example.tensors.items():
                if (text := texts.get(name)) is not None:
                    words = _words(name, text, tensor.shape)
                else:
                    words = [
                        f"n{size}"
                        if shapes is None and size > 1 and size not in pinned
                        else str(size)
                        for size in tensor.shape
                    ]
                self._dims[name] = [ast.parse(word, mode="eval").body for word in words]
                for word, size in zip(words, tensor.shape, strict=True):
                    if word.isidentifier():
                        self.sizes.setdefault(word, size)
            for name, tensor in example.tensors.items():
                if (meant := self.shape_of(name, self.sizes)) != tuple(tensor.shape):
                    raise ValueError(
                        f"{name} has the shape {list(tensor.shape)}, not {list(meant)}"
                    )
        except (ValueError, SyntaxError, ZeroDivisionError) as error:
            raise ValueError(f"shapes: {error}") from None

    def shape_of(self, name: str, sizes: Sizes) -> tuple[int, ...]:
        return tuple(_evaluate(dim, sizes) for dim in self._dims[name])

    def counterparts(self, sizes: Sizes) -> dict[int, int]:
        """What each size of the example has become: the least, if it has become several."""
        found: dict[int, int] = {}
        for name, tensor in self._example.tensors.items():
            for old, new in zip(tensor.shape, self.shape_of(name, sizes), strict=True):
                found[old] = min(new, found.get(old, new))
        return found

    def size_arguments(self, sizes: Sizes) -> dict[str, Any]:
        """An integer argument that equals a dim's size stays equal to it."""
        new = self.counterparts(sizes)
        return {
            name: new[leaf]
            for name, leaf in self._example.leaves.items()
            if type(leaf) is int and leaf >= LEAST_SIZE_ARGUMENT and leaf in new
        }
