#pragma once

// The gradients of a convolution's weight and bias are sums over all the pixels of a batch, which
// the CPU's kernels take in one run.

#include "ops/workarounds/families/images/conv.hpp"

namespace assay::ops::workarounds {

/// Whether those runs may be too long.
bool gradients_drift(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Geometry& geometry);

/// The convolution, with those sums taken over pieces of the batch and added in f64.
Tensor with_gradients_in_pieces(Convolve convolve, const Tensor& input, const Tensor& weight,
                                const Tensor& bias, const Geometry& geometry);

}  // namespace assay::ops::workarounds
