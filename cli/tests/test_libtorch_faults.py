"""The page of libtorch's faults, their records, their cases and the stated counts agree."""

import json
import re
from collections import Counter

from driver import CASES, assay

ROOT = CASES.parent
RECORDS = CASES / "libtorch"
PAGE = (ROOT / "docs/libtorch-faults.md").read_text()
SEVERITIES = ["edge", "inexact", "wrong", "crash"]
ENTRIES = re.findall(
    r"^### .*\n\nSeverity: (\w+)( \(model-labelled\))?\. Id: \[?`([\w-]+)`", PAGE, re.MULTILINE
)
STATED = {name: severity for severity, _, name in ENTRIES}
LABELLED = {name for _, is_labelled, name in ENTRIES if is_labelled}


def test_every_entry_has_a_severity_a_record_and_a_case():
    assert len(STATED) == PAGE.count("\n### ")
    records = [
        record
        for file in RECORDS.glob("*.json")
        for record in json.loads(file.read_text())["findings"]
    ]
    assert {record["id"] for record in records} == STATED.keys()
    assert all(record["causes"] for record in records)
    cases = {file.stem for file in (RECORDS / "cases").glob("*.json")}
    assert cases | LABELLED == STATED.keys()


def test_every_claim_of_the_number_has_the_counts():
    counts = Counter(STATED.values())
    wanted = "{crash} crash, {wrong} wrong, {inexact} inexact and {edge} edge".format_map(counts)
    claims = [
        (page.name, *claim)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for claim in re.findall(
            r"(\d+) faults (?:in|of|that Assay has found in) libtorch([^\n]*)", page.read_text()
        )
    ]
    assert {"README.md", "libtorch-faults.md"} <= {name for name, _, _ in claims}
    for name, number, rest in claims:
        assert int(number) == len(STATED), name
        assert wanted in rest, name


def test_the_op_library_has_none_of_the_faults():
    done = assay("replay", RECORDS / "cases")
    assert done.returncode == 0, done.stdout


def test_raw_libtorch_gives_each_case_its_severity_and_its_id():
    files = [RECORDS / "cases" / f"{name}.json" for name in sorted(STATED.keys() - LABELLED)]
    done = assay("replay", "--raw", *files)
    assert done.stderr == ""
    found = {}
    parts = re.split(r"^/.*/([\w-]+)\.json$", done.stdout, flags=re.MULTILINE)
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        if grades := re.findall(r"severity: (\w+)(?:.* fault ([\w-]+))?", text):
            severity = max((severity for severity, _ in grades), key=SEVERITIES.index)
            found[name] = (severity, {fault for _, fault in grades})
    # Another release or processor lacks a few of them.
    assert len(found) > 0.8 * len(files)
    assert found == {name: (STATED[name], {name}) for name in found}
