#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "reports/store/run.hpp"

namespace assay::reports {

/// A progress line, if standard error is a terminal. It names the worst failure so far; the others
/// wait for the end of the run, when they can be put in order.
class Terminal {
 public:
  Terminal();

  void show_progress(double share, std::string_view activity);
  void clear_progress() const;

  /// Saves each failure's case in the run's folder. The run must outlive the result.
  std::function<void(const ResultKey&, const Failure&)> failure_reporter(const Run& run);

 private:
  bool interactive_;
  std::mutex mutex_;
  std::optional<Severity> worst_;
  std::string worst_op_;
};

}  // namespace assay::reports
