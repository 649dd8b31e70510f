#include "ops/workarounds/mechanisms/recompute.hpp"

#include <bit>

#include "ops/workarounds/mechanisms/overflow_watch.hpp"

namespace assay::ops::workarounds {

Tensor recompute_non_finite(Computation plain, Computation careful) {
  const OverflowWatch watch;
  Tensor result = plain();
  if (!works_blind(result) && !watch.overflowed_into(result)) {
    return result;
  }
  const auto repaired = [&] {
    const at::NoGradGuard no_grad;
    return at::where(result.isfinite(), result, careful());
  };
  return with_gradient_of(result, repaired());
}

Tensor recompute_overflowed_means(UnaryFunction average, const Tensor& t, int64_t terms) {
  Tensor means = average(t);
  if (!may_inspect(means) || !has_non_finite(means)) {
    return means;
  }
  // A power of two scales exactly.
  const auto scale = static_cast<double>(2 * std::bit_ceil<uint64_t>(terms));
  return at::where(means.isfinite(), means, average(t / scale) * scale);
}

}  // namespace assay::ops::workarounds
