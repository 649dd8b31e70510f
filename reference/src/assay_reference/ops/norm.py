"""Normalisation layers."""

from math import inf, prod

import numpy as np
from numpy.typing import ArrayLike

from assay_reference import maths as m
from assay_reference.accumulator import beyond_f64, gradient_may_underflow, may_underflow
from assay_reference.catalogue.parameters import Dim, Flag, Updated
from assay_reference.catalogue.traits import SUMS, batched
from assay_reference.catalogue.values import one_of
from assay_reference.declare import ACCUMULATED, Output, Result, op
from assay_reference.maths import Dims, DType, Tensor, require

AFFINE_ALLOWANCE = "a standardised value may be subnormal in f64 before its weight scales it up"
SMALLEST_NORM = "1e-12"
NORM_ORDERS = one_of(2, 2, 2, 2, 1, 1, 3, 1.5, 8, 0.5, 0, -1, inf, -inf)

sums_floats = op.like(ACCUMULATED, dtypes="float", traits=SUMS)
layer = sums_floats.like(
    gradient_domain="lanewise", loose_infinities=True, allowance=AFFINE_ALLOWANCE
)
running_layer = layer.like(gradients="input weight bias", results="tensor")


def _parameter_type(input: Tensor, channels: int, **parameters: Tensor | None) -> DType:
    """The one dtype of the per-channel tensors: the input's, or f32 beside a half input."""
    dtype = m.same_float_dtype(input)
    for name, parameter in parameters.items():
        m.require_shape(name, parameter, (channels,))
    present = [parameter for parameter in parameters.values() if parameter is not None]
    if dtype.is_half and present and m.same_dtype(*present) is m.F32:
        return m.F32
    return m.same_dtype(input, *present)


def _channels(input: Tensor) -> int:
    require(input.ndim >= 2, f"expected at least two dims but received the shape {input.shape}")
    return input.shape[1]


def _along_channels(parameter: Tensor, input: Tensor) -> Tensor:
    return parameter.reshape(parameter.size, *(1,) * (input.ndim - 2))


def _unless_gradient_overflows(standard: Tensor, dims: Dims) -> Tensor:
    """Leaves a gradient open where its terms, or their sums over `dims`, overflow f64."""

    def gradient(g: Tensor, y: Tensor) -> Tensor:
        axes = m.normalize_dims(dims, y.ndim)
        terms = np.abs(g.value) * (2 + np.abs(y.value) if axes else 1)
        return m.where(beyond_f64(terms.sum(axes, keepdims=True)), np.nan, g)

    return m.with_gradient(standard, (standard, gradient)) if standard.dtype is m.F64 else standard


