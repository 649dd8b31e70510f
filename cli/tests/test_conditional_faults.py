"""Faults that only some sizes or features bring out fail the default check, on any seed."""

import pytest
from faulty_example import Library

LAST = "store(r, r->size - 1, 0.5L + load(r, r->size - 1));"
ZEROS = "EACH(0)"
M, K, N = "a->shape[0]", "a->shape[1]", "b->shape[1]"


def at(index):
    return f"store(r, {index}, load(r, {index}) + (1 + fabsl(load(r, {index}))) / 32);"


def each(condition, value):
    return f"EACH(({condition.replace('v', 'load(t, i)')}) ? {value} : x)"


FAULTS = {
    "17 elements": ("neg", "t->size == 17", LAST),
    "33 elements in f64": ("abs", "t->size == 33 && t->dtype == F64", LAST),
    "a whole number of vectors": ("relu", "t->size >= 64 && t->size % 16 == 0", LAST),
    "the seam at 4,096": ("tanh_op", "t->size > 4096", at(4096)),
    "the seam between threads": ("mul", "r->size > 65536", at("r->size / 2")),
    "a sum that stops at 2^16": ("sum", "t->size > 65536", "EACH(x - load(t, t->size - 1))"),
    "a mean of many in f64": ("mean", "t->size > 4096 && t->dtype == F64", "EACH(x * 1.000001L)"),
    "tiles of 8": ("matmul", f"{M} >= 8 && {K} >= 8 && {N} >= 8", ZEROS),
    "a corner past 128": ("matmul", f"{M} > 128 && {K} > 128 && {N} > 128", at("r->size - 2")),
    "many rows": ("matmul", f"{M} > 4096", at("r->size / 3")),
    "many columns in f64": ("matmul", f"{N} > 4096 && a->dtype == F64", LAST),
    "a depth past 256": ("matmul", f"{K} > 256 && {K} < 512 && r->size > 0", LAST),
    "squares": ("matmul", f"{M} == {K} && {K} == {N} && {M} >= 32", at(1)),
    "squares in f64": ("matmul", f"{M} == {K} && {K} == {N} && {M} > 5 && a->dtype == F64", at(1)),
    "a matrix times itself": ("matmul", "a == b", ZEROS),
    "one tensor twice": ("sub", "a == b", LAST),
    "one tensor twice in f64": ("div", "a == b && a->dtype == F64", LAST),
    "rank 6": ("add", "r->rank == 6", LAST),
    "rank 6 in f64": ("sin", "t->rank == 6 && t->dtype == F64", LAST),
    "both broadcast": ("div", "r->size > a->size && r->size > b->size && r->size > 100", LAST),
    "a long row added to a matrix": ("add", "a->size > 4096 && b->rank == 1 && a->rank > 1", LAST),
    "an empty dim against a 1": ("mul", "a->size > 0 && b->size == 0", "r->rank = 1;"),
    "a 0-d double": ("add", "a->dtype == F32 && b->dtype == F64 && !b->rank && a->size > 1", LAST),
    "exp's overflow in f32": ("exp", "t->dtype == F32", each("v > 88.38 && v < 88.73", "INFINITY")),
    "exp's overflow in f64": ("exp", "t->dtype == F64", each("v > 709.1 && v < 710", "INFINITY")),
    "exp's subnormals": ("exp", "t->dtype == F64", each("v < -709 && v > -730", "1e-290")),
    "floor through f32": ("floor", "1", each("v > 0.5 && v < 100", "floorf(load(t, i))")),
    "ceil through an int": ("ceil", "t->dtype == F64", each("v > 2147483647 && v < 3e9", "0")),
}


@pytest.mark.parametrize(("op", "condition", "effect"), FAULTS.values(), ids=FAULTS)
def test_the_goldens_alone_catch_it(tmp_path, op, condition, effect):
    run = Library(op, f"if ({condition}) {{ {effect} }}", dtype="f32,f64").check(
        tmp_path, "--suite", "golden"
    )
    assert run.status == 1, run.output
    assert "fail" in run.statuses(op=op)


def test_the_example_passes_without_a_fault(tmp_path):
    assert Library("matmul").check(tmp_path, "--suite", "golden").status == 0


def test_a_plain_f32_accumulator_is_no_fault(tmp_path):
    """It drifts over 40,000 equal terms, which only the op library promises not to."""
    plain = f"""for (int i = 0; i < r->size; ++i) {{
      float total = 0;
      for (int k = 0; k < {K}; ++k)
        total += (float)load(a, i / {N} * {K} + k) * (float)load(b, k * {N} + i % {N});
      store(r, i, total);
    }}"""
    run = Library("matmul", plain).check(tmp_path, "--suite", "golden")
    assert run.status == 0, run.output
