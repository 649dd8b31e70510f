"""Times Assay's suites beside PyTorch's OpInfo tests, all on PyTorch's CPU ops and one thread.

    .venv/bin/python perf/opinfo_speed.py build/bin/assay

Each side is a process of its own, and its start-up counts. OpInfo needs the package expecttest.
"""

import argparse
import json
import resource
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

GENERATED = ["--suite", "property", "--check"]
# The flags of each of Assay's runs, the direction that counts, and OpInfo's nearest test.
RUNS = {
    "golden": (["--suite", "golden"], None, "reference"),
    "forward": ([*GENERATED, "differential-forward", "--cases", "20"], "forward", "reference"),
    "backward": ([*GENERATED, "differential-backward", "--cases", "10"], "backward", "gradcheck"),
}


def _gradcheck(op: Any, sample: Any) -> None:
    import torch

    def function(input: torch.Tensor) -> Any:
        return sample.output_process_fn_grad(op(input, *sample.args, **sample.kwargs))

    torch.autograd.gradcheck(function, [sample.input], fast_mode=True, raise_exception=False)


def opinfo_comparisons(test: str) -> int:
    """Over the ops that have a NumPy reference, in f64. A mismatch is a comparison too."""
    import torch
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_utils import TestCase

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    tests: Any = TestCase()
    is_forward, count = test == "reference", 0
    for op in op_db:
        is_wanted = op.ref is not None and (is_forward or op.supports_autograd)
        if not is_wanted or torch.float64 not in op.supported_dtypes("cpu"):
            continue
        samples: Any = op.reference_inputs if is_forward else op.sample_inputs
        for sample in samples("cpu", torch.float64, requires_grad=not is_forward):
            # PyTorch's own runs skip the calls that raise.
            with suppress(Exception):
                with suppress(AssertionError):
                    if is_forward:
                        tests.compare_with_reference(op, op.ref, sample, exact_dtype=False)
                    else:
                        _gradcheck(op, sample)
                count += 1
    return count


def _assay_comparisons(program: str, flags: list[str], direction: str | None) -> int:
    with TemporaryDirectory() as folder:
        command = [program, "check", "--subject", "torch", "--jobs", "1", "--out", folder, *flags]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        results = json.loads(Path(folder, "results.json").read_text())["results"]
    return sum(one["cases"] for one in results if direction in (None, one["direction"]))


def _rate(name: str, run: Callable[[], int]) -> float:
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, count = cpu_seconds(), run()
    seconds = cpu_seconds() - start
    print(f"{name}: {count} comparisons in {seconds:.1f} CPU-s, {count / seconds:.0f} a second")
    return count / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of assay")
    parser.add_argument("--only", choices=("reference", "gradcheck"), help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        print(opinfo_comparisons(args.only))
        return

    def in_a_process(test: str) -> int:
        printed = subprocess.check_output([sys.executable, __file__, args.program, "--only", test])
        return int(printed.split()[-1])

    theirs = {
        test: _rate(f"OpInfo {test}", partial(in_a_process, test))
        for test in ("reference", "gradcheck")
    }
    for name, (flags, direction, test) in RUNS.items():
        rate = _rate(f"Assay {name}", partial(_assay_comparisons, args.program, flags, direction))
        print(f"  {rate / theirs[test]:.2f} times OpInfo's {test}")


if __name__ == "__main__":
    main()
