#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// The statistics keep their dims and have no gradient. All are in f64.
struct Standardized {
  Tensor values;
  Tensor mean;
  /// The root of the biased variance, which itself may overflow.
  Tensor deviation;
  Tensor rstd;
};

/// (input - mean) / sqrt(variance + eps) over `dims`, for any finite input. It takes many passes.
Standardized standardize_rescaled(const Tensor& input, IntArrayRef dims, double eps);

/// Whether `eps` is so small that a constant input of everyday size can turn into noise.
bool magnifies_noise(double eps);

/// Whether libtorch's kernels can be trusted with these statistics. They cube rstd, and expand
/// (x - mean) rstd into two products, whose roundings swamp a nearly constant input.
/// Statistics that are not on the CPU are not read. On a plug-in, a tiny `eps` alone fails them.
bool statistics_are_moderate(const Tensor& mean, const Tensor& rstd, double eps);

/// Whether running statistics on the CPU are near enough to zero for those two products.
bool running_mean_is_moderate(const Tensor& mean, const Tensor& variance, double eps);

/// Whether the values of an optional tensor are zero or far from the ends of the range of f32.
/// Values that are not on the CPU are not read, and pass.
bool values_are_moderate(const Tensor& t);

}  // namespace assay::ops::workarounds
