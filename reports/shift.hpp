#pragma once

#include "reports/timings.hpp"

namespace assay::reports {

/// How one benchmark's time moved from one run to another.
struct Shift {
  /// New over old.
  double ratio;
  /// One-sided, in the direction of the ratio.
  double p;
};

/// With what the controls explain taken out, where both runs have them.
Shift shift_between(const Timing& before, const Timing& after);

}  // namespace assay::reports
