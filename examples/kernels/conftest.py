"""Runs the kernels on the GPU, or else under Triton's interpreter on the CPU."""

import os
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import pytest
import torch

# Triton reads this as each kernel is defined.
os.environ.setdefault("TRITON_INTERPRET", "0" if torch.cuda.is_available() else "1")
INTERPRETED = os.environ["TRITON_INTERPRET"] == "1"


def why_not() -> str | None:
    if not INTERPRETED and not torch.cuda.is_available():
        return "there is no CUDA device"
    try:
        version = metadata.version("triton")
    except metadata.PackageNotFoundError:
        return "triton is not installed"
    if INTERPRETED and tuple(map(int, version.split(".")[:2])) < (3, 9):
        return f"the interpreter needs triton 3.9 under a recent NumPy, but this is {version}"
    return None


class Module(pytest.Module):
    def collect(self):
        if reason := why_not():
            pytest.skip(reason)
        return super().collect()


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Module:
    return Module.from_parent(parent, path=module_path)


@pytest.fixture(params=[torch.float32, torch.float16, torch.bfloat16], ids=["f32", "f16", "bf16"])
def dtype(request: pytest.FixtureRequest) -> torch.dtype:
    if INTERPRETED and request.param == torch.bfloat16:
        pytest.skip("the interpreter's casts to bf16 truncate")
    return request.param


@pytest.fixture
def randn() -> Callable[..., torch.Tensor]:
    """The same values on every device. They require gradients, so that those are judged too."""
    generator = torch.Generator().manual_seed(0)

    def draw(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
        values = torch.randn(shape, generator=generator)
        return values.to("cpu" if INTERPRETED else "cuda", dtype).requires_grad_()

    return draw


@pytest.fixture(autouse=True)
def no_saved_failures(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    """Each search here must find its mistake anew. Your own tests should keep ./.assay."""
    monkeypatch.setenv("ASSAY_FAILURES", str(tmp_path))


def pytest_configure(config: pytest.Config) -> None:
    # The interpreter computes with NumPy, which warns of every overflow.
    config.addinivalue_line("filterwarnings", "ignore::RuntimeWarning:triton")
