"""Ops that move elements: copies, joins and indexing."""

import torch
from torch import Tensor

from assay.formula.tensors import NAMES
from assay.watching.translation.case import Case, Named, Translation, picked, stand_in


def _indexed(name: str, a: Named) -> Case | None:
    args = {"t": a["self"], "dim": a["dim"], "index": a["index"]}
    if source := [a[key] for key in ("src", "source") if key in a]:
        args["src"] = source[0]
    is_plain = a.get("alpha", 1) == 1 and a["self"].ndim > 0
    return Case(name, args, index_limit=a["self"].shape[a["dim"]]) if is_plain else None


def _subscripted(op: str, a: Named, rest: str = "") -> Case | None:
    given = {dim: index for dim, index in enumerate(a["indices"]) if index is not None}
    if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
        return None
    args = picked(a, f"self {rest}") | {"dims": list(given), "indices": list(given.values())}
    return Case(op, args, index_limit=min(a["self"].size(dim) for dim in given))


def _fill(a: Named) -> Case:
    if isinstance(a["value"], Tensor):
        args = picked(a, "dst=self src=value") | {"non_blocking": False}
        return Case("copy_", args, outputs=("dst",))
    return Case("fill_", {"t": a["self"], "value": float(a["value"])}, outputs=("t",))


def _view_backward(op: str, a: Named, rest: str) -> Case:
    t = stand_in(a["grad_output"], a["input_sizes"])
    return Case(op, {"t": t} | picked(a, rest)).backward(a["grad_output"], "t")


BY_NAME: dict[str, Translation] = {
    "cat": lambda a: Case("cat", picked(a, "tensors dim")),
    "stack": lambda a: Case("stack", picked(a, "tensors dim")),
    "tril": lambda a: Case("tril", picked(a, "self diagonal")),
    "triu": lambda a: Case("triu", picked(a, "self diagonal")),
    "constant_pad_nd": lambda a: Case("pad", picked(a, "self padding=pad value")),
    "_to_copy": lambda a: (
        Case("to_dtype", {"t": a["self"], "dtype": NAMES[a["dtype"]]})
        if a["dtype"] in NAMES
        else None
    ),
    "copy": lambda a: Case("copy_", picked(a, "dst=self src non_blocking"), outputs=("dst",)),
    "fill": _fill,
    "zero": lambda a: Case("zero_", picked(a, "self"), outputs=("t",)),
    "index": lambda a: _subscripted("index_tensors", a),
    "index_put": lambda a: _subscripted("index_put", a, "values accumulate"),
    "_index_put_impl": lambda a: _subscripted("index_put", a, "values accumulate"),
    "slice_backward": lambda a: _view_backward("slice", a, "dim start end step"),
    "select_backward": lambda a: _view_backward("select", a, "dim index"),
    **{
        name: lambda a, name=name: _indexed(name, a)
        for name in ("gather", "index_select", "index_add", "scatter_add")
    },
}
