"""Fused attention on any device, a few queries at a time, so that memory stays linear."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from assay.errors import Unmodelled
from assay.formula.call import Call
from assay.formula.definitions import exponentials, working
from assay.formula.run import Run

MOST_SCORES = 2**19
FEWEST_QUERIES = 64
# The names that the back ends' schemas give to one argument.
MASKS = ("attn_mask", "attn_bias")
UPSTREAMS = ("grad_out", "grad_out_")


def _first_given(named: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((named[name] for name in names if named.get(name) is not None), None)


class _Attention:
    def __init__(self, call: Call) -> None:
        named = call.named
        if named["dropout_p"] > 0:
            raise Unmodelled(str(call.op), "its dropout is random")
        self.query, self.key, self.value = (named[name] for name in ("query", "key", "value"))
        self.mask: Tensor | None = _first_given(named, MASKS)
        self.is_causal: bool = named["is_causal"]
        scale = named["scale"]
        self.scale: float = self.query.shape[-1] ** -0.5 if scale is None else scale
        self.group: int = self.query.shape[1] // self.key.shape[1]
        self.keys, self.values = (self._for_each_head(t) for t in (self.key, self.value))

    def _for_each_head(self, tensor: Tensor) -> Tensor:
        wide = working(tensor)
        return wide if self.group == 1 else wide.repeat_interleave(self.group, 1)

    def for_each_group(self, gradient: Tensor) -> Tensor:
        return gradient if self.group == 1 else gradient.unflatten(1, (-1, self.group)).sum(2)

    def weights(self) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some queries, their weights, and the logsumexp of their scores."""
        count, device = self.query.shape[2], self.query.device
        step = max(MOST_SCORES // max(self.keys.shape[:3].numel(), 1), FEWEST_QUERIES)
        for start in range(0, count, step):
            rows = slice(start, min(start + step, count))
            scores = (working(self.query[:, :, rows]) * self.scale) @ self.keys.mT
            if self.mask is not None:
                scores = scores + self.mask.expand(*self.query.shape[:3], -1)[:, :, rows]
            if self.is_causal:
                queries = torch.arange(rows.start, rows.stop, device=device).unsqueeze(1)
                later = torch.arange(scores.shape[3], device=device) > queries
                scores = scores.masked_fill(later, -torch.inf)
            # A query that may see nothing gives zeros.
            blind = scores.amax(-1, keepdim=True) == -torch.inf
            powers, scale, logsumexp = exponentials(scores.masked_fill(blind, 0), -1)
            yield (
                rows,
                powers * scale.masked_fill(blind, 0),
                logsumexp.masked_fill(blind, torch.nan),
            )


def _laid_out_like(like: Tensor, values: Tensor) -> Tensor:
    if like.shape != values.shape:
        return values.to(like.dtype)
    return torch.empty_like(like).copy_(values)


def forward(run: Run, call: Call) -> tuple[Any, ...]:
    with run:
        attention = _Attention(call)
        pieces = [(weights @ attention.values, total) for _, weights, total in attention.weights()]
        result, logsumexp = (torch.cat(parts, 2) for parts in zip(*pieces, strict=True))
        known = (_laid_out_like(attention.query, result), logsumexp.squeeze(3))
    # The rest is for dropout and for sequences of unequal lengths.
    rest = [
        torch.empty(0, dtype=torch.int64) if str(one.type) == "Tensor" else 0
        for one in call.op._schema.returns[2:]
    ]
    return (*known, *rest)


def backward(run: Run, call: Call) -> tuple[Tensor | None, ...]:
    named = call.named
    with run:
        attention = _Attention(call)
        upstream = working(_first_given(named, UPSTREAMS))
        inner = (upstream * working(named["out"])).sum(-1, keepdim=True)
        of_queries, of_mask = [], []
        of_keys, of_values = torch.zeros_like(attention.keys), torch.zeros_like(attention.values)
        wants_mask = attention.mask is not None and (named.get("grad_input_mask") or [False])[-1]
        for rows, weights, _ in attention.weights():
            # As a product, it may be rounded. That stands for partial sums that are kept in half.
            of_values = of_values + weights.mT @ (upstream[:, :, rows] * 1)
            of_scores = weights * (upstream[:, :, rows] @ attention.values.mT - inner[:, :, rows])
            of_queries.append(of_scores @ attention.keys * attention.scale)
            of_keys = of_keys + of_scores.mT @ (
                working(attention.query[:, :, rows]) * attention.scale
            )
            of_mask += [of_scores.to(attention.query.dtype)] if wants_mask else []
        gradients = (
            _laid_out_like(attention.query, torch.cat(of_queries, 2)),
            _laid_out_like(attention.key, attention.for_each_group(of_keys)),
            _laid_out_like(attention.value, attention.for_each_group(of_values)),
            torch.cat(of_mask, 2) if wants_mask else None,
        )
    return gradients[: len(call.op._schema.returns)]
