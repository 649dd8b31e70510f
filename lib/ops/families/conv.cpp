#include "ops/workarounds/families/images/conv.hpp"

#include <algorithm>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

using workarounds::Geometry;

void check_convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const Geometry& geometry) {
  check_positive(geometry.stride, "stride");
  check_padding(geometry.padding, "padding");
  check_positive(geometry.dilation, "dilation");
  check_positive(geometry.groups, "groups");
  const int64_t batched_rank = std::ssize(geometry.stride) + 2;
  check_rank(input, batched_rank - 1, batched_rank, "input");
  check_rank(weight, batched_rank, batched_rank, "weight");
  check_same_float(weight, input, "weight");
  check_same_float(bias, input, "bias");
  check_positive(weight.sizes().slice(2), "the kernel size of weight");
  // Without channels, libtorch returns an empty tensor where the bias belongs.
  check_positive(weight.sizes().slice(0, 2), "the channels of weight");
}

void check_transposed(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Geometry& geometry, IntArrayRef output_padding) {
  check_convolution(input, weight, bias, geometry);
  // Only some of libtorch's back ends check these.
  const IntArrayRef extent = input.sizes().slice(input.dim() - output_padding.size());
  for (int64_t i = 0; i < std::ssize(output_padding); ++i) {
    const int64_t limit = std::max(geometry.stride[i], geometry.dilation[i]);
    check_between(output_padding[i], 0, limit - 1, {"output_padding", i});
    const int64_t unpadded = (extent[i] - 1) * geometry.stride[i] +
                             (weight.size(i + 2) - 1) * geometry.dilation[i] + output_padding[i] +
                             1;
    require(unpadded > 2 * geometry.padding[i],
            "expected padding to leave some output but received ", geometry.padding);
  }
}

/// at::conv1d and its kin. The type picks the overload whose padding is in numbers.
using PlainConvolution = Tensor(const Tensor&, const Tensor&, const std::optional<Tensor>&,
                                IntArrayRef, IntArrayRef, IntArrayRef, int64_t);

Tensor convolve(PlainConvolution* plain, const Tensor& input, const Tensor& weight,
                const Tensor& bias, const Geometry& geometry) {
  check_convolution(input, weight, bias, geometry);
  const auto call = [&](const Tensor& x, const Tensor& w, const Tensor& b, IntArrayRef padding) {
    return plain(x, w, b, geometry.stride, padding, geometry.dilation, geometry.groups);
  };
  return workarounds::safe_convolution(call, input, weight, bias, geometry);
}

template <class Plain>
Tensor convolve_transposed(Plain plain, const Tensor& input, const Tensor& weight,
                           const Tensor& bias, Geometry geometry, IntArrayRef output_padding) {
  geometry.output_padding = output_padding;
  check_transposed(input, weight, bias, geometry, output_padding);
  const auto call = [&](const Tensor& x, const Tensor& w, const Tensor& b, IntArrayRef padding) {
    return plain(x, w, b, geometry.stride, padding, output_padding, geometry.groups,
                 geometry.dilation);
  };
  return workarounds::safe_convolution(call, input, weight, bias, geometry);
}

}  // namespace

Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias, int64_t stride,
              int64_t padding, int64_t dilation, int64_t groups) {
  return convolve(at::conv1d, input, weight, bias, {stride, padding, dilation, groups});
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        int64_t stride, int64_t padding, int64_t output_padding, int64_t dilation,
                        int64_t groups) {
  return convolve_transposed(at::conv_transpose1d, input, weight, bias,
                             {stride, padding, dilation, groups}, output_padding);
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(at::conv2d, input, weight, bias, {stride, padding, dilation, groups});
}

Tensor conv_transpose2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                        IntArrayRef dilation, int64_t groups) {
  return convolve_transposed(at::conv_transpose2d, input, weight, bias,
                             {stride, padding, dilation, groups}, output_padding);
}

Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(at::conv3d, input, weight, bias, {stride, padding, dilation, groups});
}

Tensor conv_transpose3d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                        IntArrayRef dilation, int64_t groups) {
  return convolve_transposed(at::conv_transpose3d, input, weight, bias,
                             {stride, padding, dilation, groups}, output_padding);
}

}  // namespace assay::ops
