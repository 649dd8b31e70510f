"""What `./run record` writes: the released interfaces, and the op reference."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from check_library import exported_by

from codegen import c_header, cpp_header, op_reference, released
from codegen.table import parse_params, read_table

BUILD = Path(os.environ["ASSAY_BUILD_DIR"])
OP_REFERENCE = Path(__file__).parents[3] / "docs/ops.md"


@pytest.fixture(scope="module")
def offered():
    return released.offered_by(BUILD)


def broken(offered):
    return released.broken_promises(released.read_released(), offered)


def generated_from(table):
    return {
        "c": released.c_interface(c_header.render(table)),
        "cpp": released.cpp_interface(
            cpp_header.render_functions(table), cpp_header.render_methods(table)
        ),
    }


def with_softplus(**changes):
    return [replace(row, **changes) if row.name == "softplus" else row for row in read_table()]


def test_all_that_was_released_is_still_offered(offered):
    assert released.read_released().keys() == offered.keys()
    problems = broken(offered)
    assert not problems, "\n".join(problems)


def test_the_library_exports_every_released_function():
    library = BUILD / "lib/libassay.so"
    if not library.exists():
        pytest.skip("this build has no op library")
    functions = set(re.findall(r"\b(assay_\w+)\(", "\n".join(released.read_released()["c"])))
    assert "assay_softplus" in functions
    assert functions - exported_by("nm", library) == set()


@pytest.mark.parametrize(
    "changes",
    [
        {"name": "soft_plus"},
        {"params": parse_params("tensor t, f32 beta, f64 threshold")},
        {"params": parse_params("tensor t, f64 threshold, f64 beta")},
        {"params": parse_params("tensor t, f64 beta, f64 threshold, flag fast")},
        {"results": parse_params("f64")},
    ],
    ids=["renamed", "retyped", "reordered", "lengthened", "another result"],
)
def test_a_changed_signature_is_caught_in_both_headers(offered, changes):
    problems = broken(offered | generated_from(with_softplus(**changes)))
    assert len(problems) == 3
    for place in (" assay_softplus(", "Tensor softplus(", "Tensor::softplus("):
        assert any(place in problem for problem in problems)


def test_a_changed_code_is_caught(offered):
    header = c_header.render(read_table()).replace("ASSAY_BF16 = 15", "ASSAY_BF16 = 16")
    [problem] = broken(offered | {"c": released.c_interface(header)})
    assert problem.endswith("ASSAY_BF16 = 15")


def test_a_lost_flag_is_caught(offered):
    [problem] = broken(offered | {"command_line": offered["command_line"] - {"assay check --raw"}})
    assert problem.endswith("assay check --raw")


def test_an_addition_is_allowed_and_recorded_but_its_loss_is_not(offered, tmp_path):
    table = read_table()
    grown = offered | generated_from([*table, replace(table[0], name="brand_new")])
    assert broken(grown) == []

    folder = shutil.copytree(released.RELEASED_FOLDER, tmp_path / "released")
    assert released.record(grown, folder) == []
    assert "assay_brand_new(" in (folder / "c.txt").read_text()
    assert "assay_brand_new(" in "".join(released.record(offered, folder))
    assert released.read_released(folder) == grown


def test_the_op_reference_is_current():
    is_current = OP_REFERENCE.read_text(encoding="utf-8") == op_reference.render(read_table())
    assert is_current, "docs/ops.md is stale: ./run record writes it"


def test_a_meaning_stays_text_in_the_op_reference():
    page = op_reference.render(with_softplus(meaning="|x| * <b>"))
    assert r" | \|x\| \* \<b> |" in page
