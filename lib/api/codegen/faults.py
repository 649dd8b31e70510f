"""Writes the pages of faults and cases/known from the records in cases/faults."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[3]
RECORDS = Path("cases/faults")
SEVERITIES = ("crash", "wrong", "inexact", "edge")
SECTIONS = {
    "unary": "Unary ops and activations",
    "arithmetic": "Arithmetic and comparisons",
    "reductions": "Reductions and sorting",
    "shapes": "Shapes, indexing and creation",
    "images": "Convolutions, pooling and resampling",
    "norms": "Norms and losses",
    "products": "Products, attention, RNNs and optimizers",
}
# The records of these folders have no severity, and are not counted.
TABLES = {
    "long-sums": """\
## Long sums in attention, the norms and cumsum

These are not counted above. Each has a case in `cases/regressions`, which fails on 2.11.0 with `--raw`.
""",  # noqa: E501
    "cuda": """\
## CUDA, from reading only

These come from libtorch's source and from reports. Neither the faults nor their remedies have run on a GPU, and they are
not counted above. [gpu.md](gpu.md#faults-of-libtorchs-graphs) has those of CUDA graphs.
""",  # noqa: E501
    "avx512": """\
## AVX-512

These need a processor with AVX-512, so they have no stored case. Those of bf16 were met by the suite. The
others come from oneDNN's source and from reports.
""",  # noqa: E501
}
INTRODUCTION = """\
<!-- Generated from cases/faults by `./run record`. Do not edit. -->

# libtorch's faults

These are the {total} faults that Assay has found in libtorch: {crash} crash, {wrong} wrong, {inexact} inexact and {edge} edge, by
[severity](failures.md#severities). There is one entry for each cause. A few follow PyTorch's documented promotion rules, and are
listed because the result is far from the exact one.

Each entry has the severity that `assay replay --raw` gives its case on 2.11.0, and the id by which a run names the
[failures that match it](failures.md#inherited-failures). Where the reference leaves the value unjudged or allows the drift, the case states
the right value and a tolerance. Some severities are model-labelled: those of overruns of the heap, whose effect is a matter of chance, and of
faults that no case file can show.

Each snippet assumes `import torch` and `import torch.nn.functional as F`. It was run on the CPU (x86-64 with AVX2) with
the 2.11.0 wheel and conda-forge's CPU-only 2.14.1 or the 2.15.0 wheel; "Versions" names those that show the fault. The op library
passes every case. `assay check --raw` shows which faults your libtorch still has.

Workarounds that look at a tensor's values apply on the CPU only, because on a device that would be a wait.
[sim.md](sim.md#workarounds-on-a-device) says what a device gets instead. The known findings for devices have been seen on
the simulated one. For CUDA they are inferred from libtorch's formulas, and have never run on a GPU.

On one thread, `gelu`, `lerp`, `addcmul`, `addcdiv`, `addmm`, `mean` and resampling look only if the processor's status flags show an overflow, a
division by zero or an invalid operation. Other threads' flags cannot be read, so with several threads they always look.
`gelu` also looks whenever it is differentiated, because its gradient at +inf would be NaN and that input raises no flag.
"""  # noqa: E501

FRAMEWORKS = {
    "torch": "PyTorch, beyond libtorch's records",
    "torch_compile": "torch.compile",
    "jax": "JAX",
    "mlx": "MLX",
    "tinygrad": "tinygrad",
}
FRAMEWORKS_INTRODUCTION = """\
<!-- Generated from cases/faults by `./run record`. Do not edit. -->

# The frameworks' faults

These are the faults that [`assay check --subject`](frameworks.md) has found on the CPU (x86-64 with AVX2 or AVX-512), by [severity](failures.md#severities).
PyTorch also has [those of libtorch](libtorch-faults.md). Each snippet uses no Assay, and fails in its last line on the versions named.
The grouping of failures into faults is model-labelled.

| Subject | Faults | crash | wrong | inexact | edge |
|---|---|---|---|---|---|
"""  # noqa: E501

Finding = dict[str, Any]


@dataclass(frozen=True)
class Record:
    """docs/failures.md explains the keys."""

    path: Path
    title: str
    subject: str
    reason: str
    workaround: str = ""
    versions: list[str] = field(default_factory=list)
    severity: str = ""
    model_labelled: bool = False
    upstream: list[str] = field(default_factory=list)
    snippet: list[str] = field(default_factory=list)
    matches: list[Finding] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def reason_with_reports(self) -> str:
        return self.reason + (f" See {', '.join(self.upstream)}." if self.upstream else "")


def read_records(section: str) -> list[Record]:
    records = []
    for path in sorted((ROOT / RECORDS / section).glob("*.json")):
        document = json.loads(path.read_text(encoding="utf-8"))
        records.append(Record(path.relative_to(ROOT), **document["fault"]))
    return records


def entry(record: Record) -> str:
    label = " (model-labelled)" if record.model_labelled else ""
    snippet = "\n".join(record.snippet)
    remedy = f" Worked around: {record.workaround}" if record.workaround else ""
    return (
        f"\n### {record.title}\n\n"
        f"Severity: {record.severity}{label}. Id: [`{record.path.stem}`](../{record.path}).\n\n"
        f"{record.reason_with_reports()}\n\n```python\n{snippet}\n```\n\n"
        f"Versions: {', '.join(record.versions)}.{remedy}\n"
    )


def section(name: str, heading: str) -> str:
    records = sorted(read_records(name), key=lambda record: SEVERITIES.index(record.severity))
    return f"\n## {heading}\n" + "".join(map(entry, records)) if records else ""


def frameworks_page() -> str:
    text = FRAMEWORKS_INTRODUCTION
    for name, heading in FRAMEWORKS.items():
        counts = Counter(record.severity for record in read_records(name))
        text += (
            f"| {heading} | {counts.total()} | {' | '.join(str(counts[s]) for s in SEVERITIES)} |\n"
        )
    return text + "".join(section(*item) for item in FRAMEWORKS.items())


def page() -> str:
    counts = Counter(record.severity for name in SECTIONS for record in read_records(name))
    text = INTRODUCTION.format(total=counts.total(), **counts)
    text += "".join(section(*item) for item in SECTIONS.items())
    for name, introduction in TABLES.items():
        text += f"\n{introduction}\n| Op | Fault | Remedy |\n|---|---|---|\n"
        for record in read_records(name):
            text += f"| {record.title} | {record.reason_with_reports()} | {record.workaround} |\n"
    return text


def generated_files() -> dict[Path, str]:
    """A finding with `only_with` goes into a folder of that name, which is read on demand."""
    by_file = defaultdict(list)
    for name in SECTIONS | TABLES:
        for record in read_records(name):
            for finding in record.findings:
                folder = ROOT / "cases/known" / finding.pop("only_with", "")
                by_file[folder / f"{record.subject}.json"].append(json.dumps(finding))
    files = {
        path: '{"format": 1, "findings": [\n' + ",\n".join(lines) + "\n]}\n"
        for path, lines in by_file.items()
    }
    return files | {
        ROOT / "docs/libtorch-faults.md": page(),
        ROOT / "docs/framework-faults.md": frameworks_page(),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
