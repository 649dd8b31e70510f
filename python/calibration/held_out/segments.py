"""The mean of each segment of rows. The example's ids are sorted, and leave no segment empty."""

import torch
import torch.nn.functional as F

from calibration.corpus import HALVES, Problem
from calibration.parts import add_variants, fused, normal, product, rounded, store, tiles

SEGMENTS = 6


def formula(x, ids):
    sums = torch.zeros(SEGMENTS, x.shape[1]).index_add(0, ids, x.float())
    counts = torch.zeros(SEGMENTS).index_add(0, ids, torch.ones(len(ids)))
    return (sums / counts.clamp_min(1)[:, None]).to(x.dtype)


segment_mean = Problem(
    "segment_mean",
    formula,
    lambda dtype: (normal(240, 16, dtype=dtype), torch.randint(SEGMENTS, (240,)).sort().values),
)


def sums_of(x, ids, form):
    """If `form` is a dtype, the totals are held in that."""
    zeros = torch.zeros(SEGMENTS, x.shape[1])
    if form == "one_hot":
        return product(F.one_hot(ids, SEGMENTS).float().T, x, "split")
    if form == "sorted":
        runs = x[ids.argsort(stable=True)].split(ids.bincount(minlength=SEGMENTS).tolist())
        return torch.stack([run.sum(0) for run in runs])
    if form == "private_copies":
        return sum(zeros.index_add(0, ids[tile], x[tile]) for tile in tiles(len(x), 32))
    if isinstance(form, torch.dtype):
        for tile in tiles(len(x), 1, 240):
            zeros = rounded(zeros.index_add(0, ids[tile], x[tile]), form)
        return zeros
    return zeros.index_add(0, ids.flip(0), x.flip(0))


@fused
def kernel(x, ids, *, form="atomics", mistake=None):
    xf, counts = x.float(), ids.bincount(minlength=SEGMENTS).float()[:, None]
    if mistake == "half_counts":
        # Adding 1 stops having an effect there.
        counts = counts.clamp_max(2 / torch.finfo(x.dtype).eps)
    if mistake == "count_plus_1":
        counts = counts + 1
    if mistake != "empty_segment":
        counts = counts.clamp_min(1)
    summed = ids.sort().values if mistake == "assumes_sorted" else ids
    if mistake == "boundary":
        summed = torch.cat([ids[:1], ids[:-1]])
    sums = sums_of(xf, summed, x.dtype if mistake == "half_atomics" else form)
    mean = sums * counts.reciprocal() if form == "one_hot" else sums / counts

    def backward(dy):
        divisor = len(x) / SEGMENTS if mistake == "even_segments" else counts
        return (dy.float() / divisor)[ids], None

    return store(mean, x.dtype, mistake), backward


add_variants(
    segment_mean,
    kernel,
    sound={form: {"form": form} for form in ("atomics", "one_hot", "sorted", "private_copies")},
    faulty={
        # A segment of more than 2048 rows.
        "half_counts": ("the rows are counted in half", HALVES),
        "count_plus_1": "1 is added to each count, to guard against 0",
        # An empty segment.
        "empty_segment": "an empty segment gives 0 / 0",
        # Shuffled ids.
        "assumes_sorted": "the ids are taken to be sorted",
        "boundary": "a segment's first row is added to the segment before",
        "half_atomics": ("the sums are accumulated in half", HALVES),
        "even_segments": "the gradient divides by the mean size of a segment",
    },
)


@segment_mean.sound
def autograd(x, ids):
    shares = 1 / ids.bincount(minlength=SEGMENTS)[ids]
    return sums_of(x.float() * shares[:, None], ids, "private_copies").to(x.dtype)
