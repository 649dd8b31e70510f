#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/run/jobs.hpp"
#include "harness/run/session.hpp"

namespace assay::harness {

struct RunObserver {
  /// From any thread.
  std::function<void(const ResultKey&, const Failure&)> on_failure;
  /// The share of the run that is done, and what has just finished. From any thread.
  std::function<void(double, const Check&)> on_progress;
  /// Once it says so, no check begins, and those that run are asked to stop. From any thread.
  std::function<bool()> wants_stop = [] { return false; };
  /// Optional. From any thread.
  std::function<void(const Observation&)> on_verdict;
};

/// Runs each check once. With a time budget, the endless ones then go round until it is spent.
/// The ledger keeps the results so far if this is interrupted or throws.
void run_checks(Jobs& jobs, const std::vector<Check>& checks, const Settings& settings,
                std::optional<Seconds> budget, const RunObserver& observer, Ledger& ledger);

}  // namespace assay::harness
