"""Matrix products and what is built on them."""

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, op
from assay_reference.maths import Tensor


@op(ACCUMULATED, loose_infinities=True)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    m.same_dtype(a, b)
    return m.matmul(a, b)
