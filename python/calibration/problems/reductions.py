"""The variance of long rows, the mean of long columns, and the maximum with its position."""

import torch

from calibration.corpus import F16, F32, HALVES, Problem
from calibration.parts import (
    add_variants,
    fused,
    load,
    moments,
    normal,
    padded,
    rounded,
    store,
    tiles,
    total,
    whole_tiles,
)

variance = Problem("variance", lambda x: x.var(-1), lambda dtype: (normal(5, 640, dtype=dtype),))


@fused
def variance_kernel(x, *, order="whole", mistake=None):
    xf, n = load(x, mistake), x.shape[-1]
    mean, squares = moments(xf, x.dtype if mistake == "half_sums" else order)
    if mistake == "one_pass":
        squares = total(xf * xf) - n * mean * mean
    if mistake == "no_cross_term":
        squares = sum(moments(xf[:, tile])[1] for tile in tiles(n, 128))
    if mistake == "unmasked_padding":
        squares = total((padded(xf, 128) - mean) ** 2)

    def backward(dy):
        deviations = xf if mistake == "uncentred_gradient" else xf - mean
        return (deviations * (2 * dy.float()[:, None] / (n - 1)),)

    return (squares[:, 0] / (n if mistake == "biased" else n - 1)).to(x.dtype), backward


add_variants(
    variance,
    variance_kernel,
    sound={
        order: {"order": order} for order in ("whole", "welford", "corrected", "lanes", "serial")
    },
    faulty={
        "half_sums": ("the sums are accumulated in half", HALVES),
        "one_pass": "it is the mean square less the squared mean",
        "no_cross_term": "tiles of 128 are merged without the difference of their means",
        "unmasked_padding": "the zeros that pad a tile of 128 are counted",
        "uncentred_gradient": "the gradient does not subtract the mean",
        "biased": "it divides by n",
        "strides": "the input's strides are ignored",
    },
)

column_mean = Problem(
    "column_mean", lambda x: x.mean(0), lambda dtype: (normal(1000, 8, dtype=dtype, grad=False),)
)


def mean_kernel(x, *, order="whole", scales_first=False, mistake=None):
    columns, n = load(x, mistake).T, len(x)
    if scales_first:
        return total(columns * (1 / n), order)[:, 0].to(x.dtype)
    if mistake == "mean_of_means":
        means = [columns[:, tile].mean(-1) for tile in tiles(n, 250, 4)]
        return torch.stack(means).mean(0).to(x.dtype)
    if mistake == "last_tile":
        columns = whole_tiles(columns, 64)
    if mistake == "grid_limit":
        columns = columns[:, :4096]
    narrow = {"half_sum": x.dtype, "f16_sum": torch.float16}
    sums = total(columns, narrow.get(mistake, order))[:, 0]
    if mistake == "half_total":
        sums = rounded(sums, x.dtype)
    return store(sums / n, x.dtype)


add_variants(
    column_mean,
    mean_kernel,
    sound={
        **{order: {"order": order} for order in ("whole", "blocks", "lanes", "serial")},
        "scaled_terms": {"scales_first": True, "order": "blocks"},
    },
    faulty={
        "mean_of_means": "it averages the means of tiles, of which the last may be shorter",
        "last_tile": "a last, partial tile of 64 is dropped",
        "grid_limit": "only the first 4096 rows are read",
        "half_sum": ("the sum is accumulated in half", HALVES),
        "f16_sum": ("the sum is accumulated in f16, whatever the input's dtype", F32),
        "half_total": ("the total is stored in f16 before it is divided, and overflows", F16),
        "strides": "the input's strides are ignored",
    },
)

row_max = Problem(
    "row_max", lambda x: tuple(x.max(-1)), lambda dtype: (normal(7, 384, dtype=dtype),)
)


@fused
def max_kernel(x, *, form="least_index", mistake=None):
    xf, n = load(x, mistake), x.shape[-1]
    if mistake == "starts_at_0":
        xf = xf.clamp_min(0)
    if mistake == "starts_at_minus_1e4":
        xf = xf.clamp_min(-1e4)
    if form == "running":
        top, at = xf[:, 0], torch.zeros(len(x), dtype=torch.long)
        for tile in tiles(n, 64):
            own, own_at = xf[:, tile].max(-1)
            is_new = (own > top) | (own.isnan() & ~top.isnan())
            top, at = own.where(is_new, top), (own_at + tile.start).where(is_new, at)
    elif form == "two_stage" or mistake == "index_in_tile":
        tops, places = padded(xf, 128, -torch.inf).unflatten(-1, (-1, 128)).max(-1)
        top, tile = tops.max(-1)
        at = places.gather(1, tile[:, None])[:, 0] + (0 if mistake else 128 * tile)
    else:
        top = xf.amax(-1)
        is_top = (xf == top[:, None]) | xf.isnan()
        at = torch.arange(n).where(is_top, n).amin(-1)

    def backward(dy, _):
        is_chosen = xf == top[:, None] if mistake == "every_tie" else torch.arange(n) == at[:, None]
        return (dy[:, None].where(is_chosen, 0),)

    return (top.to(x.dtype), at.int() if mistake == "narrow_index" else at), backward


add_variants(
    row_max,
    max_kernel,
    sound={form: {"form": form} for form in ("least_index", "running", "two_stage")},
    faulty={
        "starts_at_0": "the maximum starts at 0",
        "starts_at_minus_1e4": "the maximum starts at -1e4",
        "index_in_tile": "the index lacks its tile's offset",
        "every_tie": "each of several equal maxima gets the whole gradient",
        "narrow_index": "the indices are int32",
        "strides": "the input's strides are ignored",
    },
)
