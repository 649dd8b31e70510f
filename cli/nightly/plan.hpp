#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/check.hpp"

namespace assay::cli::nightly {

/// One step of the night, with fresh workers.
struct Stage {
  std::string name;
  /// The most that it may use of the time left. What it does not use goes to the later stages.
  double share;
  CheckFlags flags;
  std::function<std::vector<Check>(const CheckFlags&)> checks;
  /// Goes round until its time is spent, and records no skips, because earlier stages had its
  /// checks.
  bool endless = false;
};

/// The stages, the most informative first. `night` has the subject, the seed and the jobs.
std::vector<Stage> plan(const CheckFlags& night);

}  // namespace assay::cli::nightly
