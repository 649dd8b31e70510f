#pragma once

// Looks at values, which only the CPU can take without a wait.

#include <limits>

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Within this factor of 1, a value's square stays well inside the range that `dtype` computes in.
constexpr double largest_squarable(ScalarType dtype) {
  return dtype == at::kDouble ? 0x1p450 : 0x1p45;
}

/// Whether the workarounds may look at the values of `t`.
inline bool may_inspect(const Tensor& t) {
  return workarounds_enabled() && t.is_cpu() && t.is_floating_point();
}

/// Whether the workarounds are on, but have to do without the values of `t`.
inline bool works_blind(const Tensor& t) {
  return workarounds_enabled() && !t.is_cpu() && t.is_floating_point();
}

/// Whether every magnitude in a CPU tensor lies in [lowest, highest]. NaN does not.
bool magnitudes_within(const Tensor& t, double lowest, double highest);

/// The same for those that are not zero.
bool nonzero_magnitudes_within(const Tensor& t, double lowest, double highest);

/// Whether a CPU tensor holds an infinity or a NaN.
bool has_non_finite(const Tensor& t);

/// Whether a CPU tensor holds a value whose square comes near the ends of its dtype's range, or a
/// zero or NaN, which an intermediate that left that range may have caused.
bool squares_leave_range(const Tensor& t);

}  // namespace assay::ops::workarounds
