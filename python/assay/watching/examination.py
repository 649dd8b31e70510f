"""Judges one call by what it was given and what it gave."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from assay.formula import attention
from assay.formula.call import Call, name_of_op, written_parameters
from assay.formula.reference import Reference
from assay.formula.rounding import Precision
from assay.formula.rules import RULES
from assay.formula.run import Run
from assay.formula.tensors import is_inexact, name_of, tensors_in
from assay.judging.judge import THRIFTY, judge, worst_element
from assay.judging.verdict import Verdict
from assay.kernels.guards import once_each, same_bits
from assay.kernels.saved import in_layout
from assay.watching.slices import Slicing, cut_outputs, slicing_of, smaller_batches

# A call with more elements gets its noisy runs on a slice, around the worst element of all.
MOST_JUDGED_WHOLE = 2**16
SLICE = 2**12
# The clean run takes so many elements at a time, which bounds its memory.
PIECE = 2**19
# With more than this, the slice is taken at random.
MOST_SCREENED = 2**27
PRODUCTS = ("mm", "conv", "linear", "attention")
# What follows these many results is a kernel's own business, such as a workspace.
PUBLIC_RESULTS = {
    "_embedding_bag": 1,
    "_embedding_bag_forward_only": 1,
    "cudnn_batch_norm": 3,
    "_batch_norm_with_update": 3,
    "_batch_norm_no_update": 1,
}

Formula = Callable[..., Any]


def outputs_of(call: Call, results: Any) -> dict[str, Tensor]:
    """What it returned, and then the arguments that it wrote to."""
    name, written = name_of_op(call.op), call.written
    returned = list(results) if isinstance(results, list | tuple) else [results]
    count = 2 if RULES.get(name) is attention.forward else PUBLIC_RESULTS.get(name)
    outputs = {
        "result" if len(returned) == 1 else f"result[{at}]": tensor
        for at, tensor in enumerate(returned[:count])
        if isinstance(tensor, Tensor) and not any(tensor is one for one in written)
    }
    named = call.named if written else {}
    for parameter in written_parameters(call.op) if written else ():
        tensors = tensors_in(named[parameter])
        outputs |= {
            f"{parameter}[{at}]" if len(tensors) > 1 else parameter: t
            for at, t in enumerate(tensors)
        }
    return outputs


def private_copy(tensor: Tensor) -> Tensor:
    """In the same layout, unless that is mostly gaps."""
    span = sum(
        max(n - 1, 0) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    if span + 1 == tensor.numel() or span > max(4 * once_each(tensor).numel(), 2**22):
        return tensor.clone()
    return in_layout(tensor, list(tensor.stride()), 0)


def as_it_is_now(call: Call) -> Call:
    """With copies of the tensors that the call may change, and of small ones that it must not."""
    storages = [tensor.untyped_storage() for tensor in call.written]
    copies: dict[int, Tensor] = {}

    def kept(tensor: Tensor) -> Tensor:
        is_wanted = tensor.numel() <= MOST_JUDGED_WHOLE or tensor.untyped_storage() in storages
        if is_wanted and id(tensor) not in copies:
            copies[id(tensor)] = private_copy(tensor)
        return copies.get(id(tensor), tensor)

    with _disable_current_modes():
        return call.changed(kept)


def changed_inputs(call: Call, earlier: Call) -> list[Verdict]:
    storages = [tensor.untyped_storage() for tensor in call.written]
    with _disable_current_modes():
        return [
            Verdict.failure("input", name_of(now.dtype), "damage", f"it changed its tensor {at}")
            for at, (now, before) in enumerate(zip(call.tensors, earlier.tensors, strict=True))
            if now is not before
            and now.untyped_storage() not in storages
            and not same_bits(now, before)
        ]


def _declared_precision(call: Call) -> Precision:
    """What PyTorch's own switches allow a product in f32."""
    name, backends = name_of_op(call.op), torch.backends
    if call.dtype != torch.float32 or not any(word in name for word in PRODUCTS):
        return None
    if call.device.type == "cuda":
        switch: Any = backends.cudnn.conv if "conv" in name else backends.cuda.matmul  # type: ignore[attr-defined]
    else:
        switch = backends.mkldnn.conv if "conv" in name else backends.mkldnn.matmul  # type: ignore[attr-defined]
    precisions: dict[str, Precision] = {"tf32": "tf32", "bf16": torch.bfloat16}
    return precisions.get(switch.fp32_precision)


@dataclass(frozen=True)
class Examined:
    """The call, or the slice of it, that `verdicts` are about."""

    call: Call
    outputs: dict[str, Tensor]
    verdicts: list[Verdict]
    # Where in the first output the worst element is.
    centre: tuple[int, ...] = ()
    # Which slice it is, such as "[0:64, 128:192]".
    part: str = ""

    @property
    def worst(self) -> Verdict:
        return max(self.verdicts, key=lambda verdict: verdict.rank)

    @property
    def failed(self) -> bool:
        return any(verdict.failed for verdict in self.verdicts)


