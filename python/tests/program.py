"""Runs the command `assay`: an installed one, or that of the build."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("ASSAY_PROGRAM") or Path(os.environ["ASSAY_BUILD_DIR"], "bin", "assay")


def assay(*args, **options):
    return subprocess.run([PROGRAM, *map(str, args)], capture_output=True, text=True, **options)


def check(folder, source, *args, **options):
    """Judges an adapter with this source. The finished process has the run's `results`."""
    adapter = folder / "adapter.py"
    adapter.write_text(source)
    done = assay(
        "check", "--subject", adapter, "--jobs", 1, "--out", folder / "out", *args, **options
    )
    results = folder / "out" / "results.json"
    done.results = json.loads(results.read_text())["results"] if results.exists() else []
    done.failures = [failure for result in done.results for failure in result.get("failures", [])]
    return done
