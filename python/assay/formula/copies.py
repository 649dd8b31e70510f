"""The rules for ops that make tensors, copy them or write into them."""

from typing import Any

import torch
from torch import Tensor

from assay.errors import Unmodelled
from assay.formula.call import Call, name_of_op, written_parameters
from assay.formula.run import Run
from assay.formula.tensors import HALVES, eps_of, is_inexact, map_tensors, widened

COPY = torch.ops.aten.copy_.default


def natively(run: Run, call: Call) -> Any:
    """For views, and for what else reads no floating values."""
    return call.run()


def create(run: Run, call: Call) -> Any:
    made = map_tensors(run.shadows.adopt, call.run())
    if "empty" in name_of_op(call.op) and is_inexact(made.dtype):
        made.fill_(torch.nan)
    return made


def resize(run: Run, call: Call) -> Any:
    tensor = call.args[0]
    shadow, count = run.shadows.of(tensor), tensor.untyped_storage().nbytes()
    call.run()
    if shadow and (growth := (tensor.untyped_storage().nbytes() - count) // shadow.dtype.itemsize):
        shadow.values = torch.nn.functional.pad(
            widened(shadow.values), (0, growth), value=torch.nan
        )
        shadow.unrounded = shadow.last_step = None
    return tensor


def reinterpret(run: Run, call: Call) -> Any:
    if run.shadows.of(call.args[0]) and call.args[0].dtype != call.args[1]:
        raise Unmodelled(str(call.op), "the bits of a computed tensor depend on its rounding")
    return call.run()


def _holds(dtype: torch.dtype, other: torch.dtype) -> bool:
    own, others = torch.finfo(dtype), torch.finfo(other)
    return own.eps <= others.eps and own.max >= others.max


def copy_into(run: Run, target: Tensor, source: Any) -> Tensor:
    shadows = run.shadows
    source = source if isinstance(source, Tensor) else torch.tensor(source, dtype=target.dtype)
    dtype, grain = target.dtype, shadows.grain(source)
    if not is_inexact(dtype):
        shadows.before_overwriting(target)
        return target.copy_(run.magnified(source, run.clean_values(COPY, source)))
    values, fresh = shadows.read(source, keep=True), False
    unrounded = shadows.unrounded(source) if dtype == source.dtype else None
    last_step = shadows.last_step(source) if dtype == source.dtype else None
    if source.is_complex() and not target.is_complex():
        values = torch.view_as_real(values)[..., 0]
    if not is_inexact(source.dtype):
        values = values.to(dtype)
    elif dtype.itemsize == 1:
        # Nobody casts to 8 bits by accident, so this rounding is a part of the mathematics.
        values = run.magnified(source, run.clean_values(COPY, source)).to(dtype).float()
    elif not (
        _holds(dtype, source.dtype)
        or _holds(dtype, values.dtype)
        or (grain == eps_of(dtype) and not run.is_backward)
    ):
        if grain and dtype in HALVES and (shadow := shadows.of(source)):
            shadow.narrowed_to = dtype
        grain = eps_of(dtype)
        if run.rounding:
            values, fresh = widened(values, copy=True), True
            unrounded = run.before_rounding(values, dtype)
            run.rounding.round_(values, dtype)
    shadows.write(target, values, grain, fresh=fresh)
    shadows.note_last_step(target, last_step)
    return shadows.note_unrounded(target, unrounded)


def copy(run: Run, call: Call) -> Tensor:
    return copy_into(run, call.args[0], call.args[1])


def cast(run: Run, call: Call) -> Tensor:
    source, named = call.args[0], call.named
    options = {key: named.get(key) for key in ("dtype", "device", "memory_format")}
    if not call.floats or (run.shadows.is_constant(source) and not source.is_conj()):
        return run.shadows.adopt(torch.empty_like(source, **options).copy_(source))
    target = torch.empty_like(source, **options)
    if is_inexact(target.dtype):
        return copy_into(run, run.shadows.placeholder(target), source)
    return copy_into(run, run.shadows.adopt(target), source)


def in_place(run: Run, call: Call) -> Any:
    """`add_` and `add(out=)` are `add` and a copy."""
    written = written_parameters(call.op)
    outs = [name for name in written if name in call.kwargs]
    kwargs = {name: value for name, value in call.kwargs.items() if name not in outs}
    name = name_of_op(call.op)
    functional = getattr(torch.ops.aten, name if outs else name.removesuffix("_"), None)
    if functional is None or (not outs and not name.endswith("_")):
        raise Unmodelled(str(call.op), "it has no form that leaves its arguments alone")
    with run:
        results = functional(*call.args, **kwargs)
        targets = call.written
        for target, result in zip(targets, results if len(targets) > 1 else [results], strict=True):
            (target.resize_(result.shape) if target.shape != result.shape else target).copy_(result)
    return (tuple(targets) if len(targets) > 1 else targets[0]) if call.op._schema.returns else None
