"""What the op library takes from the machine and from the wheel."""

import importlib.util
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from driver import BUILD, check

COMPILE_A_KERNEL = """
import ctypes, sys
ctypes.CDLL(sys.argv[1])
nvrtc, program = ctypes.CDLL(sys.argv[2]), ctypes.c_void_p()
source = b"__global__ void sine(float* x) { *x = sinf(*x); }"
assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"sine.cu", 0, None, None) == 0
assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
print(*{line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "nvrtc-builtins" in line})
"""


def capability(folder, **environment):
    run = check(folder, "--suite golden --op gelu,addcmul,logsumexp --jobs 1", **environment)
    assert run.status == 0, run.output
    return run.document["environment"]["build"]["cpu_capability"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the capabilities are x86-64's")
def test_a_run_uses_the_widest_vectors_unless_it_is_stepped_down(tmp_path, monkeypatch):
    monkeypatch.delenv("ATEN_CPU_CAPABILITY", raising=False)
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if not {"avx2", "fma"} <= flags:
        pytest.skip("this processor has nothing to step down from")
    widest = "AVX512" if {"avx512vl", "avx512bw", "avx512dq"} <= flags else "AVX2"
    assert capability(tmp_path / "widest") == widest
    assert capability(tmp_path / "avx2", ATEN_CPU_CAPABILITY="avx2") == "AVX2"
    assert capability(tmp_path / "plain", ATEN_CPU_CAPABILITY="default") not in ("AVX2", "AVX512")


def test_nvrtc_compiles_with_the_builtins_of_its_own_wheel():
    torch = importlib.util.find_spec("torch")
    wheels = torch and Path(torch.origin).parent.with_name("nvidia")
    nvrtc = wheels and next(wheels.glob("*/lib/libnvrtc.so.*"), None)
    if not nvrtc or "ASSAY_TORCH_PREFIX:PATH=\n" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("this build's libtorch is no CUDA wheel")
    command = [sys.executable, "-c", COMPILE_A_KERNEL, BUILD / "lib/libassay.so", nvrtc]
    loaded = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert Path(loaded.strip()).parent == nvrtc.resolve().parent
