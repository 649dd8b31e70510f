"""Reductions and scans."""

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, op
from assay_reference.maths import Tensor


@op(ACCUMULATED, gradient="everywhere")
def sum_dim(t: Tensor, dim: int, keepdim: int) -> Tensor:
    return m.sum(t, dim, bool(keepdim))
