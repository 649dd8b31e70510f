"""`assay replay` on typed case files."""

import json

import pytest
from driver import CASES, assay


def case_file(folder, **fields):
    tensor = {"dtype": "f32", "shape": [2], "data": [0, 2]}
    path = folder / "case.json"
    path.write_text(json.dumps({"format": 1, "op": "var", "args": {"t": tensor}} | fields))
    return path


@pytest.mark.parametrize("name", ["regressions", "regressions/strict"])
def test_the_regression_cases_pass_only_with_the_workarounds(name):
    folder = CASES / name
    assert assay("replay", folder).returncode == 0
    raw = assay("replay", "--raw", folder)
    assert raw.returncode == 1
    assert "\nFAIL" in raw.stdout


def test_the_reference_answers_a_case_without_want(tmp_path):
    upstream = {"dtype": "f32", "shape": [], "data": [1]}
    done = assay("replay", case_file(tmp_path, upstream=upstream))
    assert done.returncode == 0
    assert "PASS  var  f32 cpu forward" in done.stdout
    assert "PASS  var  f32 cpu backward" in done.stdout
    assert "import torch" in done.stdout
    assert "--raw judges libtorch itself" in done.stdout


def test_a_failure_shows_what_was_got_and_wanted(tmp_path):
    done = assay("replay", case_file(tmp_path, want={"result": [1]}, rtol=0.01))
    assert done.returncode == 1
    assert "result: got 2, want 1 ± 0.01; 1 of 1 elements wrong" in done.stdout


def test_a_damaged_or_missing_file_is_refused(tmp_path):
    path = case_file(tmp_path, args={"t": {"dtype": "f32", "shape": [2]}})
    done = assay("replay", path)
    assert done.returncode == 2
    assert done.stderr.startswith(f"assay: {path}: args.t.data: is missing\n")
    assert assay("replay", tmp_path / "absent.json").returncode == 2


PAIR = {"dtype": "f32", "shape": [2], "data": [1]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"op": "softmax", "args": {"t": PAIR, "dim": 3}}, "no valid call of softmax"),
        ({"upstream": PAIR, "want": {"grad.t": [0]}}, "no valid call of var"),
        ({"args": {"t": PAIR | {"dtype": "i32"}}, "want": {"result": [0]}}, "does not take i32"),
        ({"want": {"result[3]": [0]}}, "want.result[3]: is no output"),
        ({"op": "rand_like"}, "want: is needed"),
        ({"check": "layuot"}, "no law is named 'layuot'"),
    ],
)
def test_a_mistake_in_the_file_is_no_failure_of_the_subject(tmp_path, fields, message):
    done = assay("replay", case_file(tmp_path, **fields))
    assert done.returncode == 2
    assert message in done.stderr


SOUND = """{"format": 1, "op": "sum_dims", "want": {"result": [3]},
  "args": {"t": {"dtype": "f32", "data": [1, 2]}, "dims": [0], "keepdim": true}}"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 2]", "[1, 2,]", "remove the comma after the last item"),
        ("true", "true,\r\n", "remove the comma after the last item"),
        ("true", "True", "write true, false and null"),
        ("[1, 2]", "[1, nan]", 'write "nan", "inf" and "-inf"'),
        ("[1, 2]", "[1, -Infinity]", 'write "nan", "inf" and "-inf"'),
        ("[1, 2]", "[.5]", "a digit before its point"),
        ("[0]", "(0,)", "square brackets"),
        ('"f32"', "'f32'", '"double quotes"'),
        ('"dtype"', "dtype", '"double quotes"'),
        ("true}}", "true}", "a closing bracket is missing"),
        ('"format": 1, ', "", 'add "format": 1'),
        ("f32", "float32", "expected f16, bf16, f32"),
        ('"t"', '"input"', "sum_dims takes t, dims, keepdim: sum over several dims"),
        (', "keepdim": true', "", "needs the argument 'keepdim'"),
        ("[0]", "0", "args.dims: expected a list but received 0"),
        ('{"dtype": "f32", "data": [1, 2]}', "[1, 2]", 'a tensor such as {"dtype"'),
        ("[1, 2]", "[[1], [2]]", "needs `shape`"),
        ('{"result": [3]}', "[3]", 'as in {"result": [1, 2]}'),
        ("[3]", '{"dtype": "f32", "data": [3]}', "just the list of values"),
    ],
)
def test_a_slip_in_typing_gets_its_remedy(tmp_path, old, new, message):
    path = tmp_path / "typed.json"
    path.write_text(SOUND.replace(old, new))
    done = assay("replay", path)
    assert done.returncode == 2
    assert message in done.stderr


def test_one_tensor_given_twice_gets_its_whole_gradient_under_both_names(tmp_path):
    args = {"a": {"dtype": "f32", "data": [3, 5]}, "b": {"same_as": "a"}}
    fields = {"op": "mul", "args": args, "upstream": {"dtype": "f32", "data": [1, 1]}}
    want = {"result": [9, 25], "grad.a": [6, 10], "grad.b": [6, 10]}
    assert assay("replay", case_file(tmp_path, **fields, want=want)).returncode == 0
    done = assay("replay", case_file(tmp_path, **fields))
    assert done.returncode == 0
    assert "a * a" in done.stdout


def test_a_destination_that_is_a_source_too_is_no_changed_input(tmp_path):
    args = {"t": {"dtype": "f32", "data": [3, 5]}, "other": {"same_as": "t"}}
    done = assay("replay", case_file(tmp_path, op="add_", args=args, want={"t": [6, 10]}))
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"same_as": "b"}, {"dtype": "f32", "data": [1]}, "names no earlier tensor"),
        ({"dtype": "f32", "data": [1]}, {"same_as": "c"}, "names no earlier tensor"),
        ({"dtype": "f32", "data": [1]}, {"same_as": "a", "data": [2]}, "args.b"),
    ],
)
def test_same_as_names_an_earlier_tensor_and_nothing_else(tmp_path, first, second, message):
    done = assay("replay", case_file(tmp_path, op="mul", args={"a": first, "b": second}))
    assert done.returncode == 2
    assert message in done.stderr


def test_a_fill_picks_among_values_and_may_end_in_others(tmp_path):
    data = {"among": [2, 2], "seed": 1, "last": [10, 100]}
    args = {"t": {"dtype": "i64", "shape": [7], "data": data}}
    done = assay("replay", case_file(tmp_path, op="sum", args=args, want={"result": [120]}))
    assert done.returncode == 0
