import pytest

from assay_reference.catalogue.entry import Entry
from assay_reference.catalogue.parameters import Dim, Flag, Updated
from assay_reference.catalogue.values import POSITIVE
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
