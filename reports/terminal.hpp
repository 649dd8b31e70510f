#pragma once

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

  /// Prints the first failure of each op, direction and cause. The same in other dtypes or checks
  /// is only counted, for `summary_of_repeats`.
  void show_failure(const Run& run, const ResultKey& key, const Failure& failure);

  /// A line for each group of failures that has more members than were printed.
  [[nodiscard]] std::string summary_of_repeats() const;

 private:
  bool interactive_;
  std::mutex mutex_;
  std::map<std::string, std::vector<std::string>> groups_;
};

}  // namespace assay::reports
