"""Elementwise arithmetic on two or three operands."""

import operator

from assay_reference.declare import Output, op, ulp
from assay_reference.maths import Tensor
from assay_reference.promotion import CONVERSION_ALLOWANCE, promoted


@op(ulp(1), gradient="everywhere", allowance=CONVERSION_ALLOWANCE)
def add(a: Tensor, b: Tensor) -> Output:
    return promoted(operator.add, a, b)
