"""Runs the example's adapter under other names, with planted mistakes."""

import json
from pathlib import Path

from driver import check

NUMPY = (Path(__file__).parents[3] / "examples" / "adapter" / "numpy_adapter.py").read_text()
MARKUP = "</script><img src=x onerror=alert(1)><!-- & \"'"

# `exp` is 2^-16 too large, which is 128 to 256 ulp of f32. `log1p` is wrong only in large tensors.
SLOPPY = f"""
from assay.subjects import Convention
NAME = "sloppy"
CONVENTIONS = [Convention({MARKUP!r}, "its | manual")]
OPS = {{
    "exp": lambda t: np.exp(t) * t.dtype.type(1 + 2**-16 if t.dtype == np.float32 else 1),
    "log1p": lambda t: np.log1p(t) + t.dtype.type(1) if t.size > 2000 else np.log1p(t),
    "neg": lambda t: __import__("os").abort() if t.ndim == 2 else -t,
    "cumsum": lambda t, dim: np.cumsum(t, dim, np.float64).astype(t.dtype).reshape(t.shape),
}}
"""
LARGE = {"op": "log1p", "args": {"t": {"dtype": "f32", "shape": [2001], "data": [0]}}}
SLOPPY_FINDINGS = [
    {"id": "exp-scaled", "reason": MARKUP, "ops": ["exp"], "dtypes": ["f32"]},
    {
        "id": "long-log1p",
        "reason": "adds 1",
        "ops": ["log1p"],
        "where": ["elements > 2000"],
        "case": LARGE,
    },
    {
        "id": "neg-aborts",
        "reason": "on a matrix",
        "ops": ["neg"],
        "causes": ["crash"],
        "where": ["rank == 2"],
    },
]
BROKEN = f"""
NAME = {MARKUP!r}
OPS["flip"] = lambda t, dims: t
"""


def check_adapter(root, folder, changes="", findings=()):
    adapter, known = root / f"{folder}_adapter.py", root / f"{folder}.json"
    adapter.write_text(NUMPY + changes)
    known.write_text(json.dumps({"format": 1, "findings": findings}))
    flags = "--jobs 1 --suite golden --op exp,log1p,neg,flip,cumsum"
    return check(root / "runs" / folder, flags, "--subject", adapter, "--known", known)


def check_three(root):
    """A sound subject, one that passes with known faults, and one that fails."""
    return [
        check_adapter(root, "sound"),
        check_adapter(root, "sloppy", SLOPPY, SLOPPY_FINDINGS),
        check_adapter(root, "broken", BROKEN),
    ]
