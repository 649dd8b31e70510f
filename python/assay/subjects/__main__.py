"""The worker for Python frameworks, which the driver starts. See docs/protocol.md."""

import argparse
import gc
import importlib
import json
import resource
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgpack

from assay.subjects import timing
from assay.subjects.adapter import Adapter, AdapterError, installed_frameworks, load_adapter
from assay.subjects.arrays import Message
from assay.subjects.catalogue import read_catalogue
from assay.subjects.execute import REQUESTS, execute, optional_keys, problem_of
from assay_reference.framing import serve

# A framework that compiles keeps every program, so a worker that has grown this much is replaced.
MOST_GROWTH_KIB = 1 << 20


def _peak_memory_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class Worker:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._catalogue = read_catalogue(args.catalogue)
        self._adapter: Adapter
        self._bench: timing.Bench
        self._memory_at_start = 0

    def _start(self) -> Message:
        if not self._args.subject:
            return {"frameworks": installed_frameworks()}
        for module in self._args.imports:
            importlib.import_module(module)
        adapter = self._adapter = load_adapter(self._args.subject, self._catalogue)
        options: dict[str, Any] = json.loads(self._args.options)
        if adapter.start is None and options["device"] != "cpu":
            raise AdapterError(f"{adapter.NAME} has no device {options['device']}")
        lacks = (adapter.start(options) if adapter.start else None) or {}
        # The driver looks at a case's tensors, and not at a dtype that it converts to.
        dtypes = {name: dtype for name, dtype in adapter.DTYPES.items() if name not in lacks}
        self._adapter = replace(adapter, DTYPES=dtypes)
        # Or each full collection would walk the whole framework.
        gc.freeze()
        self._memory_at_start = _peak_memory_kib()
        description = {
            "protocol": 1,
            "name": adapter.NAME,
            "version": str(adapter.VERSION),
            "uses": dict(adapter.USES),
            "ops": list(adapter.OPS),
            "dtypes": list(dtypes),
            "lacks": dict(lacks),
            "requests": REQUESTS if adapter.fill else (),
            "layouts": adapter.view is not None,
            "takes": optional_keys(adapter),
            "conventions": [convention.message() for convention in adapter.CONVENTIONS],
        }
        limits = {"cases_per_op": adapter.CASES_PER_OP, "ops_per_run": adapter.OPS_PER_RUN}
        return description | {name: limit for name, limit in limits.items() if limit}

    def _describe(self) -> Message:
        try:
            return self._start()
        except AdapterError as error:
            return {"error": str(error)}
        except Exception:
            return {"error": f"{self._args.subject} did not start:\n{traceback.format_exc(-3)}"}

    def _time(self, request: Message) -> Message:
        try:
            if request["do"] != "bench_load":
                return self._bench.answer(request)
            self._bench = timing.Bench(self._adapter, self._catalogue, request["workload"])
        except Exception as error:
            return {"problem": problem_of(error)}
        return {"outputs": []}

    def respond(self, frame: bytes) -> bytes:
        request = msgpack.unpackb(frame)
        if request["do"] == "describe":
            reply = self._describe()
        elif request["do"] in ("run", *REQUESTS):
            reply = execute(self._adapter, self._catalogue[request["case"]["op"]], request)
            reply["retire"] = _peak_memory_kib() - self._memory_at_start > MOST_GROWTH_KIB
        elif request["do"] in timing.REQUESTS:
            reply = self._time(request)
        else:
            reply = {"problem": problem_of(NotImplementedError(request["do"]))}
        return bytes(msgpack.packb(reply))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalogue", type=Path, required=True)
    parser.add_argument("--subject", help="without it, describe names the installed frameworks")
    parser.add_argument("--import", dest="imports", action="append", default=[])
    parser.add_argument("options", nargs="?")
    serve(Worker(parser.parse_args()).respond)


if __name__ == "__main__":
    main()
