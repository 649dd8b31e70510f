"""The judge and the reports are the driver's. This starts `assay serve`, and asks it."""

import atexit
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import msgpack

from assay.errors import Unjudged
from assay_reference.framing import LENGTH

Message = dict[str, Any]

PACKAGE = Path(__file__).resolve().parent


def program() -> Path:
    """The driver of ASSAY_PROGRAM, or else of the wheel, the installation or the checkout."""
    if chosen := os.environ.get("ASSAY_PROGRAM"):
        return Path(chosen)
    prefixes = (PACKAGE / "_core", PACKAGE / "../../../..", PACKAGE / "../../build")
    for prefix in prefixes:
        if (prefix / "share/assay/catalogue.json").is_file():
            return prefix.resolve() / "bin" / "assay"
    raise Unjudged("the program assay is missing: install the package with pip, or run ./run check")


class _Server:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(None)
        with theirs:
            # In a session of its own, Ctrl-C leaves it alive to write the results.
            self._process = subprocess.Popen(
                [str(program()), "serve"],
                stdin=theirs.fileno(),
                env={"ASSAY_PYTHON": sys.executable, **os.environ},
                start_new_session=True,
            )
        self._replies = self._socket.makefile("rb")
        self.owner = os.getpid()

    def ask(self, request: Message) -> Message:
        frame = msgpack.packb(request)
        self._socket.sendall(LENGTH.pack(len(frame)) + frame)
        header = self._replies.read(LENGTH.size)
        if len(header) < LENGTH.size:
            raise ConnectionError("it ended")
        reply: Message = msgpack.unpackb(
            self._replies.read(*LENGTH.unpack(header)), unicode_errors="replace"
        )
        return reply

    def close(self) -> None:
        self._replies.close()
        self._socket.close()
        if self.owner == os.getpid():
            self._process.kill()
            self._process.wait()


_lock = threading.Lock()
_server: _Server | None = None


@atexit.register
def _stop() -> None:
    global _server
    if _server is not None:
        _server.close()
    _server = None


def ask(request: Message) -> Message:
    global _server
    with _lock:
        try:
            if _server is None or _server.owner != os.getpid():
                _server = _Server()
            reply = _server.ask(request)
        except BaseException as error:
            # Half an exchange would put every later reply out of step.
            _stop()
            if isinstance(error, OSError):
                raise Unjudged(f"cannot reach the judge, {program()}: {error}") from error
            raise
    if "error" in reply:
        raise Unjudged(reply["error"])
    return reply
