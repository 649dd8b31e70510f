"""The MLX spelling of each op that MLX has."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
from mlx import nn

from assay.subjects.adapters import mlx_arrays as arrays
from assay.subjects.adapters import mlx_layers as layers
from assay.subjects.adapters.mlx_arrays import along, assign, floating, int32, mask, wide
from assay.subjects.adapters.mlx_layers import REDUCTIONS

OPS: dict[str, Callable[..., Any]] = {
    # unary
    "neg": mx.negative,
    "abs": mx.abs,
    "floor": mx.floor,
    "ceil": mx.ceil,
    "trunc": mx.trunc,
    "exp": mx.exp,
    "expm1": mx.expm1,
    "log": mx.log,
    "log1p": mx.log1p,
    "log2": mx.log2,
    "log10": mx.log10,
    "sqrt": mx.sqrt,
    "reciprocal": mx.reciprocal,
    "sin": mx.sin,
    "cos": mx.cos,
    "tan": mx.tan,
    "asin": mx.arcsin,
    "acos": mx.arccos,
    "atan": mx.arctan,
    "rsqrt": mx.rsqrt,
    "sinh": mx.sinh,
    "cosh": mx.cosh,
    "asinh": mx.arcsinh,
    "acosh": mx.arccosh,
    "atanh": mx.arctanh,
    "erf": mx.erf,
    "sign": mx.sign,
    "round": mx.round,
    "pow_scalar": mx.power,
    "clamp": mx.clip,
    "clamp_min": lambda t, min: mx.clip(t, min, None),
    "clamp_max": lambda t, max: mx.clip(t, None, max),
    # activation
    "relu": nn.relu,
    "sigmoid": mx.sigmoid,
    "tanh_op": mx.tanh,
    "gelu": nn.gelu,
    "gelu_tanh": nn.gelu_approx,
    "silu": nn.silu,
    "mish": nn.mish,
    "selu": nn.selu,
    "hardswish": nn.hardswish,
    "softmax": mx.softmax,
    "log_softmax": nn.log_softmax,
    "leaky_relu": lambda t, negative_slope: nn.leaky_relu(t, layers.operand(negative_slope, t)),
    "elu": lambda t, alpha: nn.elu(t, layers.operand(alpha, t)),
    "softplus": layers.softplus,
    "prelu": layers.prelu,
    "hardtanh": lambda t, min, max: nn.hard_tanh(t, layers.operand(min, t), layers.operand(max, t)),
    # bitwise
    "bitwise_not": mx.bitwise_invert,
    "bitwise_and": mx.bitwise_and,
    "bitwise_or": mx.bitwise_or,
    "bitwise_xor": mx.bitwise_xor,
    # binary
    "add": mx.add,
    "sub": mx.subtract,
    "mul": mx.multiply,
    "div": mx.divide,
    "atan2": mx.arctan2,
    "maximum": mx.maximum,
    "minimum": mx.minimum,
    "remainder_tensor": mx.remainder,
    "div_rounded": arrays.floor_divide,
    "pow_tensor": mx.power,
    "pow_base": lambda t, base: mx.power(base, t),
    "clamp_tensor": mx.clip,
    "add_scalar": mx.add,
    "mul_scalar": mx.multiply,
    "div_scalar": mx.divide,
    "remainder_scalar": mx.remainder,
    # compare
    "gt_scalar": lambda t, scalar: mask(t > scalar, t),
    "gt_tensor": lambda a, b: mask(a > b, a),
    "ge_scalar": lambda t, scalar: mask(t >= scalar, t),
    "ge_tensor": lambda a, b: mask(a >= b, a),
    "lt_scalar": lambda t, scalar: mask(t < scalar, t),
    "lt_tensor": lambda a, b: mask(a < b, a),
    "le_scalar": lambda t, scalar: mask(t <= scalar, t),
    "le_tensor": lambda a, b: mask(a <= b, a),
    "eq_scalar": lambda t, scalar: mask(mx.equal(t, scalar), t),
    "eq_tensor": lambda a, b: mask(mx.equal(a, b), a),
    "ne_scalar": lambda t, scalar: mask(mx.not_equal(t, scalar), t),
    "ne_tensor": lambda a, b: mask(mx.not_equal(a, b), a),
    "isnan": lambda t: mask(mx.isnan(t), t),
    "isinf": lambda t: mask(mx.isinf(t), t),
    "logical_not": lambda t: mask(mx.logical_not(t), t),
    "logical_and": lambda a, b: mask(mx.logical_and(a, b), a),
    "logical_or": lambda a, b: mask(mx.logical_or(a, b), a),
    "logical_xor": lambda a, b: mask(mx.logical_xor(a, b), a),
    "isclose": lambda a, b, rtol, atol: mx.isclose(a, b, rtol, atol).astype(a.dtype),
    "all_finite": lambda t: mx.isfinite(t).all().item(),
    # inplace
    "add_": lambda t, other: t.__iadd__(other),
    "sub_": lambda t, other: t.__isub__(other),
    "mul_": lambda t, other: t.__imul__(other),
    "div_": lambda t, other: t.__itruediv__(other),
    "add_scalar_": lambda t, scalar: t.__iadd__(scalar),
    "mul_scalar_": lambda t, scalar: t.__imul__(scalar),
    "div_scalar_": lambda t, scalar: t.__itruediv__(scalar),
    "zero_": lambda t: assign(t, 0),
    "fill_": lambda t, value: assign(t, value),
    "copy_": lambda dst, src: assign(dst, src),
    # reduce
    "sum": lambda t: wide(mx.sum(t)),
    "mean": mx.mean,
    "prod": lambda t: wide(mx.prod(t)),
    "min": mx.min,
    "max": mx.max,
    "norm": mx.linalg.norm,
    "var": lambda t: mx.var(t, ddof=1),
    "std_op": lambda t: mx.std(t, ddof=1),
    "median": arrays.median,
    "count_nonzero": lambda t: wide(mx.count_nonzero(t)),
    "any": lambda t: mask(mx.any(t), t),
    "all": lambda t: mask(mx.all(t), t),
    "sum_dim": lambda t, dim, keepdim: wide(mx.sum(t, dim, keepdim)),
    "mean_dim": mx.mean,
    "prod_dim": lambda t, dim, keepdim: wide(mx.prod(t, dim, keepdim)),
    "logsumexp": mx.logsumexp,
    "min_dim": mx.min,
    "max_dim": mx.max,
    "argmax": lambda t, dim, keepdim: wide(mx.argmax(t, dim, keepdim)),
    "argmin": lambda t, dim, keepdim: wide(mx.argmin(t, dim, keepdim)),
    "var_dim": lambda t, dim, keepdim: mx.var(t, dim, keepdim, ddof=1),
    "std_dim": lambda t, dim, keepdim: mx.std(t, dim, keepdim, ddof=1),
    "sum_dims": lambda t, dims, keepdim: wide(mx.sum(t, dims or None, keepdim)),
    "mean_dims": mx.mean,
    "var_dims": lambda t, dims, unbiased, keepdim: mx.var(t, dims, keepdim, ddof=int(unbiased)),
    "amin": mx.min,
    "amax": mx.max,
    "any_dims": lambda t, dims, keepdim: mask(mx.any(t, dims, keepdim), t),
    "norm_p_dim": mx.linalg.norm,
    "count_nonzero_dim": lambda t, dim: wide(mx.count_nonzero(t, dim)),
    "cumsum": lambda t, dim: mx.cumsum(t, dim, dtype=arrays.total_type(t)),
    "cumprod": lambda t, dim: mx.cumprod(t, dim, dtype=arrays.total_type(t)),
    # sort
    "sort": lambda t, dim, descending: (
        mx.sort(arrays.ascending(t, descending), dim),
        wide(mx.argsort(t, dim)),
    ),
    "argsort": lambda t, dim, descending: wide(mx.argsort(arrays.ascending(t, descending), dim)),
    "unique": arrays.unique,
    "searchsorted": arrays.searchsorted,
    # shape
    "reshape": mx.reshape,
    "flatten": mx.flatten,
    "transpose": mx.swapaxes,
    "permute": mx.transpose,
    "select": lambda t, dim, index: t[along(t, dim, index)],
    "narrow": lambda t, dim, start, length: t[arrays.span(t, dim, start, length)],
    "squeeze": lambda t, dim: mx.squeeze(t, dim if t.shape[dim] == 1 else []),
    "squeeze_dims": lambda t, dims: mx.squeeze(t, [dim for dim in dims if t.shape[dim] == 1]),
    "slice": lambda t, dim, start, end, step: t[arrays.stepped(t, dim, start, end, step)],
    "unsqueeze": mx.expand_dims,
    "expand": arrays.expand,
    "movedim": mx.moveaxis,
    "diagonal": lambda t, offset, dim1, dim2: mx.diagonal(t, int32(offset), dim1, dim2),
    "repeat": mx.tile,
    "tile": mx.tile,
    "flip": mx.flip,
    "roll": lambda t, shift, dim: mx.roll(t, int32(shift), dim),
    "cat2": lambda a, b, dim: arrays.cat([a, b], dim),
    "cat": arrays.cat,
    "stack": mx.stack,
    "chunk": arrays.chunk,
    "split": arrays.split,
    "split_with_sizes": arrays.split_with_sizes,
    "unbind": lambda t, dim: mx.unstack(t, axis=dim),
    "pad": lambda t, padding, value: arrays.pad(t, padding, 0, value),
    "pad_mode": arrays.pad,
    "triu": lambda t, diagonal: mx.triu(t, int32(diagonal)),
    "tril": lambda t, diagonal: mx.tril(t, int32(diagonal)),
    "as_strided": mx.as_strided,
    # index
    "index_select": lambda t, dim, index: mx.take(t, index.reshape(-1), dim),
    "gather": lambda t, dim, index: mx.take_along_axis(
        t[arrays.corner(index.shape, dim)], index, dim
    ),
    "index_add": lambda t, dim, index, src: t.at[along(t, dim, index.reshape(-1))].add(src),
    "scatter": arrays.scatter,
    "scatter_add": arrays.scatter_add,
    "scatter_value": arrays.scatter_value,
    "scatter_reduce": arrays.scatter_reduce,
    "index_tensors": lambda t, dims, indices: t[arrays.subscripts(t, dims, indices)],
    "index_put": arrays.index_put,
    "masked_scatter": arrays.masked_scatter,
    "slice_scatter": lambda input, src, dim, start, end, step: assign(
        mx.array(input), src, arrays.stepped(input, dim, start, end, step)
    ),
    "select_scatter": lambda input, src, dim, index: assign(
        mx.array(input), src, along(input, dim, index)
    ),
    "narrow_scatter": lambda input, src, dim, start: assign(
        mx.array(input), src, arrays.span(input, dim, start, src.shape[dim])
    ),
    "where": mx.where,
    "embedding": layers.embedding,
    # create
    "zeros": mx.zeros,
    "ones": mx.ones,
    "full": mx.full,
    "linspace": lambda start, end, steps, dtype: mx.linspace(start, end, steps, dtype=dtype),
    "arange": lambda start, end, step, dtype: mx.arange(start, end, step, dtype=dtype),
    "eye": lambda n, dtype: mx.eye(n, dtype=dtype),
    "zeros_like": mx.zeros_like,
    "ones_like": mx.ones_like,
    "full_like": mx.full_like,
    "meshgrid": lambda tensors: mx.meshgrid(*tensors, indexing="ij"),
    # random
    "rand": arrays.rand,
    "randn": lambda shape, dtype: mx.random.normal(shape, dtype),
    "bernoulli": lambda t: mask(mx.random.bernoulli(t), t),
    "randint": arrays.randint,
    "randperm": lambda n, dtype: mx.random.permutation(n).astype(dtype),
    "dropout": layers.dropout,
    "feature_dropout": layers.feature_dropout,
    # tensor
    "deep_clone": lambda t: mx.array(t),
    "to_dtype": lambda t, dtype: t.astype(dtype),
    "contiguous": mx.contiguous,
    # linalg
    "matmul": lambda a, b: mx.matmul(floating(a), b),
    "addmm": lambda bias, mat1, mat2, beta, alpha: mx.addmm(
        bias, floating(mat1), mat2, alpha, beta
    ),
    "linear": lambda input, weight, bias: layers.layer(
        nn.Linear(1, 1, bias=False), weight=floating(weight), bias=bias
    )(input),
    "bilinear": lambda input1, input2, weight, bias: layers.layer(
        nn.Bilinear(1, 1, 1, bias=False), weight=weight.swapaxes(1, 2), bias=bias
    )(input1, input2),
    "cosine_similarity": layers.cosine_similarity,
    "scaled_dot_product_attention": layers.attention,
    "grouped_attention": layers.grouped_attention,
    "rope": layers.rope,
    "einsum": arrays.einsum,
    "grouped_matmul": arrays.grouped_matmul,
    # fft
    "fft": arrays.fft,
    "rfft": arrays.rfft,
    "irfft": arrays.irfft,
    # conv
    "conv1d": layers.conv,
    "conv2d": layers.conv,
    "conv3d": layers.conv,
    "conv_transpose1d": layers.conv_transpose,
    "conv_transpose2d": layers.conv_transpose,
    "conv_transpose3d": layers.conv_transpose,
    # pool
    "max_pool1d": layers.max_pool,
    "max_pool2d": layers.max_pool,
    "max_pool3d": layers.max_pool,
    "avg_pool1d": layers.avg_pool,
    "avg_pool2d": layers.avg_pool,
    "avg_pool3d": layers.avg_pool,
    # spatial
    "interpolate": layers.interpolate,
    # norm
    "rms_norm": mx.fast.rms_norm,
    "group_norm": layers.group_norm,
    "batch_norm": layers.batch_norm,
    "instance_norm": layers.instance_norm,
    # loss
    "mse_loss": lambda pred, target, reduction: nn.losses.mse_loss(
        pred, target, REDUCTIONS[reduction]
    ),
    "l1_loss": lambda pred, target, reduction: nn.losses.l1_loss(
        pred, target, REDUCTIONS[reduction]
    ),
    "smooth_l1_loss": layers.smooth_l1,
    "bce_loss": lambda pred, target, reduction: nn.losses.binary_cross_entropy(
        pred, target, with_logits=False, reduction=REDUCTIONS[reduction]
    ),
    "bce_with_logits_loss": lambda pred, target, reduction: nn.losses.binary_cross_entropy(
        pred, target, reduction=REDUCTIONS[reduction]
    ),
    "cross_entropy_loss": layers.cross_entropy,
    "nll_loss": lambda pred, target, reduction, ignore_index: nn.losses.nll_loss(
        pred, layers.labels(target, ignore_index), reduction=REDUCTIONS[reduction]
    ),
    "kl_div_loss": layers.kl_div,
    # rnn
    "lstm_cell": layers.lstm_cell,
    "gru_cell": lambda input, hx, w_ih, w_hh, b_ih, b_hh: layers.gru_steps(
        input[..., None, :], hx, w_ih, w_hh, b_ih, b_hh
    ).squeeze(-2),
    "lstm": lambda input, h_0, c_0, params, batch_first: layers.lstm(
        input, h_0, c_0, params, batch_first
    ),
    "gru": lambda input, h_0, params, batch_first: layers.gru(input, h_0, params, batch_first),
    # optim
    "adam_step": layers.adam_step,
    # step
    "clip_grads_": layers.clip_grads,
}
