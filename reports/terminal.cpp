#include "reports/terminal.hpp"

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
    fmt::print(stderr, "{}{:3.0f}%  {}", kEraseLine, 100 * std::min(share, 1.0), activity);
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
    show_failure(run, key, failure);
  };
}

void Terminal::show_failure(const Run& run, const ResultKey& key, const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string>& group =
      groups_[fmt::format("{} {}, {}", key.op, name_of(key.direction), failure.cause)];
  group.push_back(fmt::format("{} ({})", name_of(key.dtype), key.check));
  if (group.size() == 1) {
    clear_progress();
    fmt::print("{}\n", describe_failure(run, key, failure));
    std::fflush(stdout);
  }
}

std::string Terminal::summary_of_repeats() const {
  std::string text;
  for (const auto& [name, members] : groups_) {
    if (members.size() > 1) {
      text += fmt::format("{}: also in {}\n", name,
                          fmt::join(members.begin() + 1, members.end(), ", "));
    }
  }
  return text.empty() ? text : text + '\n';
}

}  // namespace assay::reports
