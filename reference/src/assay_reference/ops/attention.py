"""Attention and its rotary position embedding, of the family linalg."""

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.bounds import SPREAD_FACTOR
from assay_reference.catalogue.parameters import Flag
from assay_reference.catalogue.traits import EXTREME, ONCE, batched, multiplying
from assay_reference.declare import ACCUMULATED, Output, op
from assay_reference.maths import Array, Tensor, require
from assay_reference.noise import accumulator_type, current_noise, step_type
from assay_reference.ops.linalg import magnitude, sum_of_products

ATTENTION_ALLOWANCE = (
    "fused kernels store the weights in the inputs' dtype, "
    "and recompute them for the gradient from a rounded logsumexp"
)
# Beyond this size of logsumexp, a kernel must find a better way than to recompute from it.
LARGEST_RECOMPUTED_SCORE = 4096
ATTENTION_PRODUCTS = multiplying("query", "key", -2) | multiplying("result", "key", -2)


def attention_weights(scores: Tensor) -> Tensor:
    weights = accumulator.may_underflow(m.softmax(scores.detach(), -1))
    # No kernel has a type in which to hold such scores, or their differences.
    beyond = accumulator.beyond_f64(scores.value)
    return accumulator.unjudged(weights, beyond.any(-1, keepdims=True))


def may_tie(scores: Tensor) -> Array:
    """The scores that a rounding of more than 1 cannot tell from their row's largest. Each noisy
    run gives all the weight to one of them, but a kernel may share it among any."""
    noise = np.nan_to_num(np.abs(scores.runs - scores.value).max(0), posinf=0)
    # Kernels hold the scores in their accumulator, whatever the noise stands for.
    noise *= current_noise().accumulator_eps / current_noise().eps
    reach = SPREAD_FACTOR * noise
    lowest_peak = (scores.value - reach).max(-1, keepdims=True, initial=-np.inf)
    contends = (scores.value + reach >= lowest_peak) & (noise > 1)
    return np.asarray(contends & (contends.sum(-1, keepdims=True) > 1))


def recomputed(weights: Tensor, scores: Tensor) -> Tensor:
    """The weights as exp(scores - logsumexp) gives them, which has the error of a score."""
    peak = np.abs(scores.value.max(-1, keepdims=True, initial=-np.inf))
    relative = accumulator_type(scores.dtype).eps * np.minimum(peak, LARGEST_RECOMPUTED_SCORE) / 2
    spread = relative * weights.value + may_tie(scores) / SPREAD_FACTOR
    return m.may_underflow(m.widen(weights, spread))


def attend(scores: Tensor, value: Tensor) -> tuple[Tensor, Array]:
    """softmax(scores) value, and the error of storing the weights in the inputs' dtype."""
    weights = attention_weights(scores)
    result = m.matmul(weights, value.detach())
    stored = recomputed(weights, scores)

    def score_gradient(g: Tensor, y: Tensor) -> Tensor:
        centred = m.matmul(g, value.transpose()) - m.sum(g * y, -1, keepdim=True)
        return m.may_underflow(stored * centred)

    dtype = value.dtype
    storage_error = weights.value * dtype.eps + np.minimum(weights.value, dtype.subnormal_step)
    tracked = m.with_gradient(
        result, (scores, score_gradient), (value, lambda g, _: m.matmul(stored.transpose(), g))
    )
    return tracked, storage_error @ magnitude(value)


def with_rows_raised(mask: Tensor) -> Tensor:
    """Raises each row that is far below 0 throughout. That is exact where it matters, and changes
    no weight. Added as it is, such a row would absorb its scores, and its noise would hide them."""
    peak = mask.value.max(-1, keepdims=True, initial=-np.inf)
    sunk = np.isfinite(peak) & (peak < -LARGEST_RECOMPUTED_SCORE)
    # A stepwise kernel does add it as it is.
    if step_type() or not sunk.any():
        return mask
    raised = m.as_given(mask) - m.constant(np.where(sunk, peak, 0), mask.dtype)
    return m.where(sunk, raised, mask)


def check_attention(query: Tensor, key: Tensor, value: Tensor) -> None:
    m.same_float_dtype(query, key, value)
    require(min(query.ndim, key.ndim, value.ndim) >= 2, "expected inputs of at least two dims")
    require(key.shape[-1] == query.shape[-1], "expected a query and a key of one head size")
    require(value.shape[-2] == key.shape[-2], "expected a key and a value of one length")


attends = sum_of_products.like(
    gradient_domain="masked",
    allowance=ATTENTION_ALLOWANCE,
    dtypes="float",
    traits=ATTENTION_PRODUCTS | ONCE,
    family="linalg",
)


