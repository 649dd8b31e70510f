"""PyTorch's spellings of the language models' ops that take more than one call."""

import torch
import torch.nn.functional as F
from torch import Tensor

from assay.subjects.adapters.equations import equation


def einsum(
    a: Tensor, a_labels: list[int], b: Tensor | None, b_labels: list[int], labels: list[int]
) -> Tensor:
    if b is None:
        # It may be a view.
        return torch.einsum(equation(labels, a_labels), a).clone()
    return torch.einsum(equation(labels, a_labels, b_labels), a, b)


def grouped_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    key_lengths: Tensor | None,
    is_causal: bool,
    window: int,
    scale: float,
) -> Tensor:
    queries, keys, mask = query.size(2), key.size(2), None
    if key_lengths is not None or window or (is_causal and queries != keys):
        lengths = torch.full((1, 1), keys) if key_lengths is None else key_lengths.view(-1, 1, 1, 1)
        distance = lengths - 1 - torch.arange(keys)
        if is_causal:
            distance = distance - torch.arange(queries).flip(0)[:, None]
        mask = (distance >= 0) & (distance < (window or keys))
    return F.scaled_dot_product_attention(
        query,
        key,
        value,
        mask,
        0,
        is_causal and mask is None,
        scale=scale if scale > 0 else None,
        enable_gqa=True,
    )


def rope(t: Tensor, features: int, offset: int, base: float, interleaved: bool) -> Tensor:
    """As models write it: PyTorch's own rotary_embedding is for ONNX, and has no gradient."""
    wide = torch.promote_types(t.dtype, torch.float32)
    rates = base ** (torch.arange(0, features, 2, dtype=wide) / -features)
    angles = torch.outer(torch.arange(offset, offset + t.size(-2), dtype=wide), rates)
    cos, sin, side = angles.cos(), angles.sin(), -1 if interleaved else -2
    first, second = (
        t[..., :features].to(wide).unflatten(-1, (-1, 2) if interleaved else (2, -1)).unbind(side)
    )
    rotated = torch.stack([first * cos - second * sin, second * cos + first * sin], side)
    return torch.cat([rotated.flatten(-2).to(t.dtype), t[..., features:]], -1)


def _has_aligned_rows_or_columns(matrices: Tensor) -> bool:
    return any(
        matrices.stride(dense) == 1
        and matrices.stride(other) >= matrices.size(dense)
        and matrices.stride(other) * matrices.itemsize % 16 == 0
        for dense, other in ((-1, -2), (-2, -1))
    )


def grouped_matmul(a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    is_laid_out = all(_has_aligned_rows_or_columns(m) for m in (a, b) if m.ndim > 1)
    if not is_laid_out:
        raise NotImplementedError("grouped_mm takes only dense rows or columns, 16 bytes apart")
    return F.grouped_mm(a, b, offs=ends)


def scaled_matmul(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, dtype: torch.dtype
) -> Tensor:
    if a.is_cpu and scale_a.numel() * scale_b.numel() != 1:
        raise NotImplementedError("on the CPU, _scaled_mm takes only one scale for each operand")
    if a.is_cuda:
        if b.size(0) % 16 or b.size(1) % 16 or a.dtype == b.dtype == torch.float8_e5m2:
            raise NotImplementedError("cuBLASLt takes multiples of 16, and at most one e5m2")
        a, b = a.contiguous(), b.t().contiguous().t()
    return torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=dtype)
