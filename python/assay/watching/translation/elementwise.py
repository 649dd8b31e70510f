"""Ops whose arguments go by position, since their overloads and foreach forms name them apart."""

from typing import Any

from torch import Tensor

from assay.watching.translation.case import Case, Named, Translation

UNARY = """relu sigmoid silu mish hardsigmoid hardswish neg abs floor ceil trunc sign frac exp expm1
    sin cos tan atan sinh cosh asinh erf erfc bitwise_not"""
OF_POSITIVES = "log log1p log2 log10 sqrt rsqrt reciprocal"
BINARY = "maximum minimum atan2 bitwise_and bitwise_or bitwise_xor"
# The catalogue's op, and its parameters for the call's leading arguments.
PLAIN = {
    "tanh": "tanh_op t",
    "clone": "deep_clone t",
    "mm": "matmul a b",
    "bmm": "matmul a b",
    "_softmax": "softmax t dim",
    "_safe_softmax": "softmax t dim",
    "_log_softmax": "log_softmax t dim",
    "cumsum": "cumsum t dim",
    "flip": "flip t dims",
    "repeat": "repeat t repeats",
    "where": "where condition x y",
    "masked_fill": "masked_fill t mask value",
    **{name: f"{name} t" for name in f"{UNARY} {OF_POSITIVES}".split()},
    **{name: f"{name} a b" for name in BINARY.split()},
}
# ATen's give bools, and the catalogue's give numbers, so it has no such output.
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
PREDICATES = ("isnan", "isinf", "logical_not", "logical_and", "logical_or", "logical_xor")


def _arithmetic(name: str, a: Any, b: Any, options: Named) -> Case | None:
    alpha = options.get("alpha", 1)
    if not isinstance(a, Tensor):
        return None
    if mode := options.get("rounding_mode"):
        args = {"a": a, "b": b, "floor": mode == "floor"}
        # A fill of integers would divide by zero.
        is_said = isinstance(b, Tensor) and b.is_floating_point()
        return Case("div_rounded", args, positive=("b",)) if is_said else None
    if not isinstance(b, Tensor):
        op, scalar = ("add", -b) if name == "sub" else (name, b)
        return Case(f"{op}_scalar", {"t": a, "scalar": float(scalar * alpha)})
    if alpha == 1:
        return Case(name, {"a": a, "b": b}, positive=("b",) if name == "div" else ())
    if name != "add" or (a.shape, a.dtype) != (b.shape, b.dtype):
        return None
    return Case("foreach_add_list_", {"a": [a], "b": [b], "alpha": alpha}, outputs=("a[0]",))


def _power(base: Any, exponent: Any) -> Case:
    if not isinstance(base, Tensor):
        return Case("pow_base", {"t": exponent, "base": float(base)})
    if isinstance(exponent, Tensor):
        return Case("pow_tensor", {"a": base, "b": exponent}, positive=("a",))
    positive = () if float(exponent).is_integer() else ("t",)
    return Case("pow_scalar", {"t": base, "exponent": exponent}, positive=positive)


def _truth(name: str, args: list[Any]) -> Case:
    if len(args) == 1:
        return Case(name, {"t": args[0]}, outputs=())
    if not isinstance(args[1], Tensor):
        return Case(f"{name}_scalar", {"t": args[0], "scalar": float(args[1])}, outputs=())
    op = name if name in PREDICATES else f"{name}_tensor"
    return Case(op, {"a": args[0], "b": args[1]}, outputs=())


def by_position(name: str, args: list[Any], options: Named) -> Case | None:
    if name in ("add", "sub", "mul", "div"):
        return _arithmetic(name, args[0], args[1], {"alpha": (*args, 1)[2]} | options)
    if name == "pow":
        return _power(args[0], args[1])
    if name in COMPARISONS or name in PREDICATES:
        return _truth(name, args)
    if name == "lerp":
        op = "lerp_tensor" if isinstance(args[2], Tensor) else "lerp"
        return Case(op, dict(zip(("a", "b", "weight"), args, strict=True)))
    if name in ("addcmul", "addcdiv"):
        value = float(options.get("value", (*args, 1)[3]))
        tensors = dict(zip(("t", "t1", "t2"), args, strict=False))
        return Case(name, tensors | {"value": value}, positive=("t2",) if name == "addcdiv" else ())
    if (
        name not in PLAIN
        or options.get("dtype")
        or (name == "masked_fill" and isinstance(args[2], Tensor))
        or (name in BINARY.split() and not isinstance(args[1], Tensor))
    ):
        return None
    op, *parameters = PLAIN[name].split()
    positive = ("t",) if name in OF_POSITIVES.split() else ()
    return Case(op, dict(zip(parameters, args, strict=False)), positive=positive)


def _gelu(a: Named) -> Case:
    return Case("gelu_tanh" if a["approximate"] == "tanh" else "gelu", {"t": a["self"]})


def _slope(op: str, upstream: Tensor, t: Tensor, *, exact: bool = True, **rest: int) -> Case:
    return Case(op, {"t": t, **rest}).backward(upstream, "t", exact=exact)


BY_NAME: dict[str, Translation] = {
    "gelu": _gelu,
    "gelu_backward": lambda a: _gelu(a).backward(a["grad_output"], "t"),
    "hardtanh": lambda a: Case(
        "hardtanh", {"t": a["self"], "min": float(a["min_val"]), "max": float(a["max_val"])}
    ),
    "threshold_backward": lambda a: (
        _slope("relu", a["grad_output"], a["self"]) if a["threshold"] == 0 else None
    ),
    "silu_backward": lambda a: _slope("silu", a["grad_output"], a["self"]),
    "mish_backward": lambda a: _slope("mish", a["grad_output"], a["self"]),
    "hardswish_backward": lambda a: _slope("hardswish", a["grad_output"], a["self"]),
    # These are given the result, and not the input.
    "tanh_backward": lambda a: _slope("tanh_op", a["grad_output"], a["output"], exact=False),
    "sigmoid_backward": lambda a: _slope("sigmoid", a["grad_output"], a["output"], exact=False),
    "_softmax_backward_data": lambda a: _slope(
        "softmax", a["grad_output"], a["output"], exact=False, dim=a["dim"]
    ),
    "_log_softmax_backward_data": lambda a: _slope(
        "log_softmax", a["grad_output"], a["output"], exact=False, dim=a["dim"]
    ),
}
