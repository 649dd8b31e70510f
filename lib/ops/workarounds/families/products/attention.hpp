#pragma once

#include <optional>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

struct AttentionSettings {
  double dropout_p;
  bool is_causal;
  std::optional<double> scale;
};

/// libtorch's kernels lose the scores of a row that is masked with -1e9 throughout, so such a row
/// is raised to 0. The fused ones recompute the weights for the gradient from a logsumexp, which
/// has absorbed their sum if the scores are large. That of the CPU also divides by a head count of
/// 0, drops NaN, overflows on large values, and drifts on long sequences.
/// The CPU takes the formula for such inputs. A device cannot look, so it keeps its kernel for the
/// result and takes the gradient from the formula, unless `set_attention_backend` has named a fused
/// kernel. `mask` may be absent.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionSettings& settings);

}  // namespace assay::ops::workarounds
