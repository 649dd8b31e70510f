"""Which rule models which op."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload

from assay.errors import Unmodelled
from assay.formula import attention, copies, elementwise, lists, sums
from assay.formula.call import Call, name_of_op, written_parameters
from assay.formula.definitions import DEFINITIONS
from assay.formula.run import Rule, Run
from assay.formula.tensors import is_inexact, tensors_in

aten = torch.ops.aten
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd

# In eps, beyond one rounding: a few ulp are usual for a function, above all on a GPU.
ARITHMETIC_ERROR = 0.75
FUNCTION_ERROR = 2.0
# The standard deviation of half a sum with an erf near 1, by those errors.
CANCELLED_ERF_ERROR = 0.7

_product = partial(elementwise.arithmetic, error=ARITHMETIC_ERROR, magnifies=False)
_root = partial(elementwise.arithmetic, error=FUNCTION_ERROR, magnifies=False)
_sum = partial(elementwise.arithmetic, error=ARITHMETIC_ERROR, magnifies=True, adds=True)
_function = partial(elementwise.arithmetic, error=FUNCTION_ERROR, magnifies=True)
_wrap = partial(elementwise.step, rounds=True)


def _multiply(run: Run, call: Call) -> Any:
    """As in the catalogue, a half kernel may round the products that make up a gradient."""
    may_round = run.is_backward and not run.is_in_elementwise_op
    return _product(run, call, held_in=run.allowance.half if may_round else None)


def _gelu(run: Run, call: Call) -> Any:
    """In one step, since it is so common. A sound kernel's 1 + erf cancels in the tail."""
    if call.named["approximate"] != "none":
        return _decompose(run, call, decomposition_table[call.op])

    def cancelling(factor: Tensor, x: Tensor | None = None) -> Tensor:
        return factor * (factor if x is None else x).clamp(-1, 1).mul_(CANCELLED_ERF_ERROR)

    return _function(run, call, cancelling=cancelling)


def _divide(run: Run, call: Call) -> Any:
    return (_wrap if call.kwargs.get("rounding_mode") else _product)(run, call)


def _round(run: Run, call: Call) -> Any:
    return (_wrap if call.kwargs.get("decimals") else elementwise.step)(run, call)


def _extreme(run: Run, call: Call) -> Any:
    return (elementwise.ranking if len(call.op._schema.returns) > 1 else elementwise.move)(
        run, call
    )


def _absolute(run: Run, call: Call) -> Any:
    return (_root if call.args[0].is_complex() else elementwise.move)(run, call)


def _index_put(run: Run, call: Call) -> Any:
    if call.named["accumulate"]:
        return sums.SCATTERED(run, call)
    return elementwise.scatter(run, call, add=lambda put: aten.index_put(*put.args[:3], True))


def _scatter(run: Run, call: Call) -> Any:
    reduction = call.named.get("reduce")
    if reduction is None:
        return elementwise.scatter(run, call, add=lambda put: aten.scatter_add(*put.args))
    if reduction in ("amax", "amin"):
        return elementwise.move(run, call)
    if reduction in ("sum", "add", "mean"):
        return sums.SCATTERED(run, call)
    raise Unmodelled(str(call.op), f"it reduces by {reduction}")


def _embedding_bag(run: Run, call: Call) -> Any:
    if call.named["mode"] == 2:
        return elementwise.move(run, call)
    return sums.SCATTERED(run, call)


def _ask(run: Run, call: Call) -> Any:
    """For ops that return a Python value."""
    return call.run_on(run.wide)


