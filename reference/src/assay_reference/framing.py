"""A worker's side of the channel: each message is its length, and then that many bytes."""

import os
import signal
import struct
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO

LENGTH = struct.Struct("<Q")


def _frames(stream: BinaryIO) -> Iterator[bytes]:
    while len(header := stream.read(LENGTH.size)) == LENGTH.size:
        (length,) = LENGTH.unpack(header)
        frame = stream.read(length)
        if len(frame) < length:
            return
        yield frame


def serve(respond: Callable[[bytes], bytes]) -> None:
    """Answers the requests on stdin until it is closed. What is printed goes to stderr."""
    # Ctrl-C is for the driver, which ends its workers by closing their pipes.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for frame in _frames(sys.stdin.buffer):
            reply = respond(frame)
            replies.writelines((LENGTH.pack(len(reply)), reply))
            replies.flush()
