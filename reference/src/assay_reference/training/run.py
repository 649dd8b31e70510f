"""Answers a "train" request: the one training loop of the reference."""

from assay_reference import bounds
from assay_reference import maths as m
from assay_reference.case import Message, read_tensor
from assay_reference.dtypes import DTYPES, F32, Array, DType
from assay_reference.errors import require
from assay_reference.maths import Tensor
from assay_reference.maths.gradients import backward
from assay_reference.noise import Noise
from assay_reference.training.layers import Layers, rounded
from assay_reference.training.models import MODELS, Batch
from assay_reference.training.record import Record, fold, slope_of
from assay_reference.training.update import LossScale, Optimizer, clipped


def _read(messages: list[Message]) -> dict[str, Tensor]:
    """Without noise: the subject starts from the same bits."""
    with Noise(F32).active():
        return {message["name"]: read_tensor(message) for message in messages}


def _read_batch(messages: list[Message], autocast: DType | None) -> Batch:
    """Autocast rounds the batch in the same way at every step, so that error adds up."""
    return {
        name: rounded(tensor, autocast) if autocast and tensor.dtype.is_float else tensor
        for name, tensor in _read(messages).items()
    }


def _loss_and_gradients(
    model: str, weights: dict[str, Tensor], batch: Batch, autocast: DType | None, scale: float
) -> tuple[Tensor, list[Tensor]]:
    for weight in weights.values():
        weight.tracked = True
    loss = MODELS[model](Layers(weights, autocast), batch)
    found = backward([(loss, m.constant(scale, F32))], list(weights.values()))
    # A gradient rule may use tracked tensors, and the next step's weights must be leaves.
    gradients = [gradient.detach() for gradient in found]
    return loss, gradients if scale == 1 else [gradient / scale for gradient in gradients]


def _train(request: Message) -> list[Message]:
    autocast = DTYPES[request["autocast"]] if request.get("autocast") else None
    spread_factor = bounds.HALF_SPREAD_FACTOR if autocast else bounds.SPREAD_FACTOR
    record = Record(spread_factor)
    initial = weights = _read(request["weights"])
    batch = _read_batch(request["batch"], autocast)
    optimizer = Optimizer(request["optimizer"], spread_factor)
    scaling = LossScale(**request["scaling"]) if request.get("scaling") else None

    slopes: dict[str, Array] = {}
    for step in range(1, request["steps"] + 1):
        scale = scaling.scale if scaling else 1.0
        loss, gradients = _loss_and_gradients(request["model"], weights, batch, autocast, scale)
        record.add(step, "loss", loss.runs)
        if request.get("max_norm"):
            gradients, norm = clipped(gradients, request["max_norm"])
            record.add(step, "gradient norm", norm.runs)
        if step == 1:
            for name, gradient in zip(weights, gradients, strict=True):
                folded = fold(gradient.runs, request["gradient_folds"])
                record.add(step, f"gradient of {name}", folded)
                # In a half type too many of Adam's steps are in doubt for plain sums to say much.
                if autocast:
                    slopes[name] = slope_of(gradient.runs)
        overflowed = step == request.get("overflow_step")
        if not overflowed:
            weights = optimizer.step(weights, gradients)
        if scaling:
            scaling.update(overflowed=overflowed)
            record.add_exact(step, "loss scale", scaling.scale)
        for name, weight in weights.items():
            change = weight.runs - initial[name].runs
            doubt = optimizer.doubt[name]
            record.add_change(step, name, change, doubt, request["change_folds"], slopes.get(name))
            record.add_distance(step, name, change, doubt)
    return record.outputs


def train(request: Message) -> list[Message]:
    """The OUTPUT messages for a "train" request."""
    require(request["model"] in MODELS, f"expected a model's name but received {request['model']}")
    with Noise(F32, runs=request["runs"], tf32=bool(request.get("tf32"))).active():
        return _train(request)
