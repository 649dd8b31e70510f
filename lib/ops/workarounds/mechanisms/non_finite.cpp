#include "ops/workarounds/mechanisms/non_finite.hpp"

#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/overflow_watch.hpp"
#include "ops/workarounds/mechanisms/widen_extreme.hpp"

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

}  // namespace assay::ops::workarounds