_NAMES: dict[Rule, str] = {
    copies.natively: """_unsafe_view unsafe_split unsafe_split_with_sizes sym_size sym_stride
        sym_numel sym_storage_offset is_same_size is_pinned is_set_to _has_same_storage_numel
        record_stream _fused_sdp_choice _assert_tensor_metadata set_ _efficientzerotensor""",
    copies.create: """empty empty_like empty_strided empty_permuted new_empty new_empty_strided
        zeros zeros_like new_zeros ones ones_like new_ones full full_like new_full scalar_tensor
        arange eye tril_indices triu_indices""",
    copies.resize: "resize_ resize_as_",
    copies.cast: "_to_copy clone convert_element_type lift_fresh_copy _pin_memory",
    copies.copy: "copy_",
    _multiply: "mul",
    _product: "conj_physical _conj_physical",
    _divide: "div",
    _gelu: "gelu gelu_backward",
    _root: "sqrt rsqrt reciprocal hypot",
    _sum: "add sub rsub lerp addcmul addcdiv",
    _function: """exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh
        tanh asinh acosh atanh sigmoid erf erfc erfinv lgamma digamma polygamma i0 special_i0e
        special_i1 special_i1e special_erfcx special_ndtri angle""",
    elementwise.move: """neg where masked_fill fill zero copysign nan_to_num complex amax amin
        aminmax cat stack flip roll repeat tril triu index index_select gather take embedding
        masked_select masked_scatter index_fill slice_scatter select_scatter diagonal_scatter
        as_strided_scatter slice_backward select_backward diagonal_backward constant_pad_nd
        reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d
        replication_pad3d im2col pixel_shuffle pixel_unshuffle channel_shuffle upsample_nearest1d
        upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d
        _upsample_nearest_exact3d isnan isinf isposinf isneginf logical_and logical_or logical_xor
        logical_not any all count_nonzero nonzero _unique2 unique_consecutive unique_dim isin""",
    _absolute: "abs",
    _extreme: "max min median nanmedian",
    elementwise.kink: "relu hardtanh clamp clamp_min clamp_max maximum minimum fmax fmin",
    elementwise.step: """lt le gt ge floor ceil trunc sign sgn signbit heaviside searchsorted
        bucketize""",
    elementwise.equality: "eq ne",
    _round: "round",
    _wrap: "remainder fmod frac floor_divide",
    elementwise.ranking: """argmax argmin sort topk kthvalue cummax cummin max_pool2d_with_indices
        max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d""",
    _index_put: "index_put _index_put_impl _unsafe_index_put",
    _scatter: "scatter scatter_reduce",
    partial(elementwise.scatter, add=lambda put: aten.index_add(*put.args)): "index_copy",
    _ask: "_local_scalar_dense equal allclose",
    sums.REDUCTION: "sum nansum",
    sums.MATRIX_PRODUCT: "mm bmm",
    sums.CONVOLUTION: "convolution convolution_backward",
    sums.SCAN: "cumsum",
    sums.SCATTERED: """index_add scatter_add col2im unfold_backward max_pool2d_with_indices_backward
        max_pool3d_with_indices_backward adaptive_max_pool2d_backward adaptive_max_pool3d_backward
        reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward
        replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward
        upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward
        _upsample_nearest_exact1d_backward _upsample_nearest_exact2d_backward
        _upsample_nearest_exact3d_backward _embedding_bag_dense_backward _embedding_bag_backward
        _embedding_bag_per_sample_weights_backward bincount trace _trilinear""",
    _embedding_bag: "_embedding_bag _embedding_bag_forward_only",
    sums.POOL: """avg_pool2d avg_pool3d avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d
        _adaptive_avg_pool3d _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward""",
    sums.RESAMPLING: """upsample_linear1d_backward upsample_bilinear2d_backward
        upsample_trilinear3d_backward upsample_bicubic2d_backward""",
    sums.long_product: "prod cumprod",
    attention.forward: """_scaled_dot_product_flash_attention_for_cpu
        _scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention
        _scaled_dot_product_cudnn_attention""",
    attention.backward: """_scaled_dot_product_flash_attention_for_cpu_backward
        _scaled_dot_product_flash_attention_backward
        _scaled_dot_product_efficient_attention_backward
        _scaled_dot_product_cudnn_attention_backward""",
}
RULES = {name: rule for rule, names in _NAMES.items() for name in names.split()}


def _inside(run: Run, call: Call, body: Callable[..., Any]) -> Any:
    with run:
        return body(*call.args, **call.kwargs)


def _define(run: Run, call: Call) -> Any:
    return _inside(run, call, partial(DEFINITIONS[name_of_op(call.op)], run))


def _decompose(run: Run, call: Call, body: Callable[..., Any]) -> Any:
    outer = run.is_in_elementwise_op
    run.is_in_elementwise_op |= torch.Tag.pointwise in call.op.tags
    try:
        return _inside(run, call, body)
    except Unmodelled as error:
        # The user knows the outer op.
        raise Unmodelled(str(call.op), f"it needs {error.op}: {error.reason}") from None
    finally:
        run.is_in_elementwise_op = outer


def _refuse(run: Run, call: Call, reason: str) -> Any:
    raise Unmodelled(str(call.op), reason)


def _exact_on_integers(run: Run, call: Call, rule: Rule) -> Any:
    if call.floats:
        return rule(run, call)
    for tensor in call.written:
        run.shadows.before_overwriting(tensor)
    results = call.run()
    if any(is_inexact(tensor.dtype) for tensor in tensors_in(results)):
        return rule(run, call)
    for result in tensors_in(results) if not call.written else []:
        run.shadows.adopt(result)
    return results


def _computing_rule(op: OpOverload, name: str) -> Rule:
    is_out = any(argument.is_out for argument in op._schema.arguments)
    if name.startswith(lists.FOREACH):
        return lists.foreach
    if name in DEFINITIONS and not is_out:
        return _define
    if name in RULES and not is_out:
        return RULES[name]
    if is_out or (name.endswith("_") and written_parameters(op)):
        return copies.in_place
    if op in decomposition_table:
        return partial(_decompose, body=decomposition_table[op])
    return partial(_refuse, reason="Assay has no model of its rounding")


def is_composite(op: OpOverload) -> bool:
    """Whether PyTorch itself computes it by other ops."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), COMPOSITE))


def is_view(op: OpOverload) -> bool:
    """Whether it only describes memory."""
    if op.namespace in ("profiler", "prim"):
        return True
    is_plain = op.namespace == "aten" and not is_composite(op)
    named = RULES.get(name_of_op(op)) is copies.natively
    return is_plain and (op.is_view or torch.Tag.inplace_view in op.tags or named)


@cache
def rule_of(op: OpOverload) -> Rule:
    if not isinstance(op, OpOverload):
        return partial(_refuse, reason="it is no ATen op")
    name = name_of_op(op)
    rule = RULES.get(name)
    if op.namespace == "prims":
        body = op.impl_aten  # type: ignore[attr-defined]
        return copies.cast if name == "convert_element_type" else partial(_inside, body=body)
    if op is aten.view.dtype:
        return copies.reinterpret
    if op.namespace == "aten" and rule is copies.resize:
        return rule
    if is_view(op):
        return copies.natively
    if is_composite(op):
        return partial(_inside, body=partial(op._op_dk, COMPOSITE))
    rule = _computing_rule(op, name)
    if op.namespace != "aten":
        return partial(_refuse, reason="it is a custom op; write out its mathematics")
    if rule in (copies.create, copies.cast, copies.copy, attention.forward, attention.backward):
        return rule
    if torch.Tag.nondeterministic_seeded in op.tags:
        return partial(_refuse, reason="it is random")
    return partial(_exact_on_integers, rule=rule)
