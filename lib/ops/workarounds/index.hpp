#pragma once

#include "ops/workarounds/widen_extreme.hpp"

namespace assay::ops::workarounds {

/// `index`, copied if it is expanded and narrower than `t`. The fast path for an expanded index
/// then writes whole rows of `t`: in scatter_add, and in the gradient of gather.
Tensor safe_index(const Tensor& t, const Tensor& index);

/// Returns `body(t, rest...)`, which adds up to `terms` values one by one. libtorch does so in
/// the half types, where a sum stalls, and past some thousands of terms f32 drifts too far too.
template <class Body, class... Rest>
Tensor widen_running_sum(int64_t terms, const Body& body, const Tensor& t, const Rest&... rest) {
  constexpr int64_t kMostTermsInF32 = 8192;
  if (terms > kMostTermsInF32 && is_half(t) && workarounds_enabled() && !under_autocast(t)) {
    return in_f64(body, t, rest...);
  }
  return widen_half(body, t, rest...);
}

/// What to copy into `part` for `src`: it is rounded once, and so is its gradient's sum.
Tensor source_for(const Tensor& part, const Tensor& src);

/// Halves are summed wider, a mean does not overflow on the way, and a maximum keeps NaN.
Tensor embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     int64_t mode);

}  // namespace assay::ops::workarounds
