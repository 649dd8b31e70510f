import os
import signal
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest
from support.calls import call, normal, request

from assay_reference.framing import LENGTH

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "src")}


@pytest.fixture
def worker():
    command = [sys.executable, "-m", "assay_reference"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        yield process
    assert process.returncode == 0


def exchange(worker, message):
    frame = message if isinstance(message, bytes) else msgpack.packb(message)
    worker.stdin.write(LENGTH.pack(len(frame)) + frame)
    worker.stdin.flush()
    (length,) = LENGTH.unpack(worker.stdout.read(LENGTH.size))
    return msgpack.unpackb(worker.stdout.read(length))


def test_describes_itself(worker):
    reply = exchange(worker, {"do": "describe"})
    assert set(reply["versions"]) == {"python", "numpy", "scipy", "mpmath"}
    assert reply["ops"]["matmul"]["accuracy"] == "accumulated"


def test_goes_on_after_bad_requests_and_an_interrupt(worker):
    assert "error" in exchange(worker, b"\xc1")
    assert "no op named nothing" in exchange(worker, request(call("nothing")))["error"]
    invalid = call("add", a=normal(2), b=normal(3))
    assert "broadcast" in exchange(worker, request(invalid))["rejected"]
    worker.send_signal(signal.SIGINT)
    (output,) = exchange(worker, request(call("add", a=normal(2), b=normal(2))))["outputs"]
    assert (output["name"], output["dtype"], output["shape"]) == ("result", "f64", [2])


def test_loads_neither_torch_nor_the_slow_libraries():
    script = "import sys, assay_reference.worker as w; w.describe(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True)
    assert "assay_reference.ops.unary" in modules.split()
    assert not {"torch", "scipy", "mpmath"} & set(modules.split())


def test_no_source_imports_torch():
    sources = list(Path(ENVIRONMENT["PYTHONPATH"]).rglob("*.py"))
    assert sources
    for source in sources:
        text = source.read_text(encoding="utf-8")
        assert "import torch" not in text and "from torch" not in text, source
