#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "reports/run.hpp"

namespace assay::reports {

/// Prints failures as they come, under a progress line if standard error is a terminal.
class Terminal {
 public:
  Terminal();

  void show_progress(double share, std::string_view activity);
  void clear_progress() const;

  /// Saves each failure's case in the run's folder, and shows it. The run must outlive the result.
  std::function<void(const ResultKey&, const Failure&)> failure_reporter(const Run& run);

  /// A line for each group of failures that has more members than were printed.
  [[nodiscard]] std::string summary_of_repeats() const;

 private:
  /// Prints the first failure of each op, direction and cause. The same in other dtypes or checks
  /// is only counted, for `summary_of_repeats`.
  void show_failure(const Run& run, const ResultKey& key, const Failure& failure);

  bool interactive_;
  std::mutex mutex_;
  std::map<std::string, std::vector<std::string>> groups_;
};

}  // namespace assay::reports
