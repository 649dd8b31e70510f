#pragma once

#include "reports/speed/timings.hpp"

namespace assay::reports {

/// How one benchmark's time moved from one run to another.
struct Shift {
  /// New over old.
  double ratio;
  /// One-sided, in the direction of the ratio.
  double p;
  /// The upper quartile over the lower, in the run where that is larger.
  double scatter = 1;
};

/// With what the controls explain taken out, where both runs have them.
Shift shift_between(const Timing& before, const Timing& after);

}  // namespace assay::reports