class CallJudge:
    def __init__(self, formulas: Mapping[Any, Formula]) -> None:
        self._formulas, self._random = formulas, Random(0)

    def _reference(self, call: Call, outputs: dict[str, Tensor]) -> Reference:
        """It drops from `outputs` what a kernel need not give."""
        formula = self._formulas.get(call.op) or self._formulas.get(call.op.overloadpacket)

        # A write to a slice would give its whole storage a shadow.
        compact = {id(tensor): tensor.detach().clone() for tensor in call.written}
        call = call.changed(lambda tensor: compact.get(id(tensor), tensor))

        def compute(run: Run) -> dict[str, Tensor]:
            run.is_backward = "backward" in name_of_op(call.op)
            results = formula(*call.args, **call.kwargs) if formula else call.run()
            return outputs_of(call, results)

        written = (
            call.written
            if "out" in call.kwargs or name_of_op(call.op) in ("copy_", "fill_", "zero_")
            else []
        )
        read = [tensor for tensor in call.tensors if not any(tensor is one for one in written)]
        reference = Reference(compute, read, _declared_precision(call))
        for position, (name, got) in enumerate(list(outputs.items())):
            estimate = reference.estimates.get(name)
            if estimate is None or (position > 0 and estimate.shape != got.shape):
                del outputs[name]
            elif position > 0 and is_inexact(got.dtype) and is_inexact(estimate.dtype):
                # Each device keeps a norm's statistics in the dtype that it likes.
                estimate.dtype = got.dtype
        return reference

    def _whole(self, call: Call, outputs: dict[str, Tensor]) -> Examined:
        # Dense, so that a fault of one layout is not the reference's too.
        reference = self._reference(call.changed(Tensor.contiguous), outputs)
        each = {name: [tensor] for name, tensor in outputs.items()}
        examined = Examined(call, outputs, judge(reference, each, THRIFTY))
        if not examined.failed:
            return examined
        name = examined.worst.name
        return replace(examined, centre=_worst(reference, {name: outputs[name]})[1])

    def _screen(
        self, call: Call, outputs: dict[str, Tensor], slicing: Slicing
    ) -> tuple[int, ...] | None:
        """Where the worst element of all is, by a clean run. None if a shape is wrong."""
        shape = next(iter(outputs.values())).shape
        worst: tuple[float, tuple[int, ...]] = 0, ()
        for index in slicing.pieces(shape, PIECE):
            own = cut_outputs(outputs, index)
            reference = self._reference(slicing.cut(index), own)
            if any(reference.estimates[name].shape != t.shape for name, t in own.items()):
                return None
            share, inner = _worst(reference, own)
            if share > worst[0]:
                offsets = zip(index, (*inner, *[0] * len(shape)), strict=False)
                worst = share, tuple((cut.start or 0) + at for cut, at in offsets)
        return worst[1]

    def _examine(self, call: Call, outputs: dict[str, Tensor]) -> Examined:
        shape, size = next(iter(outputs.values())).shape, _size(call, outputs)
        is_complex = any(tensor.is_complex() for tensor in outputs.values())
        slicing = (
            slicing_of(call, len(shape)) if size > MOST_JUDGED_WHOLE and not is_complex else None
        )
        if slicing is None or shape.numel() == 0:
            return self._whole(call, outputs)
        centre = self._screen(call, outputs, slicing) if size <= MOST_SCREENED else ()
        if centre is None:
            return self._whole(call, outputs)
        centre = centre or tuple(self._random.randrange(length) for length in shape)
        index = slicing.window(shape, centre, SLICE)
        cuts = ", ".join(":" if cut.start is None else f"{cut.start}:{cut.stop}" for cut in index)
        return replace(
            self._whole(slicing.cut(index), cut_outputs(outputs, index)), part=f"[{cuts}]"
        )

    def examine(self, call: Call, outputs: dict[str, Tensor]) -> Examined:
        # A mode below the watch is a part of the subject.
        with _disable_current_modes(), torch.no_grad():
            return self._examine(call, dict(outputs))

    def _smaller(self, examined: Examined) -> Iterator[Call]:
        shape = next(iter(examined.outputs.values())).shape
        slicing = slicing_of(examined.call, len(shape))
        if (
            slicing is None
            or not examined.centre
            or any(t.is_complex() for t in examined.call.tensors)
        ):
            yield from smaller_batches(examined.call)
            return
        centre, tried = (*examined.centre, *[0] * len(shape)), []
        for most in (1, 4, 32, 256):
            index = slicing.window(shape, centre, most)
            if most < shape.numel() and index not in tried:
                tried.append(index)
                yield slicing.cut(index)
        yield examined.call

    def shrunk(self, examined: Examined) -> Examined | None:
        """The smallest part of the call that fails when it is made again, if any does."""
        for call in self._smaller(examined):
            again = as_it_is_now(call)
            found = self.examine(call, outputs_of(again, again.run()))
            if found.failed:
                return found
        return None


def _size(call: Call, outputs: dict[str, Tensor]) -> int:
    return max(tensor.numel() for tensor in (*call.tensors, *outputs.values()))


def _worst(reference: Reference, outputs: dict[str, Tensor]) -> tuple[float, tuple[int, ...]]:
    estimates = reference.estimates
    worst = [
        worst_element(estimates[name], tensor)
        for name, tensor in outputs.items()
        if tensor.numel() and tensor.shape == estimates[name].shape
    ]
    return max(worst, default=(0, ()))
