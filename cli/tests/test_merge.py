"""`assay merge`, and the files that every run writes."""

import re
from xml.etree import ElementTree

import pytest
from driver import assay, check, subject
from stored_runs import command, edited, with_times

FLAGS = "--op log1p,exp,abs --suite golden --jobs 1"
FILES = {"results.json", "junit.xml", "summary.md", "index.html", "failures"}


def faulty_check(folder, flags):
    return check(folder, flags, "--subject", subject("faulty"))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return faulty_check(tmp_path_factory.mktemp("whole"), FLAGS)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """The last has no op, and is counted from 0."""
    parent = tmp_path_factory.mktemp("shards")
    return [faulty_check(parent / str(i), f"{FLAGS} --shard {i}/4") for i in (1, 2, 3, 0)]


def merge(folder, *runs):
    return command("merge", *(run.folder for run in runs), "--out", folder, folder=folder)


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def summary_of(run):
    return (run.folder / "summary.md").read_text()


def test_the_shards_merge_into_the_whole_run(whole, shards, tmp_path):
    merged = merge(tmp_path, *reversed(shards))
    assert merged.status == whole.status == 1
    assert merged.results() == whole.results()
    assert names_in(tmp_path) == names_in(whole.folder) >= FILES
    assert names_in(tmp_path / "failures") == names_in(whole.folder / "failures")
    assert assay(*merged.replay_commands()[0]).returncode == 1
    junit = (tmp_path / "junit.xml").read_text().replace(str(tmp_path), str(whole.folder))
    assert junit == (whole.folder / "junit.xml").read_text()
    assert "differences" not in command("compare", whole.folder, tmp_path).output


def test_a_shard_with_nothing_to_check_says_so(shards):
    assert (shards[-1].status, shards[-1].results()) == (2, [])
    assert "this shard has nothing to check" in shards[-1].output


@pytest.mark.parametrize(("status", "exit_status"), [("pass", 0), ("skip", 2)])
def test_the_exit_status_is_that_of_the_whole(shards, tmp_path, status, exit_status):
    changed = [edited(run, tmp_path / run.folder.name, status=status) for run in shards[:3]]
    assert merge(tmp_path / "out", *changed, shards[3]).status == exit_status


@pytest.mark.parametrize(
    ("chosen", "message"),
    [((0, 2), "missing: 2/4, 4/4"), ((0, 1, 2, 3, 1), "the shard 2/4 is given twice")],
)
def test_every_shard_is_needed_once(shards, tmp_path, chosen, message):
    merged = merge(tmp_path, *(shards[index] for index in chosen))
    assert (merged.status, names_in(tmp_path)) == (2, set())
    assert message in merged.output


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"shard": "2/5"}, "its number of shards is '5', not '4'"),
        ({"shard": ""}, "is no shard"),
        ({"shard": "4/4"}, "the shard 4/4 is given twice"),
        ({"seed": 2}, "its seed is '2', not '1'"),
        ({"subject": "other.so"}, "its subject is 'other.so'"),
        ({"device": "sim"}, "its device is 'sim', not 'cpu'"),
        ({"suites": ["property"]}, "its suites"),
        ({"filters": {"ops": ["abs"]}}, "its filters.ops"),
        ({"complete": False}, "is incomplete"),
    ],
)
def test_a_shard_that_does_not_belong_is_named(shards, tmp_path, environment, message):
    odd = edited(shards[1], tmp_path / "odd", environment)
    merged = merge(tmp_path / "out", shards[0], odd, *shards[2:])
    assert merged.status == 2
    assert message in merged.output
    assert str(odd.folder) in merged.output


def test_shards_may_come_from_several_machines(shards, tmp_path):
    other = edited(shards[1], tmp_path / "other", {"hardware": "another", "jobs": 7})
    assert merge(tmp_path / "out", shards[0], other, *shards[2:]).status == 1


def test_a_shard_is_not_replaced_by_the_merged_run(shards):
    assert merge(shards[0].folder, *shards).status == 2
    assert "earlier" not in names_in(shards[0].folder)


def test_all_files_of_an_earlier_run_are_moved_aside(whole, shards, tmp_path):
    earlier = with_times(edited(whole, tmp_path / "out"), {"op/a/assay": 1})
    (earlier.folder / "against").mkdir()
    contents = names_in(earlier.folder)
    (earlier.folder / "notes.txt").touch()
    merge(earlier.folder, *shards)
    assert names_in(earlier.folder / "earlier") == contents
    assert names_in(earlier.folder) == names_in(whole.folder) | {"earlier", "notes.txt"}


def test_the_summary_starts_with_the_verdict(whole, shards):
    failing = len(whole.results(status="fail"))
    assert summary_of(whole).startswith(f"# assay check: failed in {failing} results\n")
    assert "`assay replay --subject " in summary_of(whole)
    assert {summary_of(run).splitlines()[0] for run in shards if run.status != 1} == {
        "# assay check: passed",
        "# assay check: no comparison could be made",
    }


def test_the_results_have_what_the_dashboard_shows(whole):
    environment = whole.document["environment"]
    assert (environment["command"], environment["settings"]) == ("check", "")
    assert environment["hardware"].startswith(environment["build"]["cpu"])
    assert {*environment["known_findings"][0]} == {"id", "reason", "ops"}
    failure = whole.results(status="fail")[0]["failures"][0]
    assert re.fullmatch(r"t = \[.+\]", failure["inputs"][0])
    assert "log1p" in failure["snippet"]


def test_markup_and_control_characters_stay_text(shards, tmp_path):
    text = '<a href="x">&amp; ]]> \x00\x1b\uffff'
    names = dict.fromkeys(("suite", "family", "op", "check", "switches"), text)
    odd = edited(shards[0], tmp_path / "odd", status="fail", failures=[{"message": text}], **names)
    merged = merge(tmp_path / "out", odd, *shards[1:])
    test = ElementTree.parse(merged.folder / "junit.xml").findall("*/testcase")[-1]
    for found in (test.get("classname"), test.get("name"), test[0].get("message"), test[0].text):
        assert '<a href="x">&amp; ]]>   \ufffd' in found
    assert "<a" not in summary_of(merged)


def test_broken_utf8_in_a_path_is_replaced(tmp_path):
    run = faulty_check(tmp_path / "out\udcff", "--op log1p --suite golden --dtype f32 --jobs 1")
    assert "out\ufffd" in ElementTree.parse(run.folder / "junit.xml").find("*/*/failure").text
    assert "out\ufffd" in summary_of(run)
