"""Loss functions."""

import numpy as np
from numpy.typing import ArrayLike

from assay_reference import maths as m
from assay_reference.accumulator import beyond_f64
from assay_reference.catalogue import traits as trait
from assay_reference.catalogue.parameters import Flag
from assay_reference.declare import ACCUMULATED, Output, op
from assay_reference.maths import Array, Tensor, require
from assay_reference.maths.alignments import Alignments
from assay_reference.noise import accumulator_type

UNREDUCED = ("reduction == 0",)
PER_ELEMENT = trait.batched("pred target", rank=1, broadcast=True, where=UNREDUCED)
PER_LABEL = trait.INDEXED | trait.batched("pred target", where=UNREDUCED)
PER_SEQUENCE = trait.batched(
    {"log_probs": 1, "targets": 0, "input_lengths": 0, "target_lengths": 0},
    rank=3,
    where=(*UNREDUCED, "targets.rank == 2"),
)

NONE, MEAN, SUM = 0, 1, 2
LOG_FLOOR = -100

loss = op.like(ACCUMULATED, dtypes="float")
elementwise_loss = loss.like(gradient_domain="elementwise")


def reduced(
    losses: Tensor, reduction: int, undefined: ArrayLike = False, count: int | None = None
) -> Output:
    """`count` is what a mean divides by, if that is not the number of losses."""
    require(reduction in (NONE, MEAN, SUM), f"expected a reduction code but received {reduction}")
    undefined = np.broadcast_to(undefined, losses.shape)
    if reduction == NONE:
        return Output(losses, undefined=undefined)
    total = m.sum(losses)
    if reduction == MEAN:
        total = total / (losses.size if count is None else count)
    return Output(total, undefined=undefined.any())


def _reduce_elementwise(losses: Tensor, reduction: int, undefined: ArrayLike = False) -> Output:
    """A loss that is not finite leaves its own gradient open, and those of the others judged."""
    fits = np.abs(losses.value) <= losses.dtype.largest
    return reduced(m.undefined_gradient(losses, ~fits), reduction, undefined)


def _zero_times_infinity(a: Tensor, b: Tensor) -> Array:
    return np.asarray((a.value == 0) & np.isinf(b.value))


def _difference(pred: Tensor, target: Tensor) -> Tensor:
    m.same_float_dtype(pred)
    m.require_shape("target", target, pred.shape)
    return pred - target


@elementwise_loss(traits=trait.SUMS | trait.HUGE | PER_ELEMENT, generator="distance")
def mse_loss(pred: Tensor, target: Tensor, reduction: int) -> Output:
    """F.mse_loss; unequal shapes are an error; reduction 0 none, 1 mean, 2 sum."""
    return _reduce_elementwise(m.square(_difference(pred, target)), reduction)


@elementwise_loss(traits=trait.SUMS | trait.HUGE | PER_ELEMENT, generator="distance")
def l1_loss(pred: Tensor, target: Tensor, reduction: int) -> Output:
    """F.l1_loss; unequal shapes are an error; reduction 0 none, 1 mean, 2 sum."""
    return _reduce_elementwise(m.abs(_difference(pred, target)), reduction)


@elementwise_loss(traits=trait.SUMS | trait.SCALAR | PER_ELEMENT, generator="smooth_l1")
def smooth_l1_loss(pred: Tensor, target: Tensor, reduction: int, beta: float) -> Output:
    """F.smooth_l1_loss (quadratic part divided by beta; not huber); reduction 0 none, 1 mean, 2
    sum."""
    m.same_float_dtype(pred)
    require(beta >= 0, f"expected a beta of at least 0 but received {beta}")
    distance, width = m.abs(pred - target), m.scalar(beta)
    losses = m.piecewise(
        distance < beta,
        distance,
        lambda near: m.square(near) / width / 2 if beta else near,
        lambda far: far - width / 2,
    )
    return _reduce_elementwise(losses, reduction)


