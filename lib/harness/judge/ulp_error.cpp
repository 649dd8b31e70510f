#include "harness/judge/ulp_error.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/judge/grading.hpp"
#include "harness/tensor/elements.hpp"

namespace assay::harness {
namespace {

// A bound may be this many ulp wide where nothing cancels.
constexpr double kUlpInWideBound = 64;
constexpr double kUlpInHalfBound = 16;

}  // namespace

std::optional<double> error_in_ulp(DType dtype, double got, double want, double bound) {
  if (!is_float(dtype) || is_extreme(dtype, want)) {
    return std::nullopt;
  }
  if (!std::isfinite(got)) {
    return std::numeric_limits<double>::infinity();
  }
  const double least_unit = bound / (is_half(dtype) ? kUlpInHalfBound : kUlpInWideBound);
  return std::abs(got - want) / std::max(ulp_at(dtype, want), least_unit);
}

bool has_ordinary_values(const Case& test, const std::vector<Regime>& regimes) {
  const auto is_of_geometry = [](Regime regime) {
    return regime == Regime::ordinary || regime == Regime::layout || regime == Regime::threshold ||
           regime == Regime::long_;
  };
  // The regimes do not look at the upstream gradients' values.
  const auto has_extreme = [](const Operand& upstream) {
    bool found = false;
    for_each_real(upstream, [&](double value) { found |= is_extreme(upstream.dtype, value); });
    return found;
  };
  return std::ranges::all_of(regimes, is_of_geometry) &&
         std::ranges::none_of(test.upstream, has_extreme);
}

}  // namespace assay::harness
