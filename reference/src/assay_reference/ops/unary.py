"""Elementwise functions of one tensor."""

from assay_reference import maths as m
from assay_reference.declare import op, ulp
from assay_reference.maths import Tensor


@op(ulp(4), gradient="elementwise", signed_zeros=True)
def log1p(t: Tensor) -> Tensor:
    return m.log1p(m.as_float(t))
