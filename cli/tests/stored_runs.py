"""Run folders for the tests of the commands that read them."""

import json
import shutil

from driver import Run, assay


def rewrite(folder, document):
    folder.mkdir(exist_ok=True)
    (folder / "results.json").write_text(json.dumps(document, indent=1))
    return Run(0, "", folder)


def edited(run, folder, environment=None, where=None, **changes):
    """A copy of the run, with the changes made to each result that has the items of `where`."""
    shutil.copytree(run.folder, folder)
    document = run.document
    document["environment"] |= environment or {}
    rows = [row for row in document["results"] if (where or {}).items() <= row.items()]
    assert rows
    for row in rows:
        row.update(changes)
    return rewrite(folder, document)


def with_times(run, times, hardware="a processor"):
    """Gives the run a benchmarks.json, with about those seconds for each side of a benchmark."""
    repetitions = [
        {"name": name, "run_type": "iteration", "real_time": seconds * noise, "time_unit": "s"}
        for name, seconds in times.items()
        for noise in (1 + index / 1000 for index in range(12))
    ]
    document = {"context": {"assay_format": "1", "hardware": hardware}, "benchmarks": repetitions}
    (run.folder / "benchmarks.json").write_text(json.dumps(document))
    return run


def command(*arguments, folder=None):
    done = assay(*arguments)
    return Run(done.returncode, done.stdout + done.stderr, folder)