@elementwise_loss(traits=trait.EXTREME | trait.LONG | PER_ELEMENT, generator="probability_targets")
def bce_loss(pred: Tensor, target: Tensor, reduction: int) -> Output:
    """F.binary_cross_entropy on probabilities; log floored at -100; no weight; reduction 0 none, 1
    mean, 2 sum."""
    m.same_float_dtype(pred, target)
    m.require_shape("target", target, pred.shape)
    for t in (pred, target):
        require(((t >= 0) & (t <= 1)).all(), "expected probabilities from 0 to 1")
    # At the ends the slope is the floor's or the logarithm's, which is infinite.
    pred = m.undefined_gradient(pred, (pred.value == 0) | (pred.value == 1))
    log_yes = m.piecewise(np.log(pred.value) < LOG_FLOOR, pred, lambda _: LOG_FLOOR, m.log)
    log_no = m.piecewise(pred >= 1, pred, lambda _: LOG_FLOOR, lambda p: m.log1p(-p))
    return _reduce_elementwise(-(target * log_yes + (1 - target) * log_no), reduction)


@elementwise_loss(traits=trait.SUMS | trait.EXPONENTIAL | PER_ELEMENT, generator="logit_targets")
def bce_with_logits_loss(pred: Tensor, target: Tensor, reduction: int) -> Output:
    """F.binary_cross_entropy_with_logits; no weights; reduction 0 none, 1 mean, 2 sum."""
    m.same_float_dtype(pred)
    # The loss has the dtype of the target, even if that is the narrower one.
    pred = pred.typed(m.same_float_dtype(target))
    m.require_shape("target", target, pred.shape)
    # target softplus(-pred) + (1 - target) softplus(pred), with their common part taken out.
    miss = m.constant(pred > 0, pred.dtype) - target
    losses = m.with_gradient(
        miss * pred + m.softplus(-m.abs(pred)),
        (pred, lambda g, _: g * (m.sigmoid(pred) - target)),
        (target, lambda g, _: -g * pred),
    )
    undefined = _zero_times_infinity(miss, pred) | np.isinf(target.value)
    return _reduce_elementwise(losses, reduction, undefined)


@elementwise_loss(
    loose_infinities=True,
    allowance="exp(target) may be subnormal before a huge difference scales it up",
    traits=trait.SUMS | PER_ELEMENT,
    generator="kl_div",
)
def kl_div_loss(pred: Tensor, target: Tensor, reduction: int, log_target: Flag) -> Output:
    """F.kl_div; pred is log-probabilities; mean is over ALL elements (no batchmean); reduction 0
    none, 1 mean, 2 sum."""
    m.same_float_dtype(pred)
    m.same_float_dtype(target)
    if log_target:
        probability, log_probability = m.exp(target), target
        step = accumulator_type(m.result_type(pred, target)).subnormal_step
        stored = m.widen(probability, np.minimum(probability.value, step))
        # The slope of exp is that same stored value.
        probability = m.with_gradient(stored, (target, lambda g, result: g * result))
    else:
        # 0 log 0 is 0, with an infinite slope.
        probability = m.undefined_gradient(target, target <= 0)
        log_probability = m.piecewise(target.value == 0, target, lambda _: 0, m.log)
    gap = log_probability - pred
    # In f32 a finite log-probability can already stand for a probability of 0.
    vanishes = probability < m.F32.smallest_normal
    endless = (np.isinf(log_probability.value) | np.isinf(pred.value)) & ~np.isnan(pred.value)
    undefined = (vanishes & (endless | np.isinf(gap.value))) | (probability < 0)
    losses = m.undefined_gradient(probability * gap, probability < 0)
    return _reduce_elementwise(losses, reduction, undefined)


def _class_dim(pred: Tensor) -> int:
    m.same_float_dtype(pred)
    require(pred.ndim > 0, "expected pred to have a dim of classes")
    dim = min(pred.ndim - 1, 1)
    require(pred.shape[dim] > 0, "expected at least one class")
    return dim


