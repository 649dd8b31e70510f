"""Times a case through an adapter, for `assay bench`."""

from time import perf_counter, process_time

import numpy as np

from assay.subjects.adapter import Adapter
from assay.subjects.arrays import Message, message_of
from assay.subjects.catalogue import Signature
from assay.subjects.execute import Execution

REQUESTS = ("bench_load", "bench_digest", "bench_time")
SIDE = "assay"


def _reply(**numbers: float) -> Message:
    return {"outputs": [message_of(name, np.array(x, np.float64)) for name, x in numbers.items()]}


class Bench:
    """A call's time includes reading its outputs, since some frameworks compute only then."""

    def __init__(
        self, adapter: Adapter, catalogue: dict[str, Signature], workload: Message
    ) -> None:
        if workload["kind"] != "op" or workload["case"]["op"] not in adapter.OPS:
            raise NotImplementedError("a framework is timed only on calls of its own ops")
        case = workload["case"]
        if adapter.set_threads:
            adapter.set_threads(case.get("threads", 1))
        execution = Execution(adapter, catalogue[case["op"]], case)
        self._call = execution.backward if "upstream" in case else execution.forward
        self._digest_of: str = workload["digest_of"]

    def answer(self, request: Message) -> Message:
        if request["side"] != SIDE:
            raise NotImplementedError(f"a framework has no side {request['side']}")
        if request["do"] == "bench_digest":
            outputs = self._call()
            names = (name for name in outputs if name.startswith(self._digest_of))
            values = outputs[next(names, next(iter(outputs)))].astype(np.float64)
            return _reply(digest=np.abs(values).mean() if values.size else 0)
        count, batches = request["iterations"], []
        for _ in range(request["batches"]):
            start, cpu_start = perf_counter(), process_time()
            for _ in range(count):
                self._call()
            batches.append((perf_counter() - start, process_time() - cpu_start))
        seconds, cpu_seconds = min(batches)
        return _reply(seconds=seconds / count, cpu_seconds=cpu_seconds / count)
