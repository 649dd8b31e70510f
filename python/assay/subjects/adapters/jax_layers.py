"""The JAX spelling of products, attention, convolutions, pools and norms."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from assay.subjects.adapters.jax_axes import Sizes, only_if


def affine(t: Array, weight: Array | None, bias: Array | None, later_axes: int = 0) -> Array:
    """JAX's functions take no bias and no scale, so a program applies them to the result."""
    if weight is None and bias is None:
        return t
    only_if(t.dtype.itemsize > 2, "a bias or scale is a second step, which rounds a half again")
    if weight is not None:
        t = t * weight.reshape((*weight.shape, *[1] * later_axes))
    return t if bias is None else t + bias.reshape((*bias.shape, *[1] * later_axes))


def linear(input: Array, weight: Array, bias: Array | None) -> Array:
    return affine(jnp.inner(input, weight), None, bias)


def bilinear(input1: Array, input2: Array, weight: Array, bias: Array | None) -> Array:
    return affine(jnp.einsum("...i,oij,...j->...o", input1, weight, input2), None, bias)


def attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None,
    dropout_p: float,
    is_causal: bool,
    scale: float,
) -> Array:
    only_if(dropout_p == 0, "attention has no dropout")
    only_if(key.shape == value.shape, "attention's keys and values have one shape")
    only_if(query.shape[:-2] == key.shape[:-2], "attention does not broadcast its batch")
    only_if(query.ndim <= 4, "attention has one batch axis")
    # JAX has the heads after the positions.
    q, k, v = (jnp.array(t, ndmin=4).swapaxes(1, 2) for t in (query, key, value))
    result = jax.nn.dot_product_attention(
        q, k, v, attn_mask, scale=scale if scale > 0 else None, is_causal=is_causal
    )
    return result.swapaxes(1, 2).reshape(query.shape)


def grouped_attention(
    query: Array,
    key: Array,
    value: Array,
    key_lengths: Array | None,
    is_causal: bool,
    window: int,
    scale: float,
) -> Array:
    only_if(key.shape == value.shape, "attention's keys and values have one shape")
    is_square = key_lengths is None and query.shape[2] == key.shape[2]
    # A lone query is at the last key, and so sees them all.
    sees_all = not is_causal or (query.shape[2] == 1 and not window)
    only_if(sees_all or is_square, "causal attention puts the first query at the first key")
    result = jax.nn.dot_product_attention(
        query.swapaxes(1, 2),
        key.swapaxes(1, 2),
        value.swapaxes(1, 2),
        scale=scale if scale > 0 else None,
        is_causal=not sees_all,
        key_value_seq_lengths=None if key_lengths is None else key_lengths.astype(jnp.int32),
        local_window_size=(window - 1, 0) if window else None,
    )
    return result.swapaxes(1, 2)


def einsum(a: Array, a_labels: Sizes, b: Array | None, b_labels: Sizes, labels: Sizes) -> Array:
    if b is None:
        return jnp.einsum(a, a_labels, labels)
    return jnp.einsum(a, a_labels, b, b_labels, labels)


def scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, dtype: Any) -> Array:
    only_if(dtype != jnp.float16, "scaled_dot gives bf16 or f32")
    only_if(len(b) > 1, "scaled_dot has at least two terms for each scale")
    result: Array = lax.scaled_dot(
        a,
        b,
        lhs_scale=jnp.broadcast_to(scale_a, (len(a), 1)),
        rhs_scale=jnp.broadcast_to(scale_b, (1, b.shape[1])),
        preferred_element_type=dtype,
    )
    return result


def batched(function: Callable[[Array], Array], input: Array, rank: int) -> Array:
    return function(input) if input.ndim == rank else function(input[None])[0]


def listed(*options: int | Sizes) -> list[Sizes]:
    return [[option] if isinstance(option, int) else option for option in options]


def conv(input: Array, weight: Array, bias: Array | None, *options: Any) -> Array:
    stride, padding, dilation, (groups,) = listed(*options)
    widths = [(p, p) for p in padding]
    result = batched(
        lambda x: lax.conv_general_dilated(x, weight, stride, widths, None, dilation, None, groups),
        input,
        weight.ndim,
    )
    return affine(result, None, bias, len(stride))


