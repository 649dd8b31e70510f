#pragma once

// Computes a result again, more carefully, where libtorch's is suspect.

#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {

/// `plain(first, rest...)` under `widen_half`. If the CPU finds that `suspect(result, first)`, it
/// is `careful` of the same in f64 instead. The look must cost next to nothing beside the op.
template <AutocastOn kCastOn = AutocastOn::kAccelerators, class Plain, class Suspect, class Careful,
          class... Rest>
Tensor recompute_in_f64(const Plain& plain, const Suspect& suspect, const Careful& careful,
                        const Tensor& first, const Rest&... rest) {
  const auto checked = [&](const Tensor& x, const auto&... others) -> Tensor {
    Tensor result = plain(x, others...);
    if (may_inspect(x) && x.numel() > 0 && suspect(result, x)) [[unlikely]] {
      return in_f64(careful, x, others...);
    }
    return result;
  };
  return widen_half<kCastOn>(checked, first, rest...);
}

/// `plain()` with its gradient, but elements that are not finite are those of `careful()`, which
/// is slower and avoids an overflow or an infinity times zero. The CPU calls it only if there is
/// such an element. A device always does, since a look would be a wait.
Tensor recompute_non_finite(Computation plain, Computation careful);

/// `average(t)`, whose sums have up to `terms` terms. The CPU takes those that overflowed again,
/// at a smaller scale.
Tensor recompute_overflowed_means(UnaryFunction average, const Tensor& t, int64_t terms);

}  // namespace assay::ops::workarounds
