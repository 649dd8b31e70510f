"""The PyTorch peer, through its requests."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest

from assay.subjects.catalogue import read_catalogue
from assay.subjects.operands import GUARD_ELEMENTS
from assay_reference.framing import LENGTH

torch = pytest.importorskip("torch")

from assay_peer import calls  # noqa: E402
from assay_peer.tensors import read_tensor  # noqa: E402
from assay_peer.worker import Peer  # noqa: E402
from assay_peer.workload import Context  # noqa: E402

CATALOGUE = Path(os.environ["ASSAY_BUILD_DIR"]) / "share" / "assay" / "catalogue.json"
CONTEXT = Context(torch.device("cpu"), read_catalogue(CATALOGUE))


def tensor(values, **more):
    array = np.array(values, np.float32)
    return {"dtype": "f32", "shape": list(array.shape), "data": array.tobytes(), **more}


def op(name, digest_of="result", differentiable=(), case=None, **args):
    case = {"op": name, "args": args} | (case or {})
    return {"kind": "op", "case": case, "digest_of": digest_of, "differentiable": differentiable}


def backward(name, upstream, digest_of, differentiable, **args):
    return op(name, digest_of, differentiable, {"upstream": [tensor(upstream)]}, **args)


class Driver:
    def __init__(self, workload):
        self.peer = Peer(CONTEXT)
        self.loaded = self.ask("bench_load", workload=workload)

    def ask(self, action, **request):
        return msgpack.unpackb(self.peer.respond(msgpack.packb({"do": action, **request})))

    def numbers(self, action, **request):
        reply = self.ask(action, side="pytorch", **request)
        assert "problem" not in self.loaded | reply
        return {output["name"]: output["data"][0] for output in reply["outputs"]}

    def digest(self):
        return self.numbers("bench_digest")["digest"]

    def time(self, iterations, batches=1):
        return self.numbers("bench_time", iterations=iterations, batches=batches)


PAIR = {"a": tensor([1, -3]), "b": tensor([2, 4])}
IN_PLACE = {"t": PAIR["a"], "other": PAIR["b"]}
DIGESTS = {
    "a tensor": (op("mul", **PAIR), 7),
    "a number": (op("all_finite", t=PAIR["a"]), 1),
    "the first of several": (op("topk", t=PAIR["b"], k=1, dim=0, largest=1, sorted=1), 4),
    "a dtype": (op("to_dtype", t=tensor([1.75]), dtype=3), 1),
    "a list": (op("foreach_mul_scalar_", "tensors", tensors=[*PAIR.values()], scalar=3.0), 6),
    "a gradient": (backward("mul", [1, 2], "grad.a", ["a", "b"], **PAIR), 5),
    "in place": (backward("mul_", [1, 2], "t", ["t", "other"], **IN_PLACE), 7),
    "in place, backward": (backward("mul_", [1, 2], "grad.t", ["t", "other"], **IN_PLACE), 5),
    "backward itself": (op("backward_with", "grad.t", t=PAIR["a"], grad=PAIR["b"]), 3),
    "overhead of add": ({"kind": "overhead", "call": "add"}, 3),
    "overhead of a view": ({"kind": "overhead", "call": "view"}, 1.5),
}


@pytest.mark.parametrize("name", DIGESTS)
def test_a_digest_is_the_mean_magnitude_of_its_output(name):
    workload, want = DIGESTS[name]
    assert Driver(workload).digest() == want


def test_every_iteration_of_every_batch_runs():
    driver = Driver(op("add_scalar_", "t", t=tensor([0]), scalar=1.0))
    assert driver.time(iterations=7, batches=3).keys() == {"seconds", "cpu_seconds"}
    assert driver.digest() == 7 * 3 + 1


def test_gradients_do_not_pile_up_over_iterations():
    driver = Driver(DIGESTS["a gradient"][0])
    driver.time(iterations=4)
    # The last iteration's, and the digest's own.
    assert driver.digest() == 2 * 5


def test_peak_memory_is_that_of_the_latest_workload():
    def peak_mebibytes(mebibytes):
        ones = op("ones", shape=[mebibytes << 18], dtype=6) | {"peak_memory": True}
        return Driver(ones).time(iterations=2)["peak_bytes"] >> 20

    assert peak_mebibytes(128) == pytest.approx(128, abs=8)
    assert peak_mebibytes(48) == pytest.approx(48, abs=8)


def test_threads_last_for_one_workload():
    Driver(op("mul", case={"threads": 3}, **PAIR))
    assert torch.get_num_threads() == 3
    Driver(DIGESTS["overhead of add"][0])
    assert torch.get_num_threads() == 1


@pytest.mark.parametrize(("strides", "offset"), [([1, 2], 0), ([7, 2], 3), ([0, 1], 1)])
def test_a_tensor_has_its_layout(strides, offset):
    values = [[1, 2, 3], [1, 2, 3]]
    read = read_tensor(tensor(values, strides=strides, offset=offset))
    assert (read.tolist(), list(read.stride())) == (values, strides)
    assert read.storage_offset() == GUARD_ELEMENTS + offset


def test_settings_are_worked_out_before_the_loop():
    arguments = {"pred": torch.ones(1), "target": torch.ones(1), "reduction": 1, "log_target": 1}
    call = calls.call_of(CONTEXT.catalogue["kl_div_loss"], arguments)
    assert ast.unparse(call) == "F.kl_div(_pred, _target, reduction='mean', log_target=True)"


def test_new_tensors_are_made_on_the_device():
    call = calls.call_of(CONTEXT.catalogue["eye"], {"n": 2, "dtype": torch.float32})
    calls.create_on_device(call)
    names = {"torch": torch, "_dtype": torch.float32, "_device": "meta"}
    assert eval(ast.unparse(call), names).is_meta
    assert read_tensor(PAIR["a"], torch.device("meta")).is_meta


def test_what_it_cannot_do_is_unsupported_and_an_error_is_a_failure():
    assert Driver({"kind": "unheard of"}).loaded["problem"]["unsupported"]
    assert Driver(op("unheard_of", t=PAIR["a"])).loaded["problem"]["unsupported"]
    mismatched = Driver(op("mul", a=tensor([1, 2, 3]), b=tensor([1, 2])))
    assert not mismatched.ask("bench_digest", side="pytorch")["problem"]["unsupported"]


def test_a_failed_load_leaves_no_older_workload_to_time():
    driver = Driver(DIGESTS["a tensor"][0])
    assert "problem" in driver.ask("bench_load", workload={"kind": "op"})
    assert "received none" in driver.ask("bench_digest", side="pytorch")["problem"]["message"]


def test_the_process_goes_on_after_a_damaged_request():
    options = {"device": "cpu", "tf32": False, "cudnn_autotune": False, "deterministic": False}
    frames = [b"\xc1", msgpack.packb({"do": "describe"})]
    replies = subprocess.run(
        [sys.executable, "-B", "-m", "assay_peer", "--catalogue", CATALOGUE, json.dumps(options)],
        input=b"".join(LENGTH.pack(len(frame)) + frame for frame in frames),
        capture_output=True,
        check=True,
    ).stdout
    first_end = LENGTH.size + LENGTH.unpack_from(replies)[0]
    assert "problem" in msgpack.unpackb(replies[LENGTH.size : first_end])
    assert msgpack.unpackb(replies[first_end + LENGTH.size :]) == {"torch": torch.__version__}
