#include "ops/workarounds/mechanisms/offset.hpp"

#include <cmath>

#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {

Shifted without_offset_on_device(const Tensor& t, IntArrayRef dims) {
  if (!works_blind(t) || t.numel() == 0) {
    return {t, {}};
  }
  const Tensor lowest = t.detach().amin(dims, /*keepdim=*/true);
  const Tensor highest = t.detach().amax(dims, /*keepdim=*/true);
  const Tensor nearest = lowest.clamp_min(0) + highest.clamp_max(0);
  const Tensor offset = at::where(highest - lowest < nearest.abs(), nearest, 0);
  return {t - offset, offset};
}

Tensor without_huge_rows(const Tensor& t) {
  const double limit = std::sqrt(largest_squarable(t.scalar_type()));
  if (t.numel() == 0 || !(works_blind(t) || (may_inspect(t) && !magnitudes_within(t, 0, limit)))) {
    return t;
  }
  return t / (t.detach().abs().amax(-1, /*keepdim=*/true) / limit).nan_to_num_(1, 1).clamp_min_(1);
}

}  // namespace assay::ops::workarounds
