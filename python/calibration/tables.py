"""The figures of a measurement, in Markdown."""

from statistics import median

from calibration.corpus import SETS

BASELINES = {
    "assert_close": "`torch.testing.assert_close`",
    "allclose": "`allclose` at 1e-2",
    "flash": "flash-attention's rule",
}


def _table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _share(records, counts):
    count = sum(map(counts, records))
    return f"{count} of {len(records)} ({count / len(records):.1%})" if records else "-"


def _failed(record):
    return record["outcome"] == "mismatch"


def _without_verdict(records):
    return [sum(r["outcome"] == outcome for r in records) for outcome in ("unjudged", "error")]


def _unit(record):
    return tuple(record[name] for name in ("set", "problem", "kernel", "dtype", "seed"))


def _of(records, part, kind):
    """`kind` is "sound", "shows" or "hidden". Only hidden faults are searched for."""
    return [
        r
        for r in records
        if r["part"] == part
        and kind == ("sound" if not r["fault"] else "shows" if r.get("shows") else "hidden")
    ]


def _sizes(records):
    kernels = {(*_unit(r)[:3], bool(r["fault"])) for r in records}
    faulty = sum(kernel[3] for kernel in kernels)
    return [[len({kernel[:2] for kernel in kernels}), len(kernels) - faulty, faulty]]


def _on_the_example(records):
    kinds = ("shows", "hidden", "sound")
    checks = [_of(records, "check", kind) for kind in kinds]
    rows = [["`assay.check`", *(_share(each, _failed) for each in checks)]]
    for name, title in BASELINES.items():
        each = (_of(records, "baselines", kind) for kind in kinds)
        rows.append([title, *(_share(one, lambda r, name=name: r["alarms"][name]) for one in each)])
    return rows


def _hidden(records):
    checks, searches = _of(records, "check", "hidden"), _of(records, "search", "hidden")
    caught = [r for r in checks if _failed(r)]
    seconds = [r["seconds"] for r in searches if _failed(r)]
    times = [f"{pick(seconds):.1f}" if seconds else "-" for pick in (median, max)]
    waiting = len(checks) - len(caught) - len(searches)
    # Until all are searched, those that `check` caught would weigh too much.
    both = "-" if waiting else _share(caught + searches, _failed)
    return [[both, len(caught), _share(searches, _failed), *times, waiting]]


def _alarms(records):
    checks, searches = _of(records, "check", "sound"), _of(records, "search", "sound")
    repeats = sum(_failed(r["again"]) for r in searches if "again" in r)
    return [
        ["`check`", _share(checks, _failed), "-", *_without_verdict(checks), len(checks)],
        [
            "`search`",
            _share(searches, _failed),
            repeats,
            *_without_verdict(searches),
            sum(r["cases"] for r in searches),
        ],
    ]


def _surprise(record):
    if record["part"] == "baselines":
        return None
    if record["outcome"] in ("unjudged", "error"):
        return record["outcome"]
    if not record["fault"]:
        repeats = "again" in record and _failed(record["again"])
        return "false alarm" + ", repeated" * repeats if _failed(record) else None
    is_due = record["part"] == "search" or record["shows"]
    return "miss" if is_due and not _failed(record) else None


def tables(records, time):
    groups = {name: own for name in SETS if (own := [r for r in records if r["set"] == name])}
    if len(groups) > 1:
        groups["both"] = records

    def by_set(title, header, rows_of):
        rows = [[name, *row] for name, own in groups.items() for row in rows_of(own)]
        return _table(title, ["Set", *header], rows)

    surprises = sorted([what, r["part"], *_unit(r)] for r in records if (what := _surprise(r)))
    return "\n\n".join(
        [
            by_set("Measured", ["Problems", "Sound kernels", "Faulty kernels"], _sizes),
            by_set(
                "On the example",
                ["Check", "Caught of the faults that show", "Caught of the others", "False alarms"],
                _on_the_example,
            ),
            by_set(
                f"Faults that do not show, with searches of {time:g} s",
                [
                    "Found",
                    "By `check`",
                    "By `search`",
                    "Median seconds",
                    "Most seconds",
                    "Not yet searched",
                ],
                _hidden,
            ),
            by_set(
                "Sound kernels",
                ["Call", "False alarms", "Repeated", "Unjudged", "Errors", "Cases judged"],
                _alarms,
            ),
            _table(
                "Misses, false alarms and calls without a verdict",
                ["What", "Call", "Set", "Problem", "Kernel", "Dtype", "Seed"],
                surprises,
            ),
        ]
    )
