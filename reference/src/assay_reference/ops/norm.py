"""Normalisation layers."""

from assay_reference import maths as m
from assay_reference.declare import ACCUMULATED, Result, op
from assay_reference.maths import Tensor, require


def affine(t: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    scaled = t if weight is None else t * weight
    return scaled if bias is None else scaled + bias


@op(ACCUMULATED, loose_infinities=True)
def native_layer_norm(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, normalized_size: int, eps: float
) -> Result:
    m.same_float_dtype(input, weight, bias)
    require(
        input.shape[-1:] == (normalized_size,),
        f"expected a last dim of {normalized_size} but received the shape {input.shape}",
    )
    m.require_shape("weight", weight, (normalized_size,))
    m.require_shape("bias", bias, (normalized_size,))
    standard, mean, rstd = m.standardize(input, -1, m.scalar(eps))
    return {"output": affine(standard, weight, bias), "mean": mean.detach(), "rstd": rstd.detach()}
