"""How many cases `assay check` generates, and in which direction."""

from collections import Counter

import pytest
from driver import check


def comparisons(folder, name, cases):
    run = check(
        folder, f"--suite property --op sum --dtype f32 --jobs 1 --cases {cases} --check", name
    )
    assert run.status == 0, run.output
    counts = Counter()
    for row in run.results():
        counts[row["check"], row["direction"]] += row["cases"]
    return counts


@pytest.mark.parametrize(
    ("name", "judged"),
    [("differential-forward", ["forward"]), ("differential-backward", ["forward", "backward"])],
)
def test_one_direction_gets_all_the_cases(tmp_path, name, judged):
    """19 cases end in the middle of a later lap of the regimes."""
    assert comparisons(tmp_path, name, 19) == {(name, direction): 19 for direction in judged}


def test_a_glob_does_not_bring_in_the_directions(tmp_path):
    assert {name for name, _ in comparisons(tmp_path, "differential*", 2)} == {"differential"}
