"""What the tests that start several processes share."""

import socket
from concurrent.futures import ThreadPoolExecutor

from driver import Run

LOOPBACK = "127.0.0.1"
DTYPES = ("f16", "bf16", "f32", "f64", "i32", "i64")


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def together(count, action):
    """The results of action(0), action(1)... which all run at once."""
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, range(count)))


def folder_of(out, rank):
    return out if rank == 0 else out / f"rank-{rank}"


def assert_all_collectives_held(run: Run, size):
    rows = [row for row in run.results(family="communicator") if row["check"] != "lost_peer"]
    held = {(row["check"], row["dtype"]) for row in rows if row["status"] == "pass"}
    names = ("sum", "prod", "max", "min", "avg", "broadcast")
    wanted = {(name, dtype) for name in names for dtype in DTYPES}
    assert held == wanted | {("weighted_sum", dtype) for dtype in DTYPES[:4]}, run.output
    assert {row["measured"]["ranks"] for row in rows} == {size}
