"""Calls written as data, and the reference's answers to them as arrays."""

import zlib
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from assay_reference.answer import answer
from assay_reference.dtypes import DTYPES
from codegen.table import read_table

TABLE = {function.name: function for function in read_table()}
_draws = Counter()


@dataclass(frozen=True)
class Data:
    values: np.ndarray
    dtype: str
    # Keeps its dtype when a sample is tried in other dtypes.
    fixed: bool = False
    grad: "Data | None" = None
    tangent: "Data | None" = None

    def message(self):
        data = DTYPES[self.dtype].to_bytes(self.values)
        message = {"dtype": self.dtype, "shape": list(self.values.shape), "data": data}
        return message | {
            key: getattr(self, key).message() for key in ("grad", "tangent") if getattr(self, key)
        }

    def with_grad(self, grad):
        return replace(self, grad=grad)

    def retyped(self, dtype):
        if self.fixed:
            return self
        # Away from zero, so that divisors stay nonzero.
        whole = np.sign(self.values) * np.ceil(np.abs(self.values))
        values = (
            self.values if DTYPES[dtype].is_float else np.nan_to_num(whole, posinf=9, neginf=-9)
        )
        if dtype in ("u8", "bool"):
            values = np.minimum(np.abs(values), 255 if dtype == "u8" else 1)
        return Data(np.asarray(values), dtype, grad=self.grad and self.grad.retyped(dtype))


def tensor(values, dtype=None):
    """Without a dtype it is f64, and follows the dtype under test."""
    name = dtype or "f64"
    array = np.array(values, np.float64 if DTYPES[name].is_float else np.int64)
    return Data(array, name, fixed=dtype is not None)


def _generator(*key):
    _draws[key] += 1
    return np.random.default_rng(zlib.crc32(repr((key, _draws[key])).encode()))


def normal(*shape, dtype=None):
    return tensor(_generator(shape).standard_normal(shape), dtype)


def uniform(low, high, *shape, dtype=None):
    return tensor(_generator(low, high, shape).uniform(low, high, shape), dtype)


def integers(low, high, *shape, dtype="i64"):
    return tensor(_generator(low, high, shape).integers(low, high, shape), dtype)


def restart_draws():
    """Makes a module's samples the same whichever modules were imported before it."""
    _draws.clear()


def map_data(function, value):
    """Applies the function to each tensor in an argument, a list or a dict of them."""
    if isinstance(value, dict):
        return {name: map_data(function, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_data(function, item) for item in value]
    return function(value) if isinstance(value, Data) else value


@dataclass(frozen=True)
class Call:
    op: str
    args: dict
    expected: dict = field(default_factory=dict)
    upstream: tuple = ()
    skips: dict = field(default_factory=dict)

    def __str__(self):
        return self.op

    def gives(self, expected, upstream=()):
        """Hand-computed values: of "result", or by output name. None marks an undefined element."""
        named = expected if isinstance(expected, dict) else {"result": expected}
        return replace(self, expected=named, upstream=tuple(upstream))

    def skipping(self, **reasons):
        """Skips `pytorch`, `dtypes`, `second` or `finite_differences`, with the reason."""
        assert reasons.keys() <= {"pytorch", "dtypes", "second", "finite_differences"}
        return replace(self, skips=reasons)

    def retyped(self, dtype):
        args = map_data(lambda data: data.retyped(dtype), self.args)
        name = TABLE[self.op].dtype_param
        if isinstance(args.get(name), int):
            args[name] = DTYPES[dtype].code
        if dtype in ("u8", "bool") and isinstance(args.get("value"), float):
            args["value"] = min(abs(args["value"]), 255.0 if dtype == "u8" else 1.0)
        return replace(self, args=args)


def call(op, /, **args):
    """Optional arguments that are left out are absent."""
    params = TABLE[op].params if op in TABLE else ()
    return Call(op, {param.name: None for param in params if param.optional} | args)


@dataclass(frozen=True)
class Answer:
    dtype: str
    shape: tuple
    want: np.ndarray
    bound: np.ndarray
    rule: dict | None
    exact: bool


def _array(message):
    dtype = DTYPES[message["dtype"]]
    return dtype.from_bytes(message["data"]).astype(np.float64 if dtype.is_float else np.int64)


def read_answer(output):
    shape, rule = tuple(output["shape"]), output.get("rule")
    want = _array(output["want"])
    several = rule == {"name": "one_of"} and want.size
    want = want.reshape((-1, *shape) if several else shape)
    bound = _array(output["bound"]).reshape(shape) if "bound" in output else np.zeros(shape)
    return Answer(output["dtype"], shape, want, bound, rule, "bound" not in output)


def request(sample, upstream=(), gradients=None, runs=4, **case):
    """With `upstream`, it asks for every gradient in the table unless `gradients` names some."""
    if gradients is None:
        gradients = list(TABLE[sample.op].gradients) if upstream else []
    case |= {"op": sample.op, "args": sample.args, "upstream": upstream}
    case = map_data(Data.message, case)
    return {"do": "answer", "case": case, "runs": runs, "gradients": gradients}


def ask(sample, upstream=(), **options):
    outputs = answer(request(sample, upstream, **options))
    return {output["name"]: read_answer(output) for output in outputs}
