"""Fused ops, written as a sound kernel computes them, where PyTorch's decomposition differs.

These run inside a run, on placeholders. `run` is their first argument.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from assay.formula.run import Run
from assay.formula.tensors import eps_of

DEFINITIONS: dict[str, Callable[..., Any]] = {}


def defines(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(definition: Callable[..., Any]) -> Callable[..., Any]:
        DEFINITIONS.update(dict.fromkeys(names, definition))
        return definition

    return register


def working(tensor: Tensor) -> Tensor:
    """Halves are computed in f32."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def blur(run: Run, tensor: Tensor, deviation: Callable[..., Tensor], *operands: Tensor) -> None:
    """Adds noise to a fresh result. `deviation` is given the values of `operands`."""
    if run.rounding and run.shadows.of(tensor):
        with torch._C._DisableTorchDispatch():
            values = run.wide(tensor).clone()
            run.rounding.blur_(values, deviation(*map(run.wide, operands)))
            run.shadows.write(tensor, values, run.shadows.grain(tensor), fresh=True)


def _count(tensor: Tensor, dim: list[int] | None) -> int:
    if not dim or tensor.ndim == 0:
        return tensor.numel()
    return torch.Size(tensor.shape[one] for one in dim).numel()


@defines("mean")
def mean(
    run: Run,
    t: Tensor,
    dim: list[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    total = working(t.to(dtype or t.dtype)).sum(dim, keepdim)
    return (total / _count(t, dim)).to(dtype or t.dtype)


def _moments(
    run: Run,
    t: Tensor,
    dim: list[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> tuple[Tensor, Tensor]:
    wide = working(t)
    centre = wide.mean(dim, keepdim=True)
    centred = wide - centre
    degrees = max(_count(t, dim) - (1 if correction is None else correction), 0)
    variance = (centred * centred).sum(dim, keepdim) / degrees
    centre = centre.reshape(variance.shape)
    # Welford's running mean is rounded at every step, and those errors do not average out.
    eps = run.rounding.eps(wide.dtype) if run.rounding else 0
    blur(
        run, variance, lambda v, m: torch.minimum(eps * m.abs() * v.sqrt(), v / 2), variance, centre
    )
    return variance, centre


@defines("var")
def var(run: Run, t: Tensor, *args: Any, **options: Any) -> Tensor:
    return _moments(run, t, *args, **options)[0].to(t.dtype)


@defines("var_mean")
def var_mean(run: Run, t: Tensor, *args: Any, **options: Any) -> tuple[Tensor, ...]:
    return tuple(moment.to(t.dtype) for moment in _moments(run, t, *args, **options))


@defines("native_layer_norm_backward")
def layer_norm_backward(
    run: Run,
    grad: Tensor,
    t: Tensor,
    shape: list[int],
    centre: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    is_wanted: list[bool],
) -> tuple[Tensor | None, ...]:
    """With few intermediates alive at once, since a layer's are large."""
    rows = t.shape[: t.ndim - len(shape)].numel(), torch.Size(shape).numel()
    grad, rstd = working(grad).reshape(rows), working(rstd).reshape(rows[0], 1)
    standard = (working(t).reshape(rows) - working(centre).reshape(rows[0], 1)) * rstd
    of_input = of_weight = of_bias = None
    if is_wanted[1] and weight is not None:
        of_weight = (grad * standard).sum(0).reshape(shape).to(weight.dtype)
    if is_wanted[2] and bias is not None:
        of_bias = grad.sum(0).reshape(shape).to(bias.dtype)
    if is_wanted[0]:
        grad = grad if weight is None else grad * working(weight).reshape(rows[1])
        standard = standard * (grad * standard).mean(1, keepdim=True)
        grad = grad - grad.mean(1, keepdim=True)
        grad = grad - standard
        of_input = (grad * rstd).reshape(t.shape).to(t.dtype)
    return of_input, of_weight, of_bias


def exponentials(scores: Tensor, dim: int) -> tuple[Tensor, Tensor, Tensor]:
    """exp(scores - their maximum), what scales those to a sum of 1, and the logsumexp."""
    top = scores.amax(dim, keepdim=True)
    powers = (scores - top).exp()
    logsumexp = top + powers.sum(dim, keepdim=True).log()
    # Not 1 / sum, since a kernel may keep only the rounded logsumexp.
    return powers, (top - logsumexp).exp(), logsumexp


@defines("_softmax")
def softmax(run: Run, t: Tensor, dim: int, half_to_float: bool) -> Tensor:
    dtype = torch.float32 if half_to_float else t.dtype
    if t.numel() == 0:
        return t.to(dtype, copy=True)
    powers, scale, _ = exponentials(working(t).contiguous(), dim)
    return (powers * scale).to(dtype)


@defines("_log_softmax")
def log_softmax(run: Run, t: Tensor, dim: int, half_to_float: bool) -> Tensor:
    dtype = torch.float32 if half_to_float else t.dtype
    if t.numel() == 0:
        return t.to(dtype, copy=True)
    scores = working(t).contiguous()
    return (scores - exponentials(scores, dim)[2]).to(dtype)


@defines("_softmax_backward_data")
def softmax_backward(run: Run, grad: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    grad, y = working(grad), working(y)
    inner = (grad * y).sum(dim, keepdim=True)
    if run.rounding and run.has_multiplied_matrices and grad.ndim > 1:
        # Fused attention gets this sum from its rounded output instead.
        half = run.allowance.half
        eps = eps_of(half) / 4 if half else run.rounding.eps(grad.dtype)

        def typical(values: Tensor) -> Tensor:
            rows = values.square().mean(dim, keepdim=True)
            return eps * torch.maximum(rows, rows.mean((-2, -1), keepdim=True)).sqrt()

        blur(run, inner, typical, grad)
    result = y * (grad - inner)
    with torch._C._DisableTorchDispatch():
        clean = run.clean_values(torch.ops.aten._softmax_backward_data.default, grad)
    if clean is not None:
        # At a weight near 1 this cancels the errors in `grad`. A kernel that has merged the softmax
        # with a normalization after it keeps them.
        blur(run, result, lambda weights, own: weights.square().mul_((own - clean).abs_()), y, grad)
    return result.to(dtype).contiguous()


@defines("embedding_dense_backward")
def embedding_backward(
    run: Run, grad: Tensor, indices: Tensor, rows: int, padding: int, by_frequency: bool
) -> Tensor:
    flat = indices.reshape(-1)
    terms = working(grad).reshape(len(flat), grad.shape[-1])
    terms = terms.masked_fill((flat == padding).unsqueeze(1), 0)
    if by_frequency:
        terms = terms / flat.bincount(minlength=rows)[flat].unsqueeze(1)
    return terms.new_zeros(rows, grad.shape[-1]).index_add(0, flat, terms).to(grad.dtype)


@defines("polar")
def polar(run: Run, size: Tensor, angle: Tensor) -> Tensor:
    return torch.complex(size * angle.cos(), size * angle.sin())


@defines("logcumsumexp", "_logcumsumexp")
def logcumsumexp(run: Run, t: Tensor, dim: int) -> Tensor:
    totals = list(working(t).unbind(dim))
    for at in range(1, len(totals)):
        totals[at] = torch.logaddexp(totals[at - 1], totals[at])
    return torch.stack(totals, dim).to(t.dtype)
