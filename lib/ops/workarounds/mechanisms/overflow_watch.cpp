#include "ops/workarounds/mechanisms/overflow_watch.hpp"

#include <ATen/Parallel.h>

#include <limits>

#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {
namespace {

constexpr int kFlags = FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO;

/// Valgrind's processor, for one, has no flags.
bool processor_has_flags() {
  static const bool has_flags = [] {
    std::fenv_t environment;
    std::feholdexcept(&environment);
    volatile float huge = std::numeric_limits<float>::max();
    huge = huge * 2;
    const bool is_raised = std::fetestexcept(FE_OVERFLOW) != 0;
    std::fesetenv(&environment);
    return is_raised;
  }();
  return has_flags;
}

}  // namespace

OverflowWatch::OverflowWatch()
    : sees_all_(at::get_num_threads() == 1 && processor_has_flags()),
      raised_before_(sees_all_ ? std::fetestexcept(kFlags) : 0) {
  if (raised_before_ != 0) {
    std::fegetexceptflag(&state_before_, raised_before_);
    std::feclearexcept(raised_before_);
  }
}

OverflowWatch::~OverflowWatch() {
  if (raised_before_ != 0) {
    std::fesetexceptflag(&state_before_, raised_before_);
  }
}

bool OverflowWatch::may_have_overflowed() const {
  return !sees_all_ || std::fetestexcept(kFlags) != 0;
}

bool OverflowWatch::overflowed_into(const Tensor& result) const {
  return may_inspect(result) && may_have_overflowed() && has_non_finite(result);
}

}  // namespace assay::ops::workarounds
