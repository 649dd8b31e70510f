"""ATen calls as cases of the catalogue."""

from assay.formula.call import Call, name_of_op
from assay.formula.lists import FOREACH
from assay.formula.tensors import NAMES, tensors_in
from assay.watching.translation import elementwise, layers, movement
from assay.watching.translation.case import Case
from assay_reference.declare import catalogue

__all__ = ["Case", "is_random_op", "translated"]

BY_NAME = elementwise.BY_NAME | layers.BY_NAME | movement.BY_NAME


def _has_its_dtypes(case: Case) -> bool:
    if any(tensor.dtype not in NAMES for tensor in tensors_in(case.args, case.upstream)):
        return False
    entry = catalogue()[case.op]
    parameter, allowed = entry.allowed_dtypes()
    deciding = tensors_in(case.args[parameter or next(iter(entry.axes()))])
    return all(NAMES[tensor.dtype] in allowed for tensor in deciding)


def _case_of(call: Call, eps: float | None) -> Case | None:
    name, args = name_of_op(call.op).removesuffix("_"), list(call.args)
    if name.startswith(FOREACH):
        firsts = [a[0] if isinstance(a, list) else a for a in args]
        return elementwise.by_position(name.removeprefix(FOREACH), firsts, call.kwargs)
    if name.startswith("_scaled_dot_product"):
        backward = layers.backward_of(layers.attention, "query key value")
        return (backward if "backward" in name else layers.attention)(call.named)
    if name in BY_NAME:
        return BY_NAME[name](call.named | {layers.EPS: call.named.get(layers.EPS, eps)})
    return elementwise.by_position(name, args, call.kwargs)


def translated(call: Call, eps: float | None) -> Case | None:
    """None if the catalogue has no such call. An op in place is its plain form here."""
    if call.op.namespace != "aten" or "out" in call.kwargs:
        return None
    case = _case_of(call, eps)
    return case if case and _has_its_dtypes(case) else None


def is_random_op(call: Call) -> bool:
    """Whether the catalogue has it as an op that is judged by its distribution."""
    entry = catalogue().get(name_of_op(call.op).removesuffix("_").removeprefix("native_"))
    return entry is not None and entry.kind == "random"
