#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// A convolution of any rank, or its transpose, with the padding as a parameter.
using Convolve = c10::function_ref<Tensor(const Tensor& input, const Tensor& weight,
                                          const Tensor& bias, IntArrayRef padding)>;

/// One entry of each list for each spatial dim.
struct Geometry {
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
  int64_t groups;
  /// Empty unless the convolution is transposed.
  IntArrayRef output_padding = {};

  [[nodiscard]] bool is_transposed() const { return !output_padding.empty(); }
};

/// Calls `convolve` in a form that the CPU kernels get right. Halves go through f32, because the
/// native kernels sum them in their own dtype. Long sums do not drift, and two shapes that crash
/// oneDNN are avoided.
Tensor safe_convolution(Convolve convolve, const Tensor& input, const Tensor& weight,
                        const Tensor& bias, const Geometry& geometry);

}  // namespace assay::ops::workarounds
