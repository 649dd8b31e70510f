#pragma once

#include <optional>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// What a reduction runs over: one dim, counted from the front, or the whole tensor.
struct Lanes {
  std::optional<int64_t> dim;
  bool keepdim = false;

  /// Absent rather than empty: the gradient of `var` takes an empty list for one element.
  [[nodiscard]] at::OptionalIntArrayRef dims() const {
    return dim ? at::OptionalIntArrayRef(IntArrayRef(*dim)) : std::nullopt;
  }

  /// The largest and the smallest element of each lane, shaped to broadcast against `t`.
  [[nodiscard]] Tensor highest(const Tensor& t) const {
    return dim ? t.amax(*dim, true) : t.amax();
  }
  [[nodiscard]] Tensor lowest(const Tensor& t) const { return dim ? t.amin(*dim, true) : t.amin(); }

  [[nodiscard]] int64_t length(const Tensor& t) const {
    return dim && t.dim() > 0 ? t.size(*dim) : t.numel();
  }
};

}  // namespace assay::ops::workarounds
