#pragma once

#include <optional>

#include "reports/dashboard/speed_data.hpp"
#include "reports/dashboard/track.hpp"

namespace assay::reports::dashboard {

/// A run, and the runs to compare it with. Those may be null.
struct RunInContext {
  SharedRun run;
  SharedRun previous;
  SharedRun baseline;
  /// The site has no other run, so the baseline is meant for this one, however they differ.
  bool is_alone = false;
};

struct RunData {
  /// The little that the page has of every run from the start.
  harness::Json entry;
  /// What it loads when it shows the run.
  harness::Json details;
  std::optional<TrendPoint> trend_point;
};

RunData run_data(const RunInContext& context);

}  // namespace assay::reports::dashboard
