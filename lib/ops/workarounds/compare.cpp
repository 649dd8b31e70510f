#include "ops/workarounds/compare.hpp"

#include <cmath>

#include "ops/workarounds/switch.hpp"

namespace assay::ops::workarounds {
namespace {

/// The sign of `integers - scalar`, found without rounding either.
Tensor sign_of_difference(const Tensor& integers, double scalar) {
  constexpr double kInt64Limit = 0x1p63;
  if (scalar >= kInt64Limit || scalar < -kInt64Limit) {
    return at::full_like(integers, scalar > 0 ? -1 : 1);
  }
  const Tensor wide = integers.to(at::kLong);
  const auto whole = static_cast<int64_t>(std::floor(scalar));
  const Tensor above = wide.gt(whole);
  const Tensor below = scalar == std::floor(scalar) ? wide.lt(whole) : wide.le(whole);
  return above.to(at::kInt) - below.to(at::kInt);
}

}  // namespace

Tensor compare_integers_exactly(ScalarComparison compare, const Tensor& t, double scalar) {
  if (t.is_floating_point() || std::isnan(scalar) || !workarounds_enabled()) {
    return compare(t, scalar);
  }
  return compare(sign_of_difference(t, scalar), 0);
}

}  // namespace assay::ops::workarounds
