"""Convolutions and their transposes: each result is one sum over channels, taps and the bias."""

from collections.abc import Callable
from math import prod

import numpy as np

from assay_reference import maths as m
from assay_reference.catalogue.traits import SUMS, adjoint_of, batched, multiplying
from assay_reference.declare import ACCUMULATED, Function, Output, op
from assay_reference.maths import Array, Shape, Tensor, drift, require, windows
from assay_reference.maths.windows import Sizes

ALLOWANCE = f"a half result may be rounded before the bias is added; {drift.IMAGE_ALLOWANCE}"

convolution = op.like(
    ACCUMULATED, loose_infinities=True, allowance=ALLOWANCE, dtypes="float", traits=SUMS
)


def _convolution(rank: int, *, transposed: bool = False) -> Callable[[Function], Function]:
    """Declares one of this rank. From 2 up, its sizes are arrays with an entry for each dim."""
    name, adjoint = f"conv{rank}d", f"conv_transpose{rank}d"
    generator, filtered, sizes = "convolution", "result", "stride padding dilation"
    if transposed:
        name, adjoint = adjoint, name
        generator, filtered = "transposed_convolution", "input"
        sizes = "stride padding output_padding dilation"
    arrays = ", ".join(f"i64[{rank}] {size}" for size in sizes.split())
    parameters = f"tensor input, tensor weight, tensor? bias, {arrays}, i64 groups"
    products = multiplying(filtered, "weight", slice(1, None))
    return convolution(
        name=name,
        traits=batched("input", rank=rank + 2) | adjoint_of(adjoint) | products,
        generator=generator,
        parameters=parameters if rank > 1 else "",
    )


def _inverse(taps: Array, extent: Shape) -> Array:
    """[tap, *extent]: the window that reads each pixel through each tap."""
    forward = taps.reshape(len(taps), -1)
    # The extra last column takes the taps that fall outside.
    inverse = np.full((len(taps), prod(extent) + 1), windows.OUTSIDE)
    np.put_along_axis(inverse, forward, np.arange(forward.shape[1]), 1)
    return inverse[:, :-1].reshape(-1, *extent)


def _patches(images: Tensor, taps: Array, groups: int, *, with_ones: bool) -> Tensor:
    """[group, channel and tap, batch and window]. A last row of ones multiplies a bias."""
    batch, rows = images.shape[0], images.shape[1] // groups * len(taps)
    # The positions are arranged, and not the pixels, of which every run has its own.
    at = windows.in_each_image(taps, images.shape[:2], images.shape[2:])
    at = at.reshape(batch, groups, rows, taps[0].size).transpose(1, 2, 0, 3)
    at = at.reshape(groups, rows, batch * taps[0].size)
    if not with_ones:
        return drift.take_drifting(images, at)
    at = np.concatenate([at, np.full((groups, 1, at.shape[2]), windows.OUTSIDE)], 1)
    patches = drift.take_drifting(images, at)
    # Nothing else holds these runs yet, and a concat would copy them all.
    patches.runs[:, :, -1] = 1
    return patches


def _correlate(images: Tensor, filters: Tensor, bias: Tensor | None, taps: Array) -> Tensor:
    """Applies filters [group, out channel, in channel, tap] to [batch, channel, *extent]."""
    batch, (groups, outputs) = images.shape[0], filters.shape[:2]
    matrices = filters.reshape(groups, outputs, -1)
    patches = _patches(images, taps, groups, with_ones=bias is not None)
    if bias is not None:
        matrices = m.concat([matrices, bias.reshape(groups, outputs, 1)], 2)
    matrices = drift.drifting_gradient(matrices, patches.shape[2])
    # The images get their gradient below, in one sum. Only second derivatives use the patches.
    product = m.with_gradient(
        m.matmul(matrices.detach(), patches.detach()),
        (matrices, lambda g, _: m.matmul(g, patches.transpose())),
    )
    product = drift.drifting(product, patches.shape[1])
    result = product.reshape(groups * outputs, batch, *taps.shape[1:]).transpose(0, 1)

    def image_gradient(g: Tensor, _: Tensor) -> Tensor:
        return _correlate(g, filters.transpose(1, 2), None, _inverse(taps, images.shape[2:]))

    return m.with_gradient(result, (result, m.unchanged), (images, image_gradient))


