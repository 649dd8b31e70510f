"""`assay watch`, which the driver starts: runs a script as Python would, and watches it."""

import argparse
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from assay.errors import Unjudged

if TYPE_CHECKING:
    from assay.watching.findings import Findings

HELD, FAILED, COULD_NOT_RUN = 0, 1, 2


class OnImportOfTorch:
    """The script may first set the variables that PyTorch reads as it loads."""

    def __init__(self, then: Callable[[], None]) -> None:
        self._then = then

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        sys.meta_path.remove(self)
        spec = find_spec(name)
        # Packages look for torch before they import it.
        sys.meta_path.insert(0, self)
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_go_on(module: ModuleType) -> None:
                sys.meta_path.remove(self)
                load(module)
                self._then()

            spec.loader.exec_module = load_and_go_on  # type: ignore[method-assign]
        return spec


def _ran_well(script: str, arguments: list[str]) -> bool:
    # A scheduler ends a run so, and its results are still wanted.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.argv = [script, *arguments]
    sys.path.insert(0, str(Path(script).resolve().parent))
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as end:
        if end.code:
            print(f"assay: {script} exited with {end.code}", file=sys.stderr)
        return not end.code
    except BaseException:
        traceback.print_exc()
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="assay watch")
    for flag in ("--catalogue", "--out", "--save-workload", "--fail-on"):
        parser.add_argument(flag)
    parser.add_argument("--with-data", action="store_true")
    end = sys.argv.index("--")
    args, (script, *arguments) = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    # The script may change its directory.
    out, workload_path = (
        Path(path).absolute() if path else None for path in (args.out, args.save_workload)
    )
    parent, stack = Path("out").absolute(), ExitStack()
    started: list[Findings] = []

    def start() -> None:
        from assay.watching.findings import Findings
        from assay.watching.watch import watching
        from assay.watching.workload import Workload

        findings = Findings(out, parent)
        findings.prepared_folder()
        findings.on_failure = lambda failure: print(
            f"assay: {failure.severity}: {failure.op} in {failure.location.place}",
            file=sys.stderr,
        )
        workload = Workload(workload_path, with_data=args.with_data) if workload_path else None
        stack.enter_context(watching(findings, {}, workload))
        started.append(findings)

    sys.meta_path.insert(0, OnImportOfTorch(start))
    with stack:
        complete = _ran_well(script, arguments)
    for findings in started:
        findings.write(args.fail_on, complete=complete)
        print(findings)
        if findings.fails(args.fail_on):
            return FAILED
    if not any(findings.judged for findings in started):
        raise Unjudged("no call of PyTorch was judged")
    return HELD if complete else COULD_NOT_RUN


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Unjudged as error:
        print(f"assay: {error}", file=sys.stderr)
        sys.exit(COULD_NOT_RUN)
