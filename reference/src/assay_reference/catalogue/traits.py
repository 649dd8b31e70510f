"""What the suites may ask about an op. `lib/harness/catalogue/traits.hpp` has the same names."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Traits:
    """Each trait with its arguments. `|` joins them."""

    given: Mapping[str, list[object]] = field(default_factory=dict)

    def __or__(self, other: "Traits") -> "Traits":
        joined = {name: list(arguments) for name, arguments in self.given.items()}
        for name, arguments in other.given.items():
            joined[name] = joined.get(name, []) + arguments
        return Traits(joined)


def _trait(name: str, *arguments: object) -> Traits:
    return Traits({name: list(arguments)})


NONE = Traits()

# ---- The regimes that apply, beyond ordinary, layout, threshold and special ----

EXTREME = _trait("extreme")
OFFSET = _trait("offset")
# Doubles that the dtype cannot hold, if the op takes any, and large integers.
SCALAR = _trait("scalar")
LONG = _trait("long")
# Only a gradient sums: that of a bias, or of a broadcast argument.
LONG_BACKWARD = _trait("long_backward")
# Cheap enough for 2^24 terms in the nightly run.
HUGE = _trait("huge")
SUMS = EXTREME | OFFSET | LONG

# ---- What else its cases need ----

# Tensors after the first may have another dtype.
PROMOTES = _trait("promotes")
# Outputs after the first take upstream gradients too.
SEVERAL_OUTPUTS = _trait("several_outputs")
# It sums the exponentials of its first tensor.
EXPONENTIAL = _trait("exponential")
# It is tried at the values where a dtype changes its ways.
LIMITS = _trait("limits")
# A sample cannot stand for its large answers, so each run draws its large cases afresh.
JUDGED_WHOLE = _trait("judged_whole")
# It takes a tensor of indices.
INDEXED = _trait("indexed")
# PyTorch has no derivative of its gradient.
ONCE = _trait("once")
# A negative padding is valid.
CROPS = _trait("crops")

# ---- How it behaves ----

# Each element of the result comes from the elements in its place.
POINTWISE = _trait("pointwise")
ELEMENTWISE = POINTWISE | LIMITS | EXTREME
# Of tensors that broadcast together.
ARITHMETIC = ELEMENTWISE | SCALAR | LONG_BACKWARD | PROMOTES
# It levels off, and its slope is then far below the values around it.
SATURATES = _trait("saturates")
# A function of one value, which can be swept over a whole dtype.
CURVE = _trait("curve") | ELEMENTWISE | SATURATES
# It converts `t` to `dtype`, and is tried on every value of each dtype of up to 16 bits.
CASTS = _trait("casts")
VIEW = _trait("view")
# A view of a row-major input. Of another it may be a copy.
VIEW_IF_DENSE = VIEW | _trait("view_if_dense")
# It returns its input or a copy, as need be.
MAY_ALIAS = _trait("may_alias")
# It sees what lies between the elements of its input.
READS_STORAGE = _trait("reads_storage")
OPTIMIZER = _trait("optimizer")
# The result, or else the gradient of an upstream 1, sums to 1 along `dim`.
SUMS_TO_ONE = _trait("sums_to_one")
GRADIENT_SUMS_TO_ONE = _trait("gradient_sums_to_one")
# Every weight matrix meets every row of the input once.
RECURRENT = _trait("recurrent") | _trait("products")
# It multiplies matrices or vectors, and so might round its operands to TF32.
MULTIPLIES = _trait("products")


def batched(
    arguments: str | Mapping[str, int],
    *,
    rank: int = 2,
    broadcast: bool = False,
    results: tuple[int, int] = (0, 0),
    where: tuple[str, ...] = (),
) -> Traits:
    """Independent samples lie along dim 0 of these arguments, or along the dims given.

    That holds if the first of them has `rank` dims or more, and the conditions `where` are met.
    With `broadcast` the highest rank counts, and arguments that lack the dim are shared. `results`
    are the dims of the first result and of the later ones. Of several, the first that fits holds.
    """
    dims = dict.fromkeys(arguments.split(), 0) if isinstance(arguments, str) else arguments
    rule = {"rank": rank, "broadcast": broadcast, "results": results, "where": where}
    return _trait("batch", rule | {"arguments": list(dims.items())})


def twin_of(op: str, *, flat: bool = False, **arguments: str | float) -> Traits:
    """It gives what `op` returns, for each entry if it takes lists, which `flat` makes vectors.

    Each argument of `op` is this op's of the same position, unless a name or a number is given.
    """
    return _trait("twin", {"op": op, "flat": flat, "arguments": arguments})


def adjoint_of(op: str) -> Traits:
    """`op` is its transpose, as a linear map of `input`."""
    return _trait("adjoint", op)


def fuses(formula: str) -> Traits:
    """It equals a formula of plainer ops: adam, adamw, sgd, unscaling or clipping."""
    return _trait("fuses", formula)


def unrolls(cell: str) -> Traits:
    """It is the op `cell`, run for each step of each layer."""
    return _trait("unrolls", cell)


def derivative_where(*conditions: str) -> Traits:
    """Only under these conditions is its gradient the derivative."""
    return _trait("derivative_where", *conditions)


def multiplying(each: str, of: str, dims: int | slice) -> Traits:
    """For each element of the tensor `each`, it makes as many products as `dims` of `of` hold."""
    start, stop = (dims, dims + 1 or None) if isinstance(dims, int) else (dims.start, dims.stop)
    return _trait("products", {"each": each, "of": of, "start": start, "stop": stop})
