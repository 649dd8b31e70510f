"""The long-lived process that answers requests on stdin and stdout."""

import os
import platform
import traceback
from functools import partial
from importlib.metadata import version

import msgpack

from assay_reference.answer import answer
from assay_reference.case import Message
from assay_reference.declare import all_ops
from assay_reference.errors import Rejected
from assay_reference.framing import serve
from assay_reference.training.run import train

# The requests that are answered with outputs.
QUESTIONS = {"answer": answer, "train": train}


def describe() -> Message:
    versions = {name: version(name) for name in ("numpy", "scipy", "mpmath")}
    ops = {
        name: {"accuracy": str(op.accuracy), "allowance": op.allowance}
        for name, op in sorted(all_ops().items())
    }
    return {"versions": {"python": platform.python_version(), **versions}, "ops": ops}


def respond(frame: bytes, *, tf32: bool = False) -> bytes:
    """Never raises: one bad case must not end the worker."""
    try:
        request = {"tf32": tf32, **msgpack.unpackb(frame)}
        action = request["do"]
        if action != "describe" and action not in QUESTIONS:
            raise ValueError(f"expected describe, answer or train but received {action!r}")
        reply = describe() if action == "describe" else {"outputs": QUESTIONS[action](request)}
        return bytes(msgpack.packb(reply))
    except Rejected as rejection:
        return bytes(msgpack.packb({"rejected": str(rejection)}))
    except Exception:
        return bytes(msgpack.packb({"error": traceback.format_exc()}))


def main() -> None:
    serve(partial(respond, tf32=os.environ.get("ASSAY_REFERENCE_TF32") == "1"))
