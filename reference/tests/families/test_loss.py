from itertools import groupby, product
from math import exp, inf, log, nan

import numpy as np
import pytest
from support.calls import ask, call, integers, normal, tensor, uniform
from support.family import FamilyChecks

REDUCTIONS = (0, 1, 2)
WRONG_GRADIENT = "PyTorch's gradient is right only behind a log_softmax"


def labels(values):
    return tensor(values, "i64")


def pair(op, pred, target, reduction=0, **options):
    return call(op, pred=pred, target=target, reduction=reduction, **options)


def cross_entropy(pred, target, reduction=1, ignore_index=-100, label_smoothing=0.0):
    options = {"ignore_index": ignore_index, "label_smoothing": label_smoothing}
    return pair("cross_entropy_loss", pred, target, reduction, **options)


def ctc(log_probs, targets, frames, lengths, blank=0, reduction=0):
    return call(
        "ctc_loss",
        log_probs=log_probs,
        targets=labels(targets),
        input_lengths=labels(frames),
        target_lengths=labels(lengths),
        blank=blank,
        reduction=reduction,
    )


def samples_with(reduction):
    padded = ctc(
        uniform(-3, 0, 6, 3, 4),
        [[1, 1, 2], [3, 0, 0], [0, 0, 0]],
        [6, 4, 2],
        [3, 1, 0],
        0,
        reduction,
    )
    joined = ctc(uniform(-3, 0, 5, 2, 3), [0, 1, 1, 0], [4, 5], [1, 3], 2, reduction)
    return (
        pair("mse_loss", normal(2, 3), normal(2, 3), reduction),
        pair("l1_loss", normal(2, 3), normal(2, 3), reduction),
        pair("smooth_l1_loss", normal(3, 4), normal(3, 4), reduction, beta=0.8),
        pair("smooth_l1_loss", normal(4), normal(4), reduction, beta=0.0),
        pair("bce_loss", uniform(0.1, 0.9, 5), uniform(0.1, 0.9, 5), reduction),
        pair("bce_with_logits_loss", normal(5), uniform(0, 1, 5), reduction),
        pair("kl_div_loss", normal(2, 3), uniform(0.1, 1, 2, 3), reduction, log_target=0),
        pair("kl_div_loss", normal(2, 3), normal(3), reduction, log_target=1),
        pair("nll_loss", normal(4, 3), labels([0, 2, 1, 2]), reduction, ignore_index=1),
        pair("nll_loss", normal(3), labels(2), reduction, ignore_index=-100),
        cross_entropy(normal(4, 3), labels([0, -100, 1, 2]), reduction),
        cross_entropy(normal(2, 3, 4), integers(0, 3, 2, 4), reduction, 1, 0.2),
        cross_entropy(normal(2, 3, 2), uniform(0, 1, 2, 3, 2), reduction, label_smoothing=0.1),
        cross_entropy(normal(3), uniform(0, 1, 3), reduction),
        padded.skipping(pytorch=WRONG_GRADIENT),
        joined.skipping(pytorch=WRONG_GRADIENT),
    )


class TestLoss(FamilyChecks):
    samples = tuple(sample for reduction in REDUCTIONS for sample in samples_with(reduction))
    known = (
        pair("mse_loss", tensor([1, 5]), tensor([2, 2]), 1).gives(5),
        pair("l1_loss", tensor([1, 2]), tensor([3, 2]), 2).gives(
            {"result": 2, "grad.pred": [-1, 0]}, upstream=[tensor(1)]
        ),
        pair("smooth_l1_loss", tensor([1, 5]), tensor([0, 0]), beta=2.0).gives([0.25, 4]),
        pair("bce_loss", tensor([0, 1, 1e-20]), tensor([1, 1, 1])).gives(
            {"result": [100, 0, 20 * log(10)], "grad.pred": [None, None, -1e20]},
            upstream=[tensor([1, 1, 1])],
        ),
        pair("bce_with_logits_loss", tensor([-50, 0, 800]), tensor([0, 1, 0])).gives(
            [exp(-50), log(2), 800]
        ),
        pair("kl_div_loss", tensor([-2, -1, -inf]), tensor([1, 0, 0]), log_target=0).gives(
            [2, 0, None]
        ),
        pair("nll_loss", tensor([[-1, -2], [-3, -4]]), labels([1, 0]), 1, ignore_index=0).gives(2),
        cross_entropy(tensor([[0, 0, -inf]]), labels([1])).gives(
            {"result": log(2), "grad.pred": [[0.5, -0.5, 0]]}, upstream=[tensor(1)]
        ),
        cross_entropy(tensor([[0, 1]]), labels([-100])).gives(nan),
        ctc(tensor(np.log([[[0.25, 0.75]], [[0.5, 0.5]]])), [[1]], [2], [1]).gives(
            {"result": [-log(7 / 8)], "grad.log_probs": [[[-1 / 7, -6 / 7]], [[-3 / 7, -4 / 7]]]},
            upstream=[tensor([1])],
        ),
        ctc(normal(2, 2, 2), [1, 1], [2, 0], [2, 0]).gives([inf, 0]),
    )
    invalid = (
        pair("mse_loss", normal(2, 3), normal(3)),
        pair("l1_loss", normal(3), normal(3), 3),
        pair("smooth_l1_loss", normal(3), normal(3), beta=-1.0),
        pair("bce_loss", tensor([1.5]), tensor([1])),
        pair("bce_with_logits_loss", normal(2), tensor([0, 1], "i64")),
        pair("kl_div_loss", normal(2), normal(3), log_target=0),
        pair("nll_loss", normal(2, 3, 2), integers(0, 3, 2, 2), ignore_index=-100),
        cross_entropy(normal(1, 3), labels([3])),
        cross_entropy(normal(1, 3), uniform(0, 1, 1, 3), ignore_index=0),
        ctc(normal(3, 1, 2), [[0]], [3], [1]),
        ctc(normal(3, 1, 2), [[1]], [4], [1]),
        ctc(normal(3, 1, 2), [1, 1], [3], [1]),
    )


@pytest.mark.parametrize("target", [[], [0], [2, 2], [0, 2, 0]])
def test_ctc_is_the_sum_over_all_paths(target):
    frames, classes, blank = 5, 3, 1
    log_probs = uniform(-3, 0, frames, 1, classes)
    total = sum(
        exp(log_probs.values[range(frames), 0, path].sum())
        for path in product(range(classes), repeat=frames)
        if [symbol for symbol, _ in groupby(path) if symbol != blank] == target
    )
    answer = ask(ctc(log_probs, target, [frames], [len(target)], blank))["result"]
    assert answer.want[0] == pytest.approx(-log(total), rel=1e-12)
