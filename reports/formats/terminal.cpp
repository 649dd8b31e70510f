#include "reports/formats/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace assay::reports {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

Terminal::Terminal() : interactive_(isatty(STDERR_FILENO) != 0) {}

void Terminal::show_progress(double share, std::string_view activity) {
  if (interactive_) {
    const std::scoped_lock lock(mutex_);
    fmt::print(
        stderr, "{}{:3.0f}%  {}{}", kEraseLine, 100 * std::min(share, 1.0), activity,
        worst_ ? fmt::format("  (failed so far: {} in {})", name_of(*worst_), worst_op_) : "");
  }
}

void Terminal::clear_progress() const {
  if (interactive_) {
    fmt::print(stderr, "{}", kEraseLine);
  }
}

std::function<void(const ResultKey&, const Failure&)> Terminal::failure_reporter(const Run& run) {
  return [this, &run](const ResultKey& key, const Failure& failure) {
    save_failure(run, failure);
    const std::scoped_lock lock(mutex_);
    if (failure.severity > worst_) {
      worst_ = failure.severity;
      worst_op_ = key.op;
    }
  };
}

}  // namespace assay::reports