def _standardize(t: Tensor, dims: Dims, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    require(eps >= 0, f"expected an eps of at least 0 but received {eps}")
    standard, mean, rstd = m.standardize(t, dims, m.scalar(eps))
    return _unless_gradient_overflows(standard, dims), mean.detach(), rstd.detach()


def _affine(
    standard: Tensor, weight: Tensor | None, bias: Tensor | None, undefined: ArrayLike = False
) -> Output:
    result = standard
    if weight is not None:
        result = (m.may_underflow(result) if result.dtype is m.F64 else result) * weight
    overflows = beyond_f64(standard.value) | beyond_f64(result.value) | np.asarray(undefined)
    if bias is not None:
        result = result + bias
    return Output(m.undefined_gradient(result, overflows).typed(standard.dtype), None, overflows)


def _channel_affine(
    standard: Tensor, weight: Tensor | None, bias: Tensor | None, undefined: ArrayLike = False
) -> Output:
    weight, bias = (t and _along_channels(t, standard) for t in (weight, bias))
    return _affine(standard, weight, bias, undefined)


@layer(
    traits=batched("input"),
    generator="layer_norm",
    results="(tensor output, tensor mean, tensor rstd)",
)
def native_layer_norm(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, normalized_size: int, eps: float
) -> Result:
    """layer norm over the last dim only, biased variance; mean and rstd = 1/sqrt(var+eps) have
    shape [...,1]."""
    require(
        input.shape[-1:] == (normalized_size,),
        f"expected a last dim of {normalized_size} but received the shape {input.shape}",
    )
    dtype = _parameter_type(input, normalized_size, weight=weight, bias=bias)
    standard, mean, rstd = _standardize(input, -1, eps)
    no_values = normalized_size == 0
    return {
        "output": _affine(standard, weight, bias),
        "mean": Output(mean.typed(dtype), undefined=no_values),
        "rstd": Output(rstd.typed(dtype), undefined=no_values),
    }


@layer(shapes="*batch n, n", along="n", values={"eps": one_of(1e-5, 1e-6, 1e-12, 0.1)})
def rms_norm(t: Tensor, weight: Tensor | None, eps: float) -> Output:
    """F.rms_norm over the last dim: t / sqrt(mean(t^2) + eps), times weight."""
    require(t.ndim > 0 and eps >= 0, "expected a dim, and an eps of at least 0")
    m.same_float_dtype(t, weight or t)
    m.require_shape("weight", weight, t.shape[-1:])
    scaled = t / m.sqrt(m.mean(t * t, -1, keepdim=True) + m.scalar(eps))
    stored = may_underflow(gradient_may_underflow(scaled))
    return _affine(_unless_gradient_overflows(stored, -1), weight, None)


@layer(traits=batched("input"), generator="group_norm")
def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Result:
    """F.group_norm; biased variance; per-channel affine."""
    channels = _channels(input)
    require(
        num_groups > 0 and channels % num_groups == 0,
        f"expected num_groups to divide {channels} channels but received {num_groups}",
    )
    _parameter_type(input, channels, weight=weight, bias=bias)
    groups = input.reshape(input.shape[0], num_groups, prod(input.shape[1:]) // num_groups)
    standard, _, _ = _standardize(groups, -1, eps)
    return _channel_affine(standard.reshape(*input.shape), weight, bias)


def _blend(running: Tensor, statistic: Tensor, momentum: float) -> Tensor:
    """Moves a running statistic towards the batch's average of the new one."""
    latest = m.mean(statistic.reshape(-1, running.size), 0)
    share = m.scalar(momentum)
    return ((1 - share) * running + share * latest).typed(running.dtype)


def _running_norm(
    input: Tensor,
    parameters: dict[str, Tensor | None],
    dims: list[int] | None,
    momentum: float,
    eps: float,
) -> Result:
    """Standardises over `dims`, or by the running statistics if there are none."""
    _parameter_type(input, _channels(input), **parameters)
    weight, bias, running_mean, running_var = parameters.values()
    require((running_mean is None) == (running_var is None), "expected both running tensors")
    undefined = np.array(False)
    if dims is None:
        if running_mean is None or running_var is None:
            raise m.Rejected("expected running statistics outside training")
        require(eps >= 0, f"expected an eps of at least 0 but received {eps}")
        rstd = 1 / m.sqrt(_along_channels(running_var, input) + m.scalar(eps))
        centred = input - _along_channels(running_mean, input)
        undefined = beyond_f64(centred.value)
        standard = _unless_gradient_overflows(centred * rstd, ()).typed(input.dtype)
    else:
        require(m.count(input, dims) != 1, "expected more than one value for each statistic")
        standard, mean, _ = _standardize(input, dims, eps)
        if running_mean is not None and running_var is not None and input.size:
            unbiased = m.variance(input.detach(), dims, correction=1)
            running_mean = _blend(running_mean, mean, momentum)
            running_var = _blend(running_var, unbiased, momentum)
    return {
        "result": _channel_affine(standard, weight, bias, undefined),
        "running_mean": running_mean,
        "running_var": running_var,
    }


@running_layer(traits=batched("input", where=("training == 0",)), generator="batch_norm")
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Updated | None,
    running_var: Updated | None,
    training: Flag,
    momentum: float,
    eps: float,
) -> Result:
    """F.batch_norm over dim 1; training normalises by biased variance and blends the UNBIASED one
    into running_var; momentum weights the new value; eval needs both running tensors."""
    parameters = {"weight": weight, "bias": bias, "mean": running_mean, "var": running_var}
    dims = [0, *range(2, input.ndim)] if training else None
    return _running_norm(input, parameters, dims, momentum, eps)


@running_layer(traits=batched("input"), generator="instance_norm")
def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Updated | None,
    running_var: Updated | None,
    use_input_stats: Flag,
    momentum: float,
    eps: float,
) -> Result:
    """F.instance_norm; use_input_stats=1 also blends batch-averaged mean and unbiased variance into
    the running tensors; cuDNN off."""
    parameters = {"weight": weight, "bias": bias, "mean": running_mean, "var": running_var}
    dims = list(range(2, input.ndim)) if use_input_stats else None
    return _running_norm(input, parameters, dims, momentum, eps)


@sums_floats(values={"p": NORM_ORDERS}, shapes="*shape", along="dim")
def normalize(t: Tensor, p: float, dim: Dim) -> Tensor:
    """F.normalize: t / max(p-norm, 1e-12); eps is fixed."""
    m.same_float_dtype(t)
    require(not np.isnan(p), "expected p to be a number")
    m.normalize_dim(dim, t.ndim)
    if t.size == 0:
        return t
    floor = m.precise(SMALLEST_NORM)
    if p < 1 and p != 0:
        # The norm's slope has a pole at 0, which is all that f64 can hold of such a ratio.
        ratio = np.abs(t.value) / np.abs(t.value).max(dim if t.ndim else None, keepdims=True)
        t = m.undefined_gradient(t, ratio < m.F64.smallest_normal)
    norm = m.p_norm(t, p, dim, keepdim=True)
    # With a negative p the results are unbounded, and the norm's gradient sums them.
    norm = m.undefined_gradient(norm, beyond_f64(16 * np.abs(t.value / norm.value)) & (p < 0))
    # The gradient jumps at the floor, and rounding decides the side.
    at_floor = np.abs(norm.value / floor - 1) < 1e-3
    return t / m.where(norm < floor, floor, m.undefined_gradient(norm, at_floor))
