#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// libtorch's f64 gradient multiplies by the f32 value of 1/6. On CUDA so does the value.
Tensor hardsigmoid_in_full_precision(const Tensor& t);

// libtorch differentiates these two from the result, which a half type rounds to 1 early.

Tensor sigmoid_with_unrounded_slope(const Tensor& t);
Tensor tanh_with_unrounded_slope(const Tensor& t);

/// libtorch multiplies by 6 before it divides by 6. In f32 on a device that is a known finding.
/// On CUDA the f64 kernel multiplies by the f32 value of 1/6.
Tensor hardswish_without_overflow(const Tensor& t);

/// oneDNN's AVX-512 kernel doubles before it halves, which overflows, and makes NaN of infinity.
/// Its conversion to bf16 flushes subnormals.
Tensor gelu_without_overflow(const Tensor& t);

/// libtorch's gradient is NaN where the input's square overflows. Fixed on the CPU only.
Tensor gelu_tanh_without_overflow(const Tensor& t);

/// libtorch rounds each term of the weight's gradient to a half type, where it can overflow.
Tensor prelu_with_wide_products(const Tensor& t, const Tensor& weight);

// Outside f64, libtorch holds the scalars of these three in f32, or refuses them.

Tensor leaky_relu_with_any_slope(const Tensor& t, double negative_slope);

/// libtorch's gradient also overflows in the upstream times a huge alpha.
Tensor elu_with_any_alpha(const Tensor& t, double alpha);

/// libtorch's exponential also overflows below a high threshold.
Tensor softplus_with_any_scalars(const Tensor& t, double beta, double threshold);

// libtorch's CPU kernels add a row's terms one after another, so the sum of a long row drifts.

bool softmax_sum_drifts(const Tensor& t, int64_t dim);

/// In half types libtorch also differentiates from the rounded result.
Tensor softmax_of_any_length(const Tensor& t, int64_t dim);

/// In half types libtorch rounds the sum as well.
Tensor log_softmax_of_any_length(const Tensor& t, int64_t dim);

}  // namespace assay::ops::workarounds
