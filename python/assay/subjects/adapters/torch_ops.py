"""The one PyTorch spelling of each op, for snippets, benchmarks and the reference's tests too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from assay.subjects.adapters import torch_language as language
from assay.subjects.adapters import torch_optimizers as optimizers

REDUCTIONS = ("none", "mean", "sum")
FFT_NORMS = ("backward", "ortho", "forward")


def mask(truths: Tensor, like: Tensor) -> Tensor:
    return truths.to(like.dtype if like.is_floating_point() else torch.float32)


def factor(number: float, *tensors: Tensor) -> float:
    """Integer tensors take only a Python int as `alpha` or `beta`."""
    return number if all(t.is_floating_point() for t in tensors) else int(number)


def reinterpreted(data: Tensor, shape: list[int], dtype: torch.dtype) -> Tensor:
    raw = data.flatten().view(torch.uint8)[: torch.Size(shape).numel() * dtype.itemsize]
    return raw.view(dtype).reshape(shape).clone()


def narrow_scatter(input: Tensor, src: Tensor, dim: int, start: int) -> Tensor:
    part = src.to(input.dtype).expand_as(input.narrow(dim, start, src.size(dim)))
    return input.slice_scatter(part, dim, start, start + src.size(dim) or (None if start else 0))


def subscripts(t: Tensor, dims: list[int], indices: list[Tensor]) -> list[Tensor | None]:
    given = {dim % t.ndim: index for dim, index in zip(dims, indices, strict=True)}
    return [given.get(dim) for dim in range(max(given) + 1)]


def as_complex(pairs: Tensor) -> Tensor:
    return torch.complex(pairs[..., 0], pairs[..., 1])


def as_pairs(signal: Tensor) -> Tensor:
    return torch.stack([signal.real, signal.imag], -1)


OPS: dict[str, Callable[..., Any]] = {
    # unary
    "neg": torch.neg,
    "abs": torch.abs,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "trunc": torch.trunc,
    "exp": torch.exp,
    "expm1": torch.expm1,
    "log": torch.log,
    "log1p": torch.log1p,
    "log2": torch.log2,
    "log10": torch.log10,
    "sqrt": torch.sqrt,
    "reciprocal": torch.reciprocal,
    "sin": torch.sin,
    "cos": torch.cos,
    "tan": torch.tan,
    "asin": torch.asin,
    "acos": torch.acos,
    "atan": torch.atan,
    "rsqrt": torch.rsqrt,
    "sinh": torch.sinh,
    "cosh": torch.cosh,
    "asinh": torch.asinh,
    "acosh": torch.acosh,
    "atanh": torch.atanh,
    "erf": torch.erf,
    "erfc": torch.erfc,
    "sign": torch.sign,
    "round": torch.round,
    "frac": torch.frac,
    "pow_scalar": torch.pow,
    "clamp": torch.clamp,
    "clamp_min": torch.clamp_min,
    "clamp_max": torch.clamp_max,
    # activation
    "relu": F.relu,
    "sigmoid": torch.sigmoid,
    "tanh_op": torch.tanh,
    "gelu": F.gelu,
    "silu": F.silu,
    "mish": F.mish,
    "selu": F.selu,
    "hardswish": F.hardswish,
    "hardsigmoid": F.hardsigmoid,
    "softmax": F.softmax,
    "log_softmax": F.log_softmax,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "softplus": F.softplus,
    "prelu": F.prelu,
    "gelu_tanh": lambda t: F.gelu(t, approximate="tanh"),
    "hardtanh": F.hardtanh,
    "swiglu": lambda gate, up: F.silu(gate) * up,
    "geglu": lambda gate, up, approximate: (
        F.gelu(gate, approximate="tanh" if approximate else "none") * up
    ),
    # bitwise
    "bitwise_not": torch.bitwise_not,
    "bitwise_and": torch.bitwise_and,
    "bitwise_or": torch.bitwise_or,
    "bitwise_xor": torch.bitwise_xor,
    # binary
    "div_rounded": lambda a, b, floor: torch.div(a, b, rounding_mode="floor" if floor else "trunc"),
    "pow_tensor": torch.pow,
    "pow_base": lambda t, base: torch.pow(base, t),
    "clamp_tensor": torch.clamp,
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "atan2": torch.atan2,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "fmod_tensor": torch.fmod,
    "remainder_tensor": torch.remainder,
    "add_scalar": lambda t, scalar: t + scalar,
    "mul_scalar": lambda t, scalar: t * scalar,
    "div_scalar": lambda t, scalar: t / scalar,
    "fmod_scalar": torch.fmod,
    "remainder_scalar": torch.remainder,
    "lerp": torch.lerp,
    "lerp_tensor": torch.lerp,
    "addcmul": lambda t, t1, t2, value: torch.addcmul(t, t1, t2, value=value),
    "addcdiv": lambda t, t1, t2, value: torch.addcdiv(t, t1, t2, value=value),
    # compare
    "gt_scalar": lambda t, scalar: mask(torch.gt(t, scalar), t),
    "gt_tensor": lambda a, b: mask(torch.gt(a, b), a),
    "ge_scalar": lambda t, scalar: mask(torch.ge(t, scalar), t),
    "ge_tensor": lambda a, b: mask(torch.ge(a, b), a),
    "lt_scalar": lambda t, scalar: mask(torch.lt(t, scalar), t),
    "lt_tensor": lambda a, b: mask(torch.lt(a, b), a),
    "le_scalar": lambda t, scalar: mask(torch.le(t, scalar), t),
    "le_tensor": lambda a, b: mask(torch.le(a, b), a),
    "eq_scalar": lambda t, scalar: mask(torch.eq(t, scalar), t),
    "eq_tensor": lambda a, b: mask(torch.eq(a, b), a),
    "ne_scalar": lambda t, scalar: mask(torch.ne(t, scalar), t),
    "ne_tensor": lambda a, b: mask(torch.ne(a, b), a),
    "isnan": lambda t: mask(torch.isnan(t), t),
    "isinf": lambda t: mask(torch.isinf(t), t),
    "logical_not": lambda t: mask(torch.logical_not(t), t),
    "logical_and": lambda a, b: mask(torch.logical_and(a, b), a),
    "logical_or": lambda a, b: mask(torch.logical_or(a, b), a),
    "logical_xor": lambda a, b: mask(torch.logical_xor(a, b), a),
    "isclose": lambda a, b, rtol, atol: torch.isclose(a, b, rtol, atol).to(a.dtype),
    "all_finite": lambda t: torch.isfinite(t).all().item(),
    # inplace
    "add_": lambda t, other: t.add_(other),
    "sub_": lambda t, other: t.sub_(other),
    "mul_": lambda t, other: t.mul_(other),
    "div_": lambda t, other: t.div_(other),
    "add_scalar_": lambda t, scalar: t.add_(scalar),
    "mul_scalar_": lambda t, scalar: t.mul_(scalar),
    "div_scalar_": lambda t, scalar: t.div_(scalar),
    "zero_": lambda t: t.zero_(),
    "fill_": lambda t, value: t.fill_(value),
    "copy_": lambda dst, src, non_blocking: dst.copy_(src, non_blocking),
    "add_out": lambda out, a, b: torch.add(a, b, out=out),
    "atan2_out": lambda out, a, b: torch.atan2(a, b, out=out),
    "mm_out": lambda out, a, b: torch.mm(a, b, out=out),
    # foreach
    "foreach_add_scalar_": torch._foreach_add_,
    "foreach_mul_scalar_": torch._foreach_mul_,
    "foreach_zero_": torch._foreach_zero_,
    "foreach_sqrt_": torch._foreach_sqrt_,
    "foreach_add_list_": lambda a, b, alpha: torch._foreach_add_(a, b, alpha=factor(alpha, *a)),
    "foreach_lerp_scalar_": torch._foreach_lerp_,
    "foreach_norm": torch._foreach_norm,
    # reduce
    "sum": lambda t: t.sum(),
    "mean": lambda t: t.mean(),
    "prod": lambda t: t.prod(),
    "min": lambda t: t.min(),
    "max": lambda t: t.max(),
    "norm": torch.linalg.vector_norm,
    "var": lambda t: t.var(),
    "std_op": lambda t: t.std(),
    "median": lambda t: t.median(),
    "count_nonzero": lambda t: t.count_nonzero(),
    "any": lambda t: mask(t.any(), t),
    "all": lambda t: mask(t.all(), t),
    "sum_dim": lambda t, dim, keepdim: t.sum(dim, keepdim),
    "mean_dim": lambda t, dim, keepdim: t.mean(dim, keepdim),
    "prod_dim": lambda t, dim, keepdim: t.prod(dim, keepdim),
    "logsumexp": lambda t, dim, keepdim: t.logsumexp(dim, keepdim),
    "min_dim": lambda t, dim, keepdim: t.min(dim, keepdim).values,
    "max_dim": lambda t, dim, keepdim: t.max(dim, keepdim).values,
    "argmax": lambda t, dim, keepdim: t.argmax(dim, keepdim),
    "argmin": lambda t, dim, keepdim: t.argmin(dim, keepdim),
    "var_dim": lambda t, dim, keepdim: t.var(dim, keepdim=keepdim),
    "std_dim": lambda t, dim, keepdim: t.std(dim, keepdim=keepdim),
    "sum_dims": lambda t, dims, keepdim: t.sum(dims, keepdim),
    "mean_dims": lambda t, dims, keepdim: t.mean(dims, keepdim),
    "var_dims": lambda t, dims, unbiased, keepdim: t.var(dims, unbiased, keepdim),
    "amin": lambda t, dims, keepdim: t.amin(dims, keepdim),
    "amax": lambda t, dims, keepdim: t.amax(dims, keepdim),
    "any_dims": lambda t, dims, keepdim: mask(t.any(dims, keepdim), t),
    "norm_p_dim": torch.linalg.vector_norm,
    "median_dim": lambda t, dim, keepdim: t.median(dim, keepdim),
    "count_nonzero_dim": lambda t, dim: t.count_nonzero(dim),
    "cumsum": lambda t, dim: t.cumsum(dim),
    "cumprod": lambda t, dim: t.cumprod(dim),
    # sort
    "sort": lambda t, dim, descending: t.sort(dim, descending=descending),
    "argsort": lambda t, dim, descending: t.argsort(dim, descending=descending),
    "topk": lambda t, k, dim, largest, sorted: t.topk(k, dim, largest=largest, sorted=sorted),
    "unique": lambda t, sorted, return_inverse: (
        t.unique(sorted, True) if return_inverse else (t.unique(sorted), None)
    ),
    "searchsorted": torch.searchsorted,
    # shape
    "reshape": lambda t, shape: t.reshape(shape),
    "flatten": lambda t, start_dim, end_dim: t.flatten(start_dim, end_dim),
    "transpose": lambda t, dim0, dim1: t.transpose(dim0, dim1),
    "permute": lambda t, dims: t.permute(dims),
    "select": lambda t, dim, index: t.select(dim, index),
    "narrow": lambda t, dim, start, length: t.narrow(dim, start, length),
    "squeeze": lambda t, dim: t.squeeze(dim),
    "squeeze_dims": lambda t, dims: t.squeeze(dims),
    "slice": torch.ops.aten.slice.Tensor,
    "unsqueeze": lambda t, dim: t.unsqueeze(dim),
    "expand": lambda t, shape: t.expand(shape),
    "movedim": lambda t, src, dst: t.movedim(src, dst),
    "diagonal": lambda t, offset, dim1, dim2: t.diagonal(offset, dim1, dim2),
    "repeat": lambda t, repeats: t.repeat(repeats),
    "tile": lambda t, reps: t.tile(reps),
    "flip": lambda t, dims: t.flip(dims),
    "roll": lambda t, shift, dim: t.roll(shift, dim),
    "cat2": lambda a, b, dim: torch.cat([a, b], dim),
    "cat": torch.cat,
    "stack": torch.stack,
    "chunk": lambda t, chunks, dim: t.chunk(chunks, dim),
    "split": lambda t, split_size, dim: t.split(split_size, dim),
    "split_with_sizes": lambda t, sizes, dim: t.split_with_sizes(sizes, dim),
    "unbind": lambda t, dim: t.unbind(dim),
    "pad": lambda t, padding, value: F.pad(t, padding, value=value),
    "pad_mode": lambda t, padding, mode, value: F.pad(
        t, padding, ["constant", "reflect", "replicate", "circular"][mode], None if mode else value
    ),
    "triu": lambda t, diagonal: t.triu(diagonal),
    "tril": lambda t, diagonal: t.tril(diagonal),
    "as_strided": lambda t, shape, strides, offset: t.as_strided(shape, strides, offset),
    # index
    "index_select": lambda t, dim, index: t.index_select(dim, index),
    "gather": lambda t, dim, index: t.gather(dim, index),
    "index_add": lambda t, dim, index, src: t.index_add(dim, index, src),
    "scatter": lambda t, dim, index, src: t.scatter(dim, index, src),
    "scatter_add": lambda t, dim, index, src: t.scatter_add(dim, index, src),
    "scatter_value": lambda t, dim, index, value: t.scatter(dim, index, value),
    "scatter_reduce": lambda t, dim, index, src, reduction, include_self: t.scatter_reduce(
        dim,
        index,
        src,
        ["sum", "prod", "mean", "amax", "amin"][reduction],
        include_self=include_self,
    ),
    "index_tensors": lambda t, dims, indices: torch.ops.aten.index(t, subscripts(t, dims, indices)),
    "index_put": lambda t, dims, indices, values, accumulate: torch.ops.aten.index_put(
        t, subscripts(t, dims, indices), values, accumulate
    ),
    "masked_scatter": lambda t, mask, src: t.masked_scatter(mask.bool(), src),
    "slice_scatter": torch.slice_scatter,
    "select_scatter": lambda input, src, dim, index: input.select_scatter(
        src.to(input.dtype).expand_as(input.select(dim, index)), dim, index
    ),
    "narrow_scatter": narrow_scatter,
    "masked_fill": lambda t, mask, value: t.masked_fill(mask.bool(), value),
    "where": lambda condition, x, y: torch.where(condition.bool(), x, y),
    "nonzero": lambda t: t.nonzero(),
    "embedding_bag": lambda weight, indices, offsets, mode: F.embedding_bag(
        indices, weight, offsets, mode=["sum", "mean", "max"][mode]
    ),
    "embedding": torch.embedding,
    # create
    "zeros": lambda shape, dtype: torch.zeros(shape, dtype=dtype),
    "ones": lambda shape, dtype: torch.ones(shape, dtype=dtype),
    "full": lambda shape, value, dtype: torch.full(shape, value, dtype=dtype),
    "from_blob": lambda data, shape, dtype: reinterpreted(data, shape, dtype),
    "linspace": lambda start, end, steps, dtype: torch.linspace(start, end, steps, dtype=dtype),
    "arange": lambda start, end, step, dtype: torch.arange(start, end, step, dtype=dtype),
    "eye": lambda n, dtype: torch.eye(n, dtype=dtype),
    "zeros_like": torch.zeros_like,
    "ones_like": torch.ones_like,
    "full_like": torch.full_like,
    "one_hot": lambda t, num_classes: F.one_hot(t, num_classes).float(),
    "meshgrid": lambda tensors: torch.meshgrid(tensors, indexing="ij"),
    "from_bytes": lambda data, shape, dtype: reinterpreted(data, shape, dtype),
    # random
    "rand": lambda shape, dtype: torch.rand(shape, dtype=dtype),
    "randn": lambda shape, dtype: torch.randn(shape, dtype=dtype),
    "rand_like": torch.rand_like,
    "randn_like": torch.randn_like,
    "bernoulli": torch.bernoulli,
    "randint": lambda low, high, shape, dtype: torch.randint(low, high, shape, dtype=dtype),
    "randperm": lambda n, dtype: torch.randperm(n, dtype=dtype),
    "multinomial": torch.multinomial,
    "dropout": F.dropout,
    "feature_dropout": torch.feature_dropout,
    # tensor
    "deep_clone": lambda t: t.clone(),
    "to_dtype": lambda t, dtype: t.to(dtype),
    "contiguous": lambda t: t.contiguous(),
    "to_channels_last": lambda t: t.contiguous(memory_format=torch.channels_last),
    # device
    "to_device": lambda t: t.to(t.device),
    "to_device_async": lambda t: t.to(t.device, non_blocking=True),
    # autograd
    "backward": lambda t: t.backward(),
    "backward_with": lambda t, grad: t.backward(grad),
    # linalg
    "matmul": torch.matmul,
    "addmm": lambda bias, mat1, mat2, beta, alpha: torch.addmm(
        bias, mat1, mat2, beta=factor(beta, bias), alpha=factor(alpha, bias)
    ),
    "linear": F.linear,
    "bilinear": F.bilinear,
    "cdist": torch.cdist,
    "cosine_similarity": F.cosine_similarity,
    "scaled_dot_product_attention": lambda *args: F.scaled_dot_product_attention(  # type: ignore[misc]
        *args[:6], scale=args[6] if args[6] > 0 else None
    ),
    "grouped_attention": language.grouped_attention,
    "rope": language.rope,
    "pdist": F.pdist,
    "einsum": language.einsum,
    "grouped_matmul": language.grouped_matmul,
    "scaled_matmul": language.scaled_matmul,
    # fft
    "fft": lambda t, dims, inverse, mode: as_pairs(
        (torch.fft.ifftn if inverse else torch.fft.fftn)(as_complex(t), None, dims, FFT_NORMS[mode])
    ),
    "rfft": lambda t, dims, mode: as_pairs(torch.fft.rfftn(t, None, dims, FFT_NORMS[mode])),
    "irfft": lambda t, dims, n, mode: torch.fft.irfftn(
        as_complex(t), [-1] * (len(dims) - 1) + [n], dims, FFT_NORMS[mode]
    ),
    # conv
    "conv1d": F.conv1d,
    "conv_transpose1d": lambda *args: F.conv_transpose1d(*args[:6], args[7], args[6]),  # type: ignore[call-arg]
    "conv2d": F.conv2d,
    "conv_transpose2d": lambda *args: F.conv_transpose2d(*args[:6], args[7], args[6]),  # type: ignore[call-arg]
    "conv3d": F.conv3d,
    "conv_transpose3d": lambda *args: F.conv_transpose3d(*args[:6], args[7], args[6]),  # type: ignore[call-arg]
    # pool
    "max_pool1d": F.max_pool1d,
    "avg_pool1d": F.avg_pool1d,
    "max_pool2d": F.max_pool2d,
    "avg_pool2d": F.avg_pool2d,
    "max_pool3d": F.max_pool3d,
    "avg_pool3d": F.avg_pool3d,
    "adaptive_avg_pool1d": F.adaptive_avg_pool1d,
    "adaptive_avg_pool3d": F.adaptive_avg_pool3d,
    "adaptive_avg_pool2d": F.adaptive_avg_pool2d,
    "adaptive_max_pool2d": F.adaptive_max_pool2d,
    # spatial
    "im2col": F.unfold,
    "col2im": F.fold,
    "pixel_shuffle": F.pixel_shuffle,
    "pixel_unshuffle": F.pixel_unshuffle,
    "grid_sample": lambda input, grid, mode, padding_mode, align_corners: F.grid_sample(
        input,
        grid,
        ["bilinear", "nearest", "bicubic"][mode],
        ["zeros", "border", "reflection"][padding_mode],
        align_corners,
    ),
    "interpolate": lambda input, output_size, mode, align_corners: F.interpolate(
        input,
        output_size,
        mode=["nearest", "bilinear", "bicubic", "trilinear"][mode],
        align_corners=align_corners if mode else None,
    ),
    # norm
    "native_layer_norm": lambda input, weight, bias, normalized_size, eps: torch.native_layer_norm(
        input, [normalized_size], weight, bias, eps
    ),
    "rms_norm": lambda t, weight, eps: F.rms_norm(t, t.shape[-1:], weight, eps),
    "group_norm": torch.group_norm,
    "batch_norm": lambda *args: torch.batch_norm(*args, True),  # type: ignore[call-arg]
    "instance_norm": lambda *args: torch.instance_norm(*args, False),  # type: ignore[call-arg]
    "normalize": F.normalize,
    # loss
    "mse_loss": lambda pred, target, reduction: F.mse_loss(
        pred, target, reduction=REDUCTIONS[reduction]
    ),
    "l1_loss": lambda pred, target, reduction: F.l1_loss(
        pred, target, reduction=REDUCTIONS[reduction]
    ),
    "bce_loss": lambda pred, target, reduction: F.binary_cross_entropy(
        pred, target, reduction=REDUCTIONS[reduction]
    ),
    "bce_with_logits_loss": lambda pred, target, reduction: F.binary_cross_entropy_with_logits(
        pred, target, reduction=REDUCTIONS[reduction]
    ),
    "smooth_l1_loss": lambda pred, target, reduction, beta: F.smooth_l1_loss(
        pred, target, reduction=REDUCTIONS[reduction], beta=beta
    ),
    "cross_entropy_loss": lambda pred, target, reduction, ignore_index, label_smoothing: (
        F.cross_entropy(
            pred,
            target,
            reduction=REDUCTIONS[reduction],
            ignore_index=ignore_index,
            label_smoothing=label_smoothing,
        )
    ),
    "nll_loss": lambda pred, target, reduction, ignore_index: F.nll_loss(
        pred, target, reduction=REDUCTIONS[reduction], ignore_index=ignore_index
    ),
    "kl_div_loss": lambda pred, target, reduction, log_target: F.kl_div(
        pred, target, reduction=REDUCTIONS[reduction], log_target=log_target
    ),
    "ctc_loss": lambda log_probs, targets, input_lengths, target_lengths, blank, reduction: (
        F.ctc_loss(
            log_probs,
            targets,
            input_lengths,
            target_lengths,
            blank,
            reduction=REDUCTIONS[reduction],
        )
    ),
    # rnn
    "gru_cell": torch.gru_cell,
    "lstm_cell": lambda input, hx, cx, w_ih, w_hh, b_ih, b_hh: torch.lstm_cell(
        input, (hx, cx), w_ih, w_hh, b_ih, b_hh
    ),
    "lstm": lambda input, h_0, c_0, params, num_layers, batch_first: torch.lstm(
        input, (h_0, c_0), params, True, num_layers, 0.0, True, False, batch_first
    ),
    "lstm_cached": lambda input, h_0, c_0, rp, num_layers, batch_first: torch.lstm(
        input, (h_0, c_0), rp, True, num_layers, 0.0, True, False, batch_first
    ),
    "gru": lambda input, h_0, params, num_layers, batch_first: torch.gru(
        input, h_0, params, True, num_layers, 0.0, True, False, batch_first
    ),
    "gru_cached": lambda input, h_0, rp, num_layers, batch_first: torch.gru(
        input, h_0, rp, True, num_layers, 0.0, True, False, batch_first
    ),
    # optim
    "adam_step": optimizers.adam_step,
    "adam_step_batched": optimizers.adam_step_batched,
    "fused_adam_": partial(optimizers.fused_adam, torch._fused_adam_),
    "fused_adamw_": partial(optimizers.fused_adam, torch._fused_adamw_),
    "clip_grad_norm": torch.nn.utils.clip_grad_norm_,
    # step
    "capturable_sgd_": optimizers.capturable_sgd,
    "capturable_adam_": partial(optimizers.capturable_adam, torch._fused_adam_),
    "capturable_adamw_": partial(optimizers.capturable_adam, torch._fused_adamw_),
    "clip_grads_": optimizers.clip_grads,
    "unscale_grads_": optimizers.unscale_grads,
    "update_loss_scale_": torch._amp_update_scale_,
}
