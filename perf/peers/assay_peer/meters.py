"""Time and peak memory, measured as perf/workloads/meters.cpp measures the subject's."""

import ctypes
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch

PROCESS = Path("/proc/self")
SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")
RESET_PEAK_RESIDENT_SIZE = "5"


class Duration(NamedTuple):
    seconds: float
    cpu_seconds: float


def _seconds_in_queue() -> float:
    """The time that this thread has spent ready to run while other processes had the cores."""
    try:
        return 1e-9 * int(SCHEDULER_STATISTICS.read_text().split()[1])
    except OSError:
        return 0


def _time_by_clocks(work: Callable[[], None]) -> Duration:
    queue_start = _seconds_in_queue()
    thread_start, cpu_start, start = time.thread_time(), time.process_time(), time.perf_counter()
    work()
    wall = time.perf_counter() - start
    cpu = time.process_time() - cpu_start
    thread = time.thread_time() - thread_start
    # The queue may have been met just outside the work, which the thread's own time then shows.
    return Duration(min(wall, max(wall - (_seconds_in_queue() - queue_start), thread)), cpu)


def _timing_event() -> torch.cuda.Event:
    return torch.cuda.Event(enable_timing=True)


def _time_by_events(work: Callable[[], None]) -> Duration:
    start, end = _timing_event(), _timing_event()
    torch.cuda.synchronize()
    cpu_start = time.process_time()
    start.record()
    work()
    end.record()
    end.synchronize()
    return Duration(1e-3 * start.elapsed_time(end), time.process_time() - cpu_start)


def time_work(device: torch.device, work: Callable[[], None]) -> Duration:
    return _time_by_events(work) if device.type == "cuda" else _time_by_clocks(work)


def _resident_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", (PROCESS / "status").read_text())
    return 1024 * int(found[1]) if found else 0


def _bytes_of_data(field: str) -> int:
    """Without the libraries' code, which a process maps in as it first needs it."""
    return _resident_bytes(field) - _resident_bytes("RssFile")


class PeakMemory:
    """The most memory that has been in use since its creation, beyond what was in use then."""

    def __init__(self, device: torch.device) -> None:
        self._on_cuda = device.type == "cuda"
        if self._on_cuda:
            torch.cuda.reset_peak_memory_stats()
            self._at_start = torch.cuda.memory_allocated()
            return
        # Memory that an earlier workload freed must not serve this one unseen.
        ctypes.CDLL(None).malloc_trim(0)
        # Some sandboxes lack this file. The peak is then that of the whole process.
        with suppress(OSError):
            (PROCESS / "clear_refs").write_text(RESET_PEAK_RESIDENT_SIZE)
        self._at_start = _bytes_of_data("VmRSS")

    def bytes(self) -> int:
        peak = torch.cuda.max_memory_allocated() if self._on_cuda else _bytes_of_data("VmHWM")
        return peak - self._at_start
