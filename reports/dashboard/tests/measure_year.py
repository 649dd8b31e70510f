"""Measures how long the dashboard over a year of nightly runs takes to build and to open.

Usage: measure_year.py ASSAY RUN SCRATCH. Each day has the results of the run RUN, the same again
as its raw pass, and made-up times.
"""

import datetime
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

NIGHTS = 365
BENCHMARKS = 230
SIDES = ["assay", "raw", "aten", "pytorch"]
REPETITIONS = 12
DISTINCT_TIMINGS = 7


def noisy_timings(seed):
    noise = random.Random(seed)
    rows = [
        {
            "name": f"op/{number}/realistic/{side}",
            "run_name": f"op/{number}/realistic/{side}",
            "run_type": "iteration",
            "repetitions": REPETITIONS,
            "repetition_index": repetition,
            "threads": 1,
            "iterations": 100,
            "real_time": 1000 * (number + 1) * noise.gauss(1, 0.02),
            "cpu_time": 1000 * (number + 1) * noise.gauss(1, 0.02),
            "time_unit": "ns",
            "bytes_per_second": 1e10 * noise.gauss(1, 0.02),
        }
        for number in range(BENCHMARKS)
        for side in SIDES
        for repetition in range(REPETITIONS)
    ]
    return json.dumps({"context": {"assay_format": "1", "hardware": "any"}, "benchmarks": rows})


def write_nights(run, folder):
    document = json.loads((run / "results.json").read_text())
    document["results"] += [row | {"switches": "--raw"} for row in document["results"]]
    text, started = json.dumps(document), document["environment"]["started"]
    nights = [folder / f"{day:03}" for day in range(NIGHTS)]
    for day, night in enumerate(nights):
        night.mkdir(parents=True)
        date = datetime.date(2026, 1, 1) + datetime.timedelta(day)
        (night / "results.json").write_text(text.replace(started, f"{date}T02:00:00Z"))
        if day < DISTINCT_TIMINGS:
            (night / "benchmarks.json").write_text(noisy_timings(day))
        else:
            os.link(nights[day % DISTINCT_TIMINGS] / "benchmarks.json", night / "benchmarks.json")
    return nights


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def seconds_to_open(site):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(offline=True)
        start = time.monotonic()
        page.goto((site / "index.html").as_uri())
        page.wait_for_selector("main[aria-busy=false]")
        page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
        return time.monotonic() - start


def main():
    assay, run, scratch = (Path(argument).absolute() for argument in sys.argv[1:])
    nights = write_nights(run, scratch / "nights")
    site = scratch / "site"
    start = time.monotonic()
    subprocess.run([assay, "report", *nights, "--baseline", nights[0], "--out", site], check=True)
    seconds = time.monotonic() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{megabytes(nights[0]):.1f} MB a night; the site has {megabytes(site):.0f} MB")
    print(f"built in {seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} CPU-seconds")
    print(f"peak memory {usage.ru_maxrss / 1024:.0f} MiB")
    print(f"opened in {seconds_to_open(site):.2f} s")


if __name__ == "__main__":
    main()
