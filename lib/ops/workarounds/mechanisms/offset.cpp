#include "ops/workarounds/mechanisms/offset.hpp"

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

}  // namespace assay::ops::workarounds
