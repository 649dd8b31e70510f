"""Tells an installed `assay` where this Python keeps libtorch, or what it lacks.

It answers one request, framed as the reference's are, and imports none of the packages that it
looks for: torch alone would take seconds.
"""

from __future__ import annotations

import importlib.util
import runpy
import struct
import sys
from pathlib import Path

import msgpack

LENGTH = struct.Struct("<Q")
PACKAGES = ("torch", "numpy", "scipy", "mpmath")


def is_same_build(found: str, wanted: str) -> bool:
    """A version without a variant, such as +cu130, is not a wheel's and matches any variant."""
    if "+" in found and "+" in wanted:
        return found == wanted
    return found.partition("+")[0] == wanted.partition("+")[0]


def refusal(reason: str) -> dict[str, object]:
    return {"error": f"{sys.executable} {reason}; name another Python with ASSAY_PYTHON"}


def describe(wanted: str) -> dict[str, object]:
    if sys.version_info < (3, 11):  # noqa: UP036
        return refusal("is older than Python 3.11")
    specs = {name: importlib.util.find_spec(name) for name in PACKAGES}
    # A plain folder of the same name is found too, but has no origin.
    origins = {name: Path(spec.origin) for name, spec in specs.items() if spec and spec.origin}
    if missing := [name for name in PACKAGES if name not in origins]:
        return refusal(f"lacks these packages: {', '.join(missing)}")

    torch = origins["torch"].parent
    found = runpy.run_path(str(torch / "version.py"))["__version__"]
    if not is_same_build(found, wanted):
        return refusal(f"has torch {found}, but this Assay was built against {wanted}")
    # The op library also links the CUDA runtime and NCCL, which are wheels of their own.
    folders = [torch / "lib", *sorted(torch.parent.glob("nvidia/*/lib"))]
    return {"libraries": [str(folder) for folder in folders]}


def main() -> None:
    (length,) = LENGTH.unpack(sys.stdin.buffer.read(LENGTH.size))
    sys.stdin.buffer.read(length)
    reply = msgpack.packb(describe(sys.argv[1]))
    sys.stdout.buffer.write(LENGTH.pack(len(reply)) + reply)


if __name__ == "__main__":
    main()
