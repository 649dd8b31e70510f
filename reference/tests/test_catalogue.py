import pytest

from assay_reference.catalogue.entry import Entry
from assay_reference.catalogue.parameters import Counted, Dim, Flag, Updated
from assay_reference.catalogue.traits import EXTREME, LONG
from assay_reference.catalogue.values import POSITIVE
from assay_reference.declare import EXACT, op, ulp
from assay_reference.maths import Tensor
from codegen.table import function_of


def scale(t: Tensor, weight: Tensor | None, dim: Dim, keep: Flag, eps: float):
    """Scales each
    row.

    This is no part of the meaning.
    """


def clear(tensors: list[Updated]):
    """Clears them."""


def test_the_signature_follows_from_the_annotations():
    function = function_of(Entry(scale, "op"))
    assert function.signature == "(tensor t, tensor? weight, i32 dim, flag keep, f64 eps) -> tensor"
    assert function.meaning == "Scales each row."
    assert function.gradients == ("t", "weight")
    assert function_of(Entry(clear, "op")).signature == "(tensor![] tensors) -> ()"


def test_counted_lists_share_a_count_that_follows_the_leading_lists():
    def step(a: Counted[Updated], b: list[Tensor], lr: float, steps: Counted[int]): ...

    expected = "(tensor![count] a, tensor[] b, i32 count, f64 lr, i64[count] steps) -> ()"
    assert Entry(step, "op").signature() == expected


def test_a_preset_adds_traits_and_replaces_other_options():
    base = op.like(EXACT, dtypes="float", along="dim", traits=EXTREME)
    derived = base.like(ulp(2), dtypes="f32", traits=LONG)
    assert derived.accuracy == ulp(2)
    assert derived.options == {"dtypes": "f32", "along": "dim", "traits": EXTREME | LONG}
    assert base.like().accuracy == EXACT
    assert base.options == {"dtypes": "float", "along": "dim", "traits": EXTREME}


def test_a_declaration_needs_an_accuracy_and_its_parentheses():
    with pytest.raises(TypeError, match="expected a call with an accuracy"):
        op(dtypes="float")
    with pytest.raises(TypeError, match="expected a call with an accuracy"):
        op.like(EXACT)(scale)


def test_a_batch_in_the_shapes_gives_the_batch_law_its_dims():
    (rule,) = Entry(scale, "op", shapes="*batch n, n").all_traits().given["batch"]
    assert (rule["arguments"], rule["rank"]) == ([("t", 0)], 2)
    assert "batch" not in Entry(scale, "op", shapes="*shape n, n").all_traits().given


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gradients": "wieght"}, "expected gradients among"),
        ({"values": {"epsilon": POSITIVE}}, "expected values among"),
        ({"along": "n"}, "expected along among"),
        ({"shapes": "a, b, c"}, "expected 1 or 2 shapes"),
        ({"shapes": "n+1"}, "cannot read the dim"),
        ({"shapes": "*a n, *b n"}, "at most one name with a"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(options, message):
    with pytest.raises(ValueError, match=f"the declaration of scale: .*{message}"):
        function_of(Entry(scale, "op", **options))
