"""Time and peak memory, on the CPU or on the current CUDA device."""

import ctypes
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch

PROCESS = Path("/proc/self")
RESET_PEAK_RESIDENT_SIZE = "5"


def _resident_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", (PROCESS / "status").read_text())
    return int(kibibytes) * 1024


class CpuMeter:
    """Counts memory from its creation on."""

    def __init__(self) -> None:
        ctypes.CDLL(None).malloc_trim(0)
        # Some sandboxes lack this file. The peak is then that of the whole process.
        with suppress(OSError):
            (PROCESS / "clear_refs").write_text(RESET_PEAK_RESIDENT_SIZE)
        self._bytes_before = _resident_bytes("VmRSS")

    def peak_bytes(self) -> int:
        return max(_resident_bytes("VmHWM") - self._bytes_before, 0)

    def seconds(self, work: Callable[[], None]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def _timing_event() -> torch.cuda.Event:
    return torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call]


class CudaMeter:
    """Counts memory from its creation on."""

    def __init__(self) -> None:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        self._bytes_before = torch.cuda.memory_allocated()

    def peak_bytes(self) -> int:
        return torch.cuda.max_memory_allocated() - self._bytes_before

    def seconds(self, work: Callable[[], None]) -> float:
        start, end = _timing_event(), _timing_event()
        torch.cuda.synchronize()
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000