@attends(traits=batched("query key value attn_mask", rank=3, broadcast=True), generator="attention")
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: Flag,
    scale: float,
) -> Output:
    """F.scaled_dot_product_attention; the mask is ADDED to the scores; scale <= 0 means 1/sqrt(head
    size)."""
    check_attention(query, key, value)
    require(dropout_p == 0, "expected a dropout_p of 0: any other gives a random result")
    require(not np.isnan(scale), "expected a scale that is a number")
    width = np.asarray(max(query.shape[-1], 1), query.value.dtype)
    factor = scale if scale > 0 else 1 / np.sqrt(width)
    m.broadcast_shapes(query.shape[:-2], key.shape[:-2], value.shape[:-2])
    reach = magnitude(query) @ magnitude(key.transpose()) * max(factor, 1)
    finite = (reach <= m.F64.largest).all() and np.isfinite(value.value).all()
    query, key, value = (m.undefined_gradient(t, not finite) for t in (query, key, value))
    scores = m.matmul(query, key.transpose()) * m.scalar(factor)
    unsound = ~np.isfinite(scores.value) | (reach > m.F64.largest)
    scores = accumulator.unjudged(scores, unsound & np.isfinite(scores.value))
    if attn_mask is not None:
        require(not is_causal, "expected attn_mask or is_causal but received both")
        require(
            attn_mask.dtype in (query.dtype, m.F32), "expected a mask of f32 or of query's dtype"
        )
        hidden = attn_mask.value == -np.inf
        attn_mask = m.undefined_gradient(attn_mask, not finite)
        scores = scores + with_rows_raised(attn_mask.typed(query.dtype).broadcast_to(scores.shape))
    else:
        hidden = ~np.tri(*scores.shape[-2:], dtype=np.bool_) & bool(is_causal)
        scores = m.where(hidden, -np.inf, scores)
    result, floor = attend(scores, value)

    # A kernel may or may not read what is hidden, and a row that sees nothing has no weights.
    hidden = np.broadcast_to(hidden, scores.shape)
    blind = (scores.value == -np.inf).all(-1, keepdims=True) & (scores.shape[-1] > 0)
    undefined = (
        blind | (hidden & unsound).any(-1, keepdims=True) | (hidden @ ~np.isfinite(value.value))
    )
    return Output(result, undefined=undefined, floor=floor)


@attends(
    gradients="query key value",
    traits=batched("query key value key_lengths", rank=4),
    generator="grouped_attention",
)
def grouped_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    key_lengths: Tensor | None,
    is_causal: Flag,
    window: int,
    scale: float,
) -> Output:
    """attention of [B,H,L,D] to [B,G,S,D], where H/G neighbouring heads share keys; a sample has
    its first key_lengths keys; if causal, the last query is at the last key, and each sees its own
    key and those before it, at most window of them unless that is 0; scale <= 0 means 1/sqrt(D)."""
    require(query.ndim == key.ndim == value.ndim == 4, "expected inputs of four dims")
    (batch, heads, queries, _), (_, groups, keys, _) = query.shape, key.shape
    require(
        key.shape[:2] == value.shape[:2] == (batch, groups), "expected one batch and group size"
    )
    require(groups > 0 and heads % groups == 0, f"expected {groups} groups to divide {heads} heads")
    require(window >= 0 and (is_causal or not window), "expected a window only if causal")
    lengths = np.full(batch, keys)
    if key_lengths is not None:
        require(key_lengths.dtype in (m.I32, m.I64), "expected integer key_lengths")
        m.require_shape("key_lengths", key_lengths, (batch,))
        lengths = key_lengths.value
    least = max(queries * is_causal, 1)
    fits = keys >= least and ((lengths >= least) & (lengths <= keys)).all()
    require(fits, f"expected from {least} to {keys} keys in each sample")
    last_seen = lengths[:, None, None, None] - 1 - is_causal * np.arange(queries)[::-1, None]
    distance = last_seen - np.arange(keys)
    mask = m.constant(np.where((distance >= 0) & (distance < (window or keys)), 0, -np.inf), m.F32)
    key, value = (m.rearrange(t, lambda at: at.repeat(heads // groups, 1)) for t in (key, value))
    return scaled_dot_product_attention(query, key, value, mask, 0, 0, scale)


@op(
    ACCUMULATED,
    gradient_domain="finite",
    loose_infinities=True,
    allowance="the angles are computed in f32, unless the tensor is f64",
    dtypes="float",
    family="linalg",
    traits=EXTREME | batched("t", rank=3),
    generator="rope",
)
def rope(t: Tensor, features: int, offset: int, base: float, interleaved: Flag) -> Output:
    """rotary position embedding of [...,L,D]: in row p, pair i of the first features elements turns
    by (offset + p) base^(-2i/features); the pair is (i, i + features/2), or interleaved
    (2i, 2i+1)."""
    dtype = m.same_float_dtype(t)
    require(t.ndim >= 2, f"expected at least two dims but received {t.shape}")
    require(
        features % 2 == 0 and 0 < features <= t.shape[-1], "expected an even number of features"
    )
    require(offset >= 0 and 1 <= base < np.inf, "expected an offset from 0 and a base from 1")
    pairs = features // 2
    logs = np.log(m.constant(base, dtype).value) * np.arange(pairs) / pairs
    angles = (offset + np.arange(t.shape[-2]))[:, None] * np.exp(-logs)
    eps = accumulator_type(dtype).eps
    turned = m.widen(m.constant(angles, dtype), eps * angles * (1 + logs / 2))
    # Near its zeros, a sine or cosine of a kernel's is right only to an absolute error.
    cos, sin = (m.widen(f(turned), eps * np.minimum(angles, 1) / 2) for f in (m.cos, m.sin))
    by_pair = t[..., :features].reshape(*t.shape[:-1], *((pairs, 2) if interleaved else (2, pairs)))
    first, second = (by_pair[..., i] if interleaved else by_pair[..., i, :] for i in range(2))
    rotated = m.stack([first * cos - second * sin, second * cos + first * sin], interleaved - 2)
    result = m.concat([rotated.reshape(*t.shape[:-1], features), t[..., features:]], -1)
    # Every row of the batch has the same angles, and so the same errors.
    return Output(result, one_sided=np.arange(t.shape[-1]) < features)
