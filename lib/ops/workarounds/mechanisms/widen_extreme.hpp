#pragma once

#include "ops/workarounds/mechanisms/widen_half.hpp"

namespace assay::ops::workarounds {

/// Whether the workarounds may look at the values of `t`: on a device that would be a wait.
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

/// Returns `body(first, rest...)` computed in f64, with its results and gradients rounded once.
template <class Body, class... Rest>
auto in_f64(const Body& body, const Tensor& first, const Rest&... rest) {
  return detail::cast_floats(first.scalar_type(), body(detail::cast_floats(at::kDouble, first),
                                                       detail::cast_floats(at::kDouble, rest)...));
}

/// As `widen_half`, but on the CPU the body runs again in f64 if `suspicious(result)`, where the
/// result is in f32. For ops whose results are small, so that the look costs next to nothing.
template <class Suspicious, class Body, class... Rest>
auto widen_extreme(const Suspicious& suspicious, const Body& body, const Tensor& first,
                   const Rest&... rest) {
  const auto with_retry = [&](const Tensor& wide_first, const auto&... wide_rest) {
    auto result = body(wide_first, wide_rest...);
    if (wide_first.scalar_type() == at::kFloat && may_inspect(wide_first) && suspicious(result))
        [[unlikely]] {
      result = in_f64(body, wide_first, wide_rest...);
    }
    return result;
  };
  return widen_half(with_retry, first, rest...);
}

}  // namespace assay::ops::workarounds
