"""Measures `check` and `search` on the corpus: `python -m calibration.measure`, from python/.

The unit is a kernel in one dtype. Each outcome is appended to a JSON-lines file, and one that is
already there is not measured again, so delete the file after a change to Assay or to a kernel.
Seconds are those of the processor, so that a busy machine gives the same figures.
"""

import argparse
import json
import os
import warnings
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

from tqdm import tqdm

import assay
from calibration.corpus import DTYPES, SETS, load
from calibration.direct import Example
from calibration.tables import tables

PARTS = ("check-faulty", "search-faulty", "check-sound", "search-sound", "baselines")
KEY = ("set", "problem", "kernel", "dtype", "seed", "part", "time")
# Added to the seed of a search that is tried again.
RETRY = 1000


def outcome_of(judge, *args, **options):
    """Its "outcome" is "pass", "mismatch", "unjudged", or "error" for any other exception."""
    start, report, message = process_time(), None, ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome, report = "pass", judge(*args, **options)
        except assay.Mismatch as error:
            outcome, report = "mismatch", error.report
            # What follows a blank line is the test to paste.
            message = str(report).partition("\n\n")[0]
        except assay.Unjudged as error:
            outcome, message = "unjudged", str(error)
        except Exception as error:
            outcome, message = "error", f"{type(error).__name__}: {error}"
    return {
        "outcome": outcome,
        "seconds": round(process_time() - start, 3),
        "cases": report.cases if report else 0,
        "refused": report.refused if report else 0,
        "message": message,
        "warnings": sorted({str(warning.message) for warning in caught}),
    }


class Outcomes:
    """The JSON-lines file."""

    def __init__(self, path):
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.records = {self._key(record): record for record in map(json.loads, lines)}

    @staticmethod
    def _key(record):
        return tuple(record[name] for name in KEY)

    def get(self, label, measure):
        if (key := self._key(label)) not in self.records:
            self.records[key] = label | measure()
            with self._path.open("a") as file:
                file.write(json.dumps(self.records[key]) + "\n")
        return self.records[key]


class Measurement:
    """Of one problem's kernels, on the example of one dtype and seed."""

    def __init__(self, outcomes, set_name, problem, dtype, seed, time):
        self._outcomes, self._problem, self._seed, self._time = outcomes, problem, seed, time
        self._args = problem.arguments(DTYPES[dtype], seed)
        self._label = {"set": set_name, "problem": problem.name, "dtype": dtype, "seed": seed}

    @cached_property
    def _example(self):
        return Example(self._problem, self._args)

    def _get(self, kernel, part, measure, time=None):
        label = {"kernel": kernel.name, "fault": kernel.fault, "part": part, "time": time}
        return self._outcomes.get(self._label | label, lambda: measure(kernel))

    def _shows(self, kernel):
        return bool(kernel.fault) and self._example.shows(self._example.run(kernel.function))

    def _check(self, kernel):
        found = outcome_of(assay.check, kernel.function, self._problem.formula, *self._args)
        return {"shows": self._shows(kernel)} | found

    def _search_once(self, kernel, seed):
        options = {"seed": seed, "time": self._time, "shapes": self._problem.shapes}
        # A failure saved by an earlier search would be found at once.
        with (
            TemporaryDirectory() as folder,
            patch.dict(os.environ, ASSAY_FAILURES=folder),
            patch("assay.kernels.search.monotonic", process_time),
            patch("assay.kernels.explorer.monotonic", process_time),
            patch("assay.kernels.search.SECONDS_FOR_SHRINKING", 0),
        ):
            return outcome_of(
                assay.search, kernel.function, self._problem.formula, *self._args, **options
            )

    def _search(self, kernel):
        found = self._search_once(kernel, self._seed)
        if not kernel.fault and found["outcome"] == "mismatch":
            found["again"] = self._search_once(kernel, self._seed + RETRY)
        return found

    def _baselines(self, kernel):
        alarms = self._example.alarms(self._example.run(kernel.function))
        return {"shows": self._shows(kernel), "alarms": alarms}

    def run(self, kernel, parts):
        kind = "faulty" if kernel.fault else "sound"
        if "baselines" in parts:
            self._get(kernel, "baselines", self._baselines)
        if f"check-{kind}" in parts:
            self._get(kernel, "check", self._check)
        if f"search-{kind}" not in parts:
            return
        if kernel.fault:
            checked = self._get(kernel, "check", self._check)
            if checked["shows"] or checked["outcome"] == "mismatch":
                return
        self._get(kernel, "search", self._search, self._time)


def parse(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--set", nargs="+", choices=SETS, default=SETS)
    add("--problem", nargs="+", help="default: all")
    add("--kernel", nargs="+", help="default: all")
    add("--dtype", nargs="+", choices=DTYPES, default=list(DTYPES))
    add(
        "--seeds",
        nargs="+",
        type=int,
        default=[1, 2, 3, 4, 5],
        help="of the example; faulty kernels and searches use only the first",
    )
    add("--parts", nargs="*", choices=PARTS, default=PARTS, help="with none, only print the tables")
    add("--time", type=float, default=10.0, help="seconds for each search")
    add("--out", type=Path, default=Path("calibration.jsonl"), help="the file of outcomes")
    options = parser.parse_args(argv)
    problems = [(name, problem) for name in options.set for problem in load(name)]
    chosen = [(s, p) for s, p in problems if not options.problem or p.name in options.problem]
    if unknown := set(options.problem or ()) - {p.name for _, p in chosen}:
        parser.error(f"no such problem: {', '.join(sorted(unknown))}")
    if unknown := set(options.kernel or ()) - {k.name for _, p in chosen for k in p.kernels}:
        parser.error(f"no such kernel: {', '.join(sorted(unknown))}")
    return options, chosen


def main(argv=None):
    options, problems = parse(argv)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    outcomes, work = Outcomes(options.out), []
    for seed in options.seeds:
        is_first = seed == options.seeds[0]
        parts = set(options.parts) - (set() if is_first else {"search-sound"})
        for set_name, problem in problems:
            for dtype in options.dtype:
                measurement = Measurement(outcomes, set_name, problem, dtype, seed, options.time)
                work += [
                    (measurement, kernel, parts)
                    for kernel in problem.kernels
                    if DTYPES[dtype] in kernel.dtypes
                    and (is_first or not kernel.fault)
                    and (not options.kernel or kernel.name in options.kernel)
                ]
    for measurement, kernel, parts in tqdm(work, delay=2, disable=None):
        measurement.run(kernel, parts)
    records = [r for r in outcomes.records.values() if r["time"] in (None, options.time)]
    print(tables(records, options.time))


if __name__ == "__main__":
    main()
