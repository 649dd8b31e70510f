"""Back-propagation from a leaf, which adds to that leaf's own gradient."""

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.parameters import Leaf
from assay_reference.catalogue.traits import EXTREME
from assay_reference.declare import EXACT, Output, op, ulp
from assay_reference.maths import Tensor, require


@op(ulp(1), dtypes="float", gradients="", traits=EXTREME, generator="backward")
def backward(t: Leaf) -> dict[str, Output]:
    """Tensor.backward() of a one-element tensor; accumulates into leaves and frees the graph."""
    require(t.size == 1, f"expected a tensor of one element but received {t.shape}")
    return backward_with(t, m.constant(np.ones(t.shape), t.dtype))


@op(ulp(1), dtypes="float", gradients="", traits=EXTREME, generator="backward_with")
def backward_with(t: Leaf, grad: Tensor) -> dict[str, Output]:
    """Tensor.backward(grad); grad reaches the last op in the layout given."""
    require(t.dtype.is_float and grad.dtype.is_float, "expected floating tensors")
    m.require_shape("grad", grad, t.shape)
    arriving = grad.to(t.dtype)
    return {"grad.t": Output(arriving, EXACT) if t.grad is None else Output(t.grad + arriving)}
