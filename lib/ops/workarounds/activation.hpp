#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// libtorch's f64 gradient multiplies by the f32 value of 1/6.
Tensor hardsigmoid_in_full_precision(const Tensor& t);

/// libtorch multiplies by 6 before it divides by 6. In f32 that stays a known finding.
Tensor hardswish_without_overflow(const Tensor& t);

/// libtorch's gradient is NaN where the input's square overflows. Mended on the CPU only.
Tensor gelu_tanh_without_overflow(const Tensor& t);

// Outside f64, libtorch holds the scalars of these three in f32, or refuses them.

Tensor leaky_relu_with_any_slope(const Tensor& t, double negative_slope);

/// libtorch's gradient also overflows in the upstream times a huge alpha.
Tensor elu_with_any_alpha(const Tensor& t, double alpha);

/// libtorch's exponential also overflows below a high threshold.
Tensor softplus_with_any_scalars(const Tensor& t, double beta, double threshold);

}  // namespace assay::ops::workarounds