def _at_labels(scores: Tensor, target: Tensor, ignore_index: int) -> tuple[Tensor, Array]:
    """Each sample's score for its label, and which samples are not ignored."""
    dim = _class_dim(scores)
    require(target.dtype is m.I64, f"expected i64 labels but received {target.dtype}")
    m.require_shape("target", target, scores.shape[:dim] + scores.shape[dim + 1 :])
    kept = np.asarray(target.value != ignore_index)
    labels = np.where(kept, target.value, 0)
    require(((labels >= 0) & (labels < scores.shape[dim])).all(), "expected labels of the classes")
    return m.take_along(scores, np.expand_dims(labels, dim), dim).reshape(*target.shape), kept


@loss(
    gradient_domain="everywhere",
    gradients="pred",
    traits=trait.EXTREME | trait.LONG | PER_LABEL,
    generator="nll",
)
def nll_loss(pred: Tensor, target: Tensor, reduction: int, ignore_index: int) -> Output:
    """F.nll_loss on log-probabilities, [C] or [N,C] only; i64 labels; mean skips ignored labels; no
    class weights; reduction 0 none, 1 mean, 2 sum."""
    require(pred.ndim <= 2, f"expected one or two dims but received the shape {pred.shape}")
    picked, kept = _at_labels(pred, target, ignore_index)
    return reduced(m.where(kept, -picked, 0), reduction, count=int(kept.sum()))


def _smoothed(target: Tensor, smoothing: Tensor, classes: int) -> Tensor:
    def gradient(g: Tensor, _: Tensor) -> Tensor:
        # It is a product of three factors, and their order decides whether such a one overflows.
        overflows = np.abs(g.value) > accumulator_type(g.dtype).largest
        return m.where(overflows, np.nan, g * (1 - smoothing))

    return m.with_gradient(target * (1 - smoothing) + smoothing / classes, (target, gradient))


@loss(
    gradient_domain="masked",
    loose_infinities=True,
    traits=trait.SUMS | trait.SCALAR | trait.EXPONENTIAL | PER_LABEL,
    generator="cross_entropy",
)
def cross_entropy_loss(
    pred: Tensor, target: Tensor, reduction: int, ignore_index: int, label_smoothing: float
) -> Output:
    """F.cross_entropy on logits, classes in dim 1; i64 labels or float probabilities; mean skips
    ignored labels; no class weights; reduction 0 none, 1 mean, 2 sum."""
    dim = _class_dim(pred)
    require(0 <= label_smoothing <= 1, f"expected a probability but received {label_smoothing}")
    smoothing = m.scalar(label_smoothing)
    surprise = -m.log_softmax(pred, dim)
    overflows = beyond_f64(surprise.value)
    surprise = m.undefined_gradient(surprise, overflows)
    if target.dtype.is_float:
        m.require_shape("target", target, pred.shape)
        require(ignore_index < 0, "expected no ignore_index with probabilities")
        if label_smoothing:
            target = _smoothed(target, smoothing, pred.shape[dim])
        target = m.undefined_gradient(target, overflows)
        undefined = overflows | _zero_times_infinity(target, surprise)
        return reduced(m.sum(target * surprise, dim), reduction, undefined.any(dim))
    losses, kept = _at_labels(surprise, target, ignore_index)
    undefined = beyond_f64(losses.value)
    if label_smoothing:
        losses = losses * (1 - smoothing) + m.mean(surprise, dim) * smoothing
        undefined = np.asarray(overflows.any(dim))
    return reduced(m.where(kept, losses, 0), reduction, undefined & kept, int(kept.sum()))


def _lengths(name: str, lengths: Tensor, batch: int, longest: int) -> Array:
    m.require_shape(name, lengths, (batch,))
    require(not lengths.dtype.is_float, f"expected integers in {name}")
    require(((lengths >= 0) & (lengths <= longest)).all(), f"expected {name} from 0 to {longest}")
    return lengths.value


