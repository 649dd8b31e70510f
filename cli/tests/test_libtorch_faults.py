"""The records of libtorch's faults agree with what comes from them, and with what runs show."""

import json
import re
from collections import Counter

from driver import assay

from codegen import faults

RECORDS = [record for name in faults.SECTIONS for record in faults.read_records(name)]


def test_the_page_and_the_known_findings_are_current():
    files = faults.generated_files()
    stale = [path.name for path, text in files.items() if path.read_text() != text]
    assert not stale, "./run record writes them"
    assert set(faults.ROOT.glob("cases/known/**/*.json")) <= files.keys()


def test_every_record_is_whole():
    sections = {path.name for path in (faults.ROOT / faults.RECORDS).iterdir()}
    assert sections - {*faults.FRAMEWORKS} == {*faults.SECTIONS, *faults.TABLES}
    assert len({record.path.stem for record in RECORDS}) == len(RECORDS)
    for record in RECORDS:
        assert record.versions and record.snippet and record.matches, record.path
        assert all(match["causes"] for match in record.matches), record.path
        assert record.model_labelled or json.loads((faults.ROOT / record.path).read_text())["cases"]


def test_every_claim_of_the_number_has_the_counts():
    counts = Counter(record.severity for record in RECORDS)
    wanted = "{crash} crash, {wrong} wrong, {inexact} inexact and {edge} edge".format_map(counts)
    claims = [
        (page.name, *claim)
        for page in [*faults.ROOT.glob("*.md"), *faults.ROOT.glob("docs/*.md")]
        for claim in re.findall(
            r"(\d+) faults (?:in|of|that Assay has found in) libtorch([^\n]*)", page.read_text()
        )
    ]
    assert {"README.md", "libtorch-faults.md"} <= {name for name, _, _ in claims}
    for name, number, rest in claims:
        assert int(number) == len(RECORDS), name
        assert wanted in rest, name


def test_the_op_library_has_none_of_the_faults():
    done = assay("replay", *(faults.ROOT / record.path for record in RECORDS))
    assert done.returncode == 0, done.stdout


def test_raw_libtorch_gives_each_case_its_severity_and_its_id():
    shown = [record for record in RECORDS if not record.model_labelled]
    done = assay("replay", "--raw", *(faults.ROOT / record.path for record in shown))
    assert done.stderr == ""
    found = {}
    parts = re.split(r"^/.*/([\w-]+)\.json$", done.stdout, flags=re.MULTILINE)
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        if grades := re.findall(r"severity: (\w+)(?:.* fault ([\w-]+))?", text):
            severity = min((severity for severity, _ in grades), key=faults.SEVERITIES.index)
            found[name] = (severity, {fault for _, fault in grades})
    # Another release or processor lacks a few of them.
    assert len(found) > 0.8 * len(shown)
    stated = {record.path.stem: record.severity for record in shown}
    assert found == {name: (stated[name], {name}) for name in found}
