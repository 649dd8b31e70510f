"""The long-lived process that answers the benchmark driver, as the subject's worker does."""

import argparse
import gc
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgpack
import torch

from assay.subjects.catalogue import read_catalogue
from assay_peer import calls, optimizers
from assay_peer.meters import PeakMemory, time_work
from assay_peer.training import Training
from assay_peer.transfers import Transfer
from assay_peer.workload import Context, Message, Unsupported, Workload
from assay_reference.framing import serve

KINDS: dict[str, Callable[[Message, Context], Workload]] = {
    "op": calls.OpCall,
    "overhead": calls.overhead,
    "training": Training,
    "optimizer": optimizers.OptimizerStep,
    "clipping": optimizers.Clipping,
    "transfer": Transfer,
}


def apply_switches(options: Message) -> None:
    torch.backends.cuda.matmul.allow_tf32 = options["tf32"]
    torch.backends.cudnn.allow_tf32 = options["tf32"]
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.backends.cudnn.benchmark = options["cudnn_autotune"]
    if options["deterministic"]:
        torch.use_deterministic_algorithms(True)


def _outcome(**numbers: float) -> Message:
    scalar = {"dtype": "f64", "shape": []}
    return {"outputs": [{"name": name, **scalar, "data": [x]} for name, x in numbers.items()]}


def _problem(error: Exception) -> Message:
    # PyTorch raises NotImplementedError for a dtype or a device that a kernel lacks.
    unsupported = isinstance(error, Unsupported | NotImplementedError)
    message = str(error) if unsupported else f"{type(error).__name__}: {error}"
    return _outcome() | {"problem": {"message": message, "unsupported": unsupported}}


class Peer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._workload: Workload | None = None
        self._memory: PeakMemory | None = None

    def respond(self, frame: bytes) -> bytes:
        """Never raises: one bad workload must not end the peer."""
        try:
            return bytes(msgpack.packb(self._answer(msgpack.unpackb(frame))))
        except Exception as error:
            return bytes(msgpack.packb(_problem(error)))

    def _answer(self, request: Message) -> Message:
        action = request["do"]
        if action == "describe":
            return {"torch": str(torch.__version__)}
        if action == "bench_load":
            self._load(request["workload"])
            return _outcome()
        if action == "bench_digest":
            return _outcome(digest=self._loaded().digest(request["side"]))
        if action == "bench_time":
            return self._time(request["side"], request["iterations"], request["batches"])
        raise ValueError(f"expected a benchmark's request but received {action!r}")

    def _loaded(self) -> Workload:
        if self._workload is None:
            raise ValueError("expected a loaded workload but received none")
        return self._workload

    def _load(self, description: Message) -> None:
        self._workload = None
        if description["kind"] not in KINDS:
            raise Unsupported(f"PyTorch has no workload of the kind {description['kind']!r}")
        if "optimizer" in description:
            optimizers.import_lazy_modules()
        gc.collect()
        # What is left is PyTorch's own, and later collections need not walk it again.
        gc.freeze()
        torch.set_num_threads(1)
        device = self._context.device
        if device.type == "cuda":
            torch.cuda.set_device(device.index or 0)
        self._memory = PeakMemory(device) if description.get("peak_memory") else None
        self._workload = KINDS[description["kind"]](description, self._context)

    def _time(self, side: str, iterations: int, batches: int) -> Message:
        batch = partial(self._loaded().repeat, side, iterations)
        fastest = min(time_work(self._context.device, batch) for _ in range(batches))
        numbers = {name: total / iterations for name, total in fastest._asdict().items()}
        if self._memory is not None:
            numbers["peak_bytes"] = self._memory.bytes()
        return _outcome(**numbers)


def main() -> None:
    parser = argparse.ArgumentParser(description="`assay bench` starts this worker.")
    parser.add_argument("--catalogue", type=Path, required=True)
    parser.add_argument("options", type=json.loads)
    args = parser.parse_args()
    apply_switches(args.options)
    context = Context(torch.device(args.options["device"]), read_catalogue(args.catalogue))
    serve(Peer(context).respond)
