"""A subject in NumPy that speaks the protocol of docs/protocol.md.

assay check --worker "python3 examples/worker/worker.py"
"""

import json
import struct
import sys
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

Message = dict[str, Any]

DTYPES = {"f32": "<f4", "f64": "<f8"}
OPS: dict[str, Callable[..., Any]] = {
    "neg": lambda t: -t,
    "exp": lambda t: np.exp(t),
    "log1p": lambda t: np.log1p(t),
    "transpose": lambda t, dim0, dim1: np.swapaxes(t, dim0, dim1) if t.ndim else t,
}
DESCRIPTION = {
    "protocol": 1,
    "name": "numpy",
    "version": np.__version__,
    "ops": list(OPS),
    "dtypes": list(DTYPES),
    "layouts": False,
}


def argument(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return np.frombuffer(value["data"], DTYPES[value["dtype"]]).reshape(value["shape"])


def unsupported(what: str) -> Message:
    return {"problem": {"unsupported": True, "message": f"unsupported: {what}"}}


def run(case: Message) -> Message:
    if "upstream" in case:
        return unsupported("gradients")
    result = OPS[case["op"]](**{name: argument(value) for name, value in case["args"].items()})
    tensor = {"dtype": f"f{8 * result.itemsize}", "shape": result.shape, "data": result.tobytes()}
    return {"outputs": [{"name": "result", **tensor}]}


def respond(request: Message) -> Message:
    if request["do"] == "run":
        return run(request["case"])
    if request["do"] != "describe":
        return unsupported(request["do"])
    if (device := json.loads(sys.argv[-1])["device"]) != "cpu":
        return {"error": f"NumPy has no device {device}"}
    return DESCRIPTION


def main() -> None:
    np.seterr(all="ignore")
    while header := sys.stdin.buffer.read(8):
        (length,) = struct.unpack("<Q", header)
        reply = msgpack.packb(respond(msgpack.unpackb(sys.stdin.buffer.read(length))))
        sys.stdout.buffer.write(struct.pack("<Q", len(reply)) + reply)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
