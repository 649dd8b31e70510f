#include "ops/workarounds/mechanisms/inspect.hpp"

#include <atomic>
#include <limits>

#include "ops/checks/dtypes.hpp"
#include "ops/workarounds/loops/scans.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"

namespace assay::ops::workarounds {
namespace {

template <class Real>
bool all_within(std::span<const Real> values, loops::MagnitudeRange range) {
  std::atomic<bool> holds = true;
  in_parallel(std::ssize(values), kGrain, [&](int64_t first, int64_t count) {
    if (!loops::all_within(values.subspan(first, count), range)) {
      holds = false;
    }
  });
  return holds;
}

bool all_within(const Tensor& t, loops::MagnitudeRange range) {
  if (is_half(t) || !t.is_non_overlapping_and_dense()) {
    return all_within(t.detach().to(is_half(t) ? at::kFloat : t.scalar_type()).contiguous(), range);
  }
  return t.scalar_type() == at::kDouble ? all_within(elements<double>(t), range)
                                        : all_within(elements<float>(t), range);
}

}  // namespace

bool magnitudes_within(const Tensor& t, double lowest, double highest) {
  return all_within(t, {lowest, highest});
}

bool nonzero_magnitudes_within(const Tensor& t, double lowest, double highest) {
  return all_within(t, {lowest, highest, /*admits_zero=*/true});
}

bool has_non_finite(const Tensor& t) {
  return !magnitudes_within(t, 0, std::numeric_limits<double>::max());
}

bool squares_leave_range(const Tensor& t) {
  const double highest = largest_squarable(t.scalar_type());
  return !magnitudes_within(t, 1 / highest, highest);
}

}  // namespace assay::ops::workarounds
