"""Writes small runs' folders, so that a test can say exactly what happened in each."""

import json


def result(op, status="pass", **changes):
    ran = status not in ("skip", "unsupported")
    row = {
        "suite": "golden",
        "check": "values",
        "family": "unary",
        "op": op,
        "dtype": "f32",
        "direction": "forward",
        "status": status,
        "cases": 5 if ran else 0,
        "not_run": 0 if ran else 5,
        "worst_ratio": 0.2 if ran else 0,
    }
    if status == "fail":
        message = "result[3]: got 2, want 1 ± 0.002; 1 of 4 elements wrong"
        row["failures"] = [{"status": "fail", "cause": "result", "message": message, "count": 1}]
    return row | changes


def timings(nanoseconds, hardware="Test CPU"):
    """`nanoseconds` has the usual time of each "benchmark/side". Repetitions differ by 0.2%."""
    rows = [
        {
            "name": name,
            "run_type": "iteration",
            "real_time": time * (1 + step / 500),
            "time_unit": "ns",
        }
        for name, time in nanoseconds.items()
        for step in range(12)
    ]
    return {"context": {"assay_format": "1", "hardware": hardware}, "benchmarks": rows}


def write_run(folder, day, results, times=None, **settings):
    """A run that started on that day of March 2026."""
    environment = {
        "command": "check",
        "device": "cpu",
        "started": f"2026-03-{day:02}T02:00:00Z",
        "complete": True,
        "seed": 1,
        "build": {"libtorch": "2.11.0"},
    } | settings
    rows = [row | {"device": environment["device"]} for row in results]
    folder.mkdir(parents=True)
    document = {"format": 1, "environment": environment, "results": rows}
    (folder / "results.json").write_text(json.dumps(document))
    if times:
        (folder / "benchmarks.json").write_text(json.dumps(times))
    return folder
