#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/speed/speed.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports::dashboard {

/// What the page shows of a run's benchmarks: each one's time, and its ratios to the peers.
harness::Json benchmarks_data(const StoredRun& run);

harness::Json speed_changes_data(const SpeedComparison& comparison);

/// What one run adds to a trend.
struct TrendPoint {
  /// The hardware and all that decides the times on it. Runs share a trend if this is the same.
  std::string setup;
  /// The same for the reader, who finds the settings in the run's environment.
  std::string title;
  std::string started;
  std::map<std::string, Estimate> seconds;
  std::set<std::string> slower;
};

/// Empty if the run has timed nothing. `changes` are those since the run before it.
std::optional<TrendPoint> trend_point_of(const StoredRun& run,
                                         const std::vector<SpeedChange>& changes);

/// The times of every benchmark over the runs of one set-up.
class Trend {
 public:
  /// Runs come in the order of their start.
  void add(const std::string& run_id, TrendPoint point);

  [[nodiscard]] harness::Json data() const;

 private:
  std::vector<std::pair<std::string, TrendPoint>> points_;
};

}  // namespace assay::reports::dashboard
