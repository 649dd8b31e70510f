#pragma once

// The gradients of a convolution's weight and bias are sums over all the pixels of a batch, which
// the CPU's kernels take in one run.

#include "ops/workarounds/families/images/conv.hpp"

namespace assay::ops::workarounds {

/// With AVX-512, oneDNN's weight gradient is wrong or crashes for a padded volume of less depth
/// than the kernel's reach. Of a transposed convolution, that volume is the output.
bool has_shallow_volume(const Tensor& input, const Tensor& weight, const Geometry& geometry);

/// Whether those runs may be too long, or the volume is shallow.
bool needs_gradients_in_pieces(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Geometry& geometry);

/// The convolution, with those sums taken over pieces of the batch and added in f64.
Tensor with_gradients_in_pieces(Convolve convolve, const Tensor& input, const Tensor& weight,
                                const Tensor& bias, const Geometry& geometry);

}  // namespace assay::ops::workarounds
