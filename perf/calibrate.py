"""Measures how often `assay compare` cries wolf on this machine, and what it catches.

It runs the benchmarks again and again on one build, each time with another op slowed down, and
compares each run with the one before. A regression of that op's realistic benchmark is a catch.
One of a benchmark that is not named after the op is a false alarm. Runs that are there are kept.
"""

import argparse
import os
import re
import subprocess
from pathlib import Path

# Those that cli/tests/subjects/slow.cpp can slow down.
OPS = (
    "mul",
    "matmul",
    "exp",
    "gelu",
    "sum",
    "softmax",
    "gather",
    "mse_loss",
    "group_norm",
    "conv1d",
)


def bench(build: Path, folder: Path, op: str, percent: float) -> None:
    if (folder / "results.json").exists():
        return
    command = [build / "bin/assay", "bench", "--no-peers", "--jobs", "1", "--out", folder]
    subprocess.run(
        [*map(str, command), "--subject", str(build / "subjects/slow.so")],
        env=os.environ | {"SLOW_OP": op, "SLOW_PERCENT": str(percent)},
        stdout=subprocess.DEVNULL,
        check=True,
    )


def slower_benchmarks(build: Path, old: Path, new: Path) -> set[str]:
    done = subprocess.run(
        [build / "bin/assay", "compare", old, new], capture_output=True, text=True, check=False
    )
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    (listing,) = re.findall(r"^slower .*\n((?:  .*\n)+)", done.stdout, re.MULTILINE) or [""]
    return {line.partition(":")[0].strip() for line in listing.splitlines()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the tests built")
    parser.add_argument("out", type=Path, help="where the runs go")
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--percent", type=float, default=20, help="the planted slowdown")
    args = parser.parse_args()

    bench(args.build, args.out / "0", "", 0)
    catches = false_alarms = 0
    for number in range(1, args.comparisons + 1):
        op = OPS[number % len(OPS)]
        old, new = args.out / str(number - 1), args.out / str(number)
        bench(args.build, new, op, args.percent)
        slower = slower_benchmarks(args.build, old, new)
        caught = f"op/{op}/realistic" in slower
        innocent = sorted(name for name in slower if name.split("/")[1] != op)
        catches += caught
        false_alarms += bool(innocent)
        print(f"{op}: {'caught' if caught else 'MISSED'}; false alarms: {innocent}", flush=True)
    print(f"of {args.comparisons}: {catches} caught, {false_alarms} with a false alarm")


if __name__ == "__main__":
    main()