def _meets_padding(filters: Tensor, taps: Array) -> Array | None:
    """[channel, *windows] where a weight that is not finite has no pixel to multiply.

    A kernel may skip that tap, or multiply it by zero and get NaN.
    """
    non_finite = ~np.isfinite(filters.value).all(2).reshape(-1, len(taps))
    return np.tensordot(non_finite, taps == windows.OUTSIDE, 1) if non_finite.any() else None


def _output(input: Tensor, filters: Tensor, bias: Tensor | None, taps: Array) -> Output:
    groups, outputs, inputs, _ = filters.shape
    channels = input.shape[-taps.ndim]
    require(
        channels == groups * inputs, f"expected {groups * inputs} channels but received {channels}"
    )
    m.require_shape("bias", bias, (groups * outputs,))
    if input.ndim > taps.ndim:
        result = _correlate(input, filters, bias, taps)
    else:
        result = _correlate(input[None], filters, bias, taps)[0]
    floor = None
    if bias is not None and result.dtype.is_half:
        unbiased = result.value - bias.value.reshape(-1, *(1,) * (taps.ndim - 1))
        floor = result.dtype.ulp(unbiased) / 2
    return Output(result, undefined=_meets_padding(filters, taps), floor=floor)


def _grouped(input: Tensor, weight: Tensor, bias: Tensor | None, rank: int, groups: int) -> Tensor:
    """The weight as [group, its dim 0, its dim 1, tap]."""
    m.same_float_dtype(input, weight, bias)
    require(weight.ndim == rank + 2 and weight.size, f"expected a weight of {rank + 2} dims")
    require(groups > 0 and weight.shape[0] % groups == 0, "expected groups to divide the channels")
    return weight.reshape(groups, weight.shape[0] // groups, weight.shape[1], -1)


@_convolution(2)
@_convolution(3)
def _convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Output:
    """F.conv2d or F.conv3d: cross-correlation, symmetric zero padding; weight
    [out,in/groups,k...]."""
    filters = _grouped(input, weight, bias, len(stride), groups)
    slides = windows.slides(weight.shape[2:], stride, padding, dilation)
    taps = windows.sliding_taps(slides, windows.image_extent(input, len(slides)))
    return _output(input, filters, bias, taps)


@_convolution(2, transposed=True)
@_convolution(3, transposed=True)
def _convolve_transposed(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Output:
    """F.conv_transpose2d or F.conv_transpose3d; weight [in,out/groups,k...]; dilation comes BEFORE
    groups, unlike PyTorch.

    The input holds one value for each window of the result.
    """
    filters = _grouped(input, weight, bias, len(stride), groups).transpose(1, 2)
    slides = windows.slides(weight.shape[2:], stride, padding, dilation)
    counts = windows.image_extent(input, len(slides))
    extent: Shape = ()
    coordinates = []
    for slide, count, extra in zip(slides, counts, output_padding, strict=True):
        limit = max(slide.stride, slide.dilation)
        require(0 <= extra < limit, f"expected output_padding below {limit} but received {extra}")
        extent += ((count - 1) * slide.stride + slide.span - 2 * slide.padding + extra,)
        coordinates.append(slide.coordinates(count))
    require(min(extent) > 0, f"expected padding to leave some output but received {padding}")
    taps = _inverse(windows.tap_positions(coordinates, extent), extent)
    return _output(input, filters, bias, taps)


@_convolution(1)
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int,
    padding: int,
    dilation: int,
    groups: int,
) -> Output:
    """F.conv1d (cross-correlation), symmetric zero padding; weight [out,in/groups,k...]."""
    return _convolve(input, weight, bias, [stride], [padding], [dilation], groups)


@_convolution(1, transposed=True)
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int,
    padding: int,
    output_padding: int,
    dilation: int,
    groups: int,
) -> Output:
    """F.conv_transpose1d; weight [in,out/groups,k...]; dilation comes BEFORE groups, unlike
    PyTorch."""
    return _convolve_transposed(
        input, weight, bias, [stride], [padding], [output_padding], [dilation], groups
    )
