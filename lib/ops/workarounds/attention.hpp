#pragma once

#include <optional>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

struct AttentionSettings {
  double dropout_p;
  bool is_causal;
  std::optional<double> scale;
};

/// The fused CPU kernel divides by a head count of 0, drops NaN, overflows on large values, and
/// recomputes the weights for the gradient from a logsumexp that has absorbed their sum if the
/// scores are large. Such inputs take the plain formula in f64.
/// CUDA keeps its fused kernels, which get operands that they can read. `mask` may be absent.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionSettings& settings);

}  // namespace assay::ops::workarounds
