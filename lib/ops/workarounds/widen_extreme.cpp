#include "ops/workarounds/widen_extreme.hpp"

#include <cmath>
#include <limits>
#include <span>

namespace assay::ops::workarounds {
namespace {

template <class Real>
bool dense_magnitudes_within(const Tensor& dense, Real lowest, Real highest) {
  // No early exit, so that the loop is vectorised.
  int strays = 0;
  for (const Real value : std::span(dense.const_data_ptr<Real>(), dense.numel())) {
    const Real magnitude = std::abs(value);
    strays |= static_cast<int>(!(magnitude >= lowest)) | static_cast<int>(magnitude > highest);
  }
  return strays == 0;
}

}  // namespace

bool magnitudes_within(const Tensor& t, double lowest, double highest) {
  if (is_half(t) || !t.is_non_overlapping_and_dense()) {
    const Tensor dense = t.detach().to(is_half(t) ? at::kFloat : t.scalar_type()).contiguous();
    return magnitudes_within(dense, lowest, highest);
  }
  if (t.scalar_type() == at::kDouble) {
    return dense_magnitudes_within<double>(t, lowest, highest);
  }
  const double largest = std::numeric_limits<float>::max();
  return dense_magnitudes_within<float>(t, static_cast<float>(lowest),
                                        static_cast<float>(std::min(highest, largest)));
}

bool has_non_finite(const Tensor& t) {
  return !magnitudes_within(t, 0, std::numeric_limits<double>::max());
}

bool squares_leave_range(const Tensor& t) {
  const double highest = t.scalar_type() == at::kDouble ? 0x1p450 : 0x1p45;
  return !magnitudes_within(t, 1 / highest, highest);
}

}  // namespace assay::ops::workarounds