def _ctc_symbols(targets: Tensor, lengths: Array, classes: int, blank: int) -> Array:
    """Each sample's labels with a blank on both sides of each, padded with blanks."""
    used = np.arange(lengths.max()) < lengths[:, None]
    if targets.ndim == 1:
        m.require_shape("targets", targets, (int(lengths.sum()),))
        labels = targets.value
    else:
        m.require_shape("targets", targets, (len(lengths), targets.shape[1]))
        labels = targets.value[:, : used.shape[1]][used]
    require(
        ((labels >= 0) & (labels < classes) & (labels != blank)).all(),
        "expected labels of the classes other than blank",
    )
    symbols = np.full((len(lengths), 2 * used.shape[1] + 1), blank)
    symbols[:, 1::2][used] = labels
    return symbols


def _ctc_losses(
    log_probs: Tensor, symbols: Array, frames: Array, states: Array
) -> tuple[Tensor, Array]:
    """The loss of each sample, and where it is undefined."""
    in_time = (np.arange(log_probs.shape[0])[:, None] < frames)[..., None]
    in_lattice = in_time & (np.arange(symbols.shape[1]) < states[:, None])
    at = np.take_along_axis(m.positions(log_probs.shape), symbols[None], 2)
    at = np.where(in_lattice, at, -1)
    emissions = m.take(log_probs.detach(), at, -np.inf)
    invalid = ~(emissions < np.inf)
    alignments = Alignments(np.where(invalid, 0, emissions.runs), symbols, frames, states)
    log_total = alignments.log_total()
    # A NaN on some path spoils the sum. One that no path meets may or may not, by the algorithm.
    spoilt = np.zeros(len(frames), bool)
    if invalid.any():
        spoilt = (np.isnan(emissions.value) & (alignments.log_through()[0] > -np.inf)).any((0, 2))
    losses = Tensor(np.where(spoilt, np.nan, -log_total), log_probs.dtype)

    def gradient(g: Tensor, _: Tensor) -> Tensor:
        log_share = Tensor(alignments.log_through() - log_total[:, None, :, None], losses.dtype)
        share = m.add_at(m.exp(log_share), at, log_probs.shape)
        eps = accumulator_type(losses.dtype).eps
        share = m.widen(share, eps * np.where(in_time, np.exp(log_probs.value), 0))
        # The odds between paths are lost once a rounding of their scores nears 1.
        resolved = eps * np.abs(losses.value) < 0.01
        return m.where(resolved[:, None], -share * g[:, None], np.nan)

    undefined = (invalid.any((0, 2)) & ~spoilt) | beyond_f64(losses.value)
    return m.with_gradient(losses, (log_probs, gradient)), undefined


@loss(
    gradient_domain="masked",
    allowance="a kernel made for logits adds exp(log_probs) to the gradient, to be taken off again",
    gradients="log_probs",
    traits=trait.SUMS | trait.EXPONENTIAL | trait.ONCE | PER_SEQUENCE,
    generator="ctc",
    transfers="upload download backward:upload",
)
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
    reduction: int,
) -> Output:
    """F.ctc_loss; log_probs [T,N,C]; targets padded or concatenated; zero_infinity=False; mean
    first divides by target lengths; reduction 0 none, 1 mean, 2 sum."""
    m.same_float_dtype(log_probs)
    require(log_probs.ndim == 3 and log_probs.size, "expected log_probs of three non-empty dims")
    require(targets.ndim in (1, 2) and not targets.dtype.is_float, "expected integer targets")
    longest, batch, classes = log_probs.shape
    require(0 <= blank < classes, f"expected blank to be a class but received {blank}")
    frames = _lengths("input_lengths", input_lengths, batch, longest)
    labels = _lengths("target_lengths", target_lengths, batch, targets.shape[-1])
    symbols = _ctc_symbols(targets, labels, classes, blank)
    losses, undefined = _ctc_losses(log_probs, symbols, frames, 2 * labels + 1)
    if reduction == MEAN:
        losses = losses / m.constant(np.maximum(labels, 1), losses.dtype)
    return reduced(losses, reduction, undefined)