def conv_transpose(input: Array, weight: Array, bias: Array | None, *options: Any) -> Array:
    stride, padding, output_padding, dilation, (groups,) = listed(*options)
    only_if(groups == 1, "conv_transpose has no groups")
    widths = [(p, p - extra) for p, extra in zip(padding, output_padding, strict=True)]
    dims = "DHW"[-len(stride) :]
    layouts = ("NC" + dims, "OI" + dims, "NC" + dims)
    result = batched(
        lambda x: lax.conv_transpose(
            x, weight, stride, widths, dilation, layouts, True, use_consistent_padding=True
        ),
        input,
        weight.ndim,
    )
    return affine(result, None, bias, len(stride))


def max_pool(input: Array, *options: Any) -> Array:
    kernel_size, stride, padding, dilation, (ceil_mode,) = listed(*options)
    only_if(not ceil_mode, "reduce_window has no ceil mode")
    ones = [1] * (input.ndim - len(stride))
    widths = [(0, 0)] * len(ones) + [(p, p) for p in padding]
    window, steps, gaps = (*ones, *kernel_size), (*ones, *stride), (*ones, *dilation)
    result: Array = lax.reduce_window(input, -jnp.inf, lax.max, window, steps, widths, None, gaps)
    return result


def im2col(
    input: Array, kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes
) -> Array:
    widths = [(p, p) for p in padding]
    patches = batched(
        lambda x: lax.conv_general_dilated_patches(x, kernel_size, stride, widths, None, dilation),
        input,
        4,
    )
    return lax.collapse(patches, patches.ndim - 2)


def interpolate(input: Array, output_size: Sizes, mode: int, align_corners: bool) -> Array:
    only_if(mode != 0 and not align_corners, "resize samples at the pixels' centres")
    method = "cubic-pytorch" if mode == 2 else "linear"
    result: Array = jax.image.resize(input, (*input.shape[:2], *output_size), method, False)
    return result


def standardized(t: Array, axes: Sizes, eps: float, *statistics: Array) -> Array:
    result: Array = jax.nn.standardize(t, tuple(axes), *statistics, epsilon=eps, algorithm="stable")
    return result


def group_norm(
    input: Array, num_groups: int, weight: Array | None, bias: Array | None, eps: float
) -> Array:
    groups = input.reshape(len(input), num_groups, input.shape[1] // num_groups, *input.shape[2:])
    standard = standardized(groups, range(2, groups.ndim), eps).reshape(input.shape)
    return affine(standard, weight, bias, input.ndim - 2)


def running_norm(
    batch_axes: Sizes, input: Array, weight: Array | None, bias: Array | None, *options: Any
) -> Array:
    mean, variance, uses_input, _, eps = options
    later_axes = range(2, input.ndim)
    given = [] if mean is None else [mean, variance]
    only_if(not (uses_input and given), "standardize updates no running statistics")
    only_if(all(t.dtype == input.dtype for t in given), "standardize promotes to its statistics")
    statistics = (t.reshape(len(t), *[1] * len(later_axes)) for t in given)
    standard = standardized(input, [*batch_axes, *later_axes], eps, *statistics)
    return affine(standard, weight, bias, len(later_axes))


def batch_norm(*arguments: Any) -> Array:
    return running_norm([0], *arguments)


def instance_norm(*arguments: Any) -> Array:
    return running_norm([], *arguments)


LAYERS: dict[str, Callable[..., Any]] = {
    # linalg
    "matmul": jnp.matmul,
    "linear": linear,
    "bilinear": bilinear,
    "scaled_dot_product_attention": attention,
    "grouped_attention": grouped_attention,
    "einsum": einsum,
    "grouped_matmul": lambda a, b, ends: lax.ragged_dot(a, b, jnp.diff(ends, prepend=0)),
    "scaled_matmul": scaled_matmul,
    # conv
    "conv1d": conv,
    "conv2d": conv,
    "conv3d": conv,
    "conv_transpose1d": conv_transpose,
    "conv_transpose2d": conv_transpose,
    "conv_transpose3d": conv_transpose,
    # pool
    "max_pool1d": max_pool,
    "max_pool2d": max_pool,
    "max_pool3d": max_pool,
    # spatial
    "im2col": im2col,
    "interpolate": interpolate,
    # norm
    "group_norm": group_norm,
    "batch_norm": batch_norm,
    "instance_norm": instance_norm,
}
