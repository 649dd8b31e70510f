#pragma once

#include <string>
#include <vector>

#include "cli/nightly/journal.hpp"

namespace assay::cli::nightly {

/// Runs stages one after another.
class StageRunner {
 public:
  /// Runs only the checks about `topics`, unless that is empty. No check begins after `end`.
  StageRunner(Journal& journal, std::vector<Topic> topics, Clock::time_point end)
      : journal_(&journal), topics_(std::move(topics)), end_(end) {}

  /// Records as skipped what it does not finish. An error ends the stage and is not thrown.
  Progress run(const Stage& stage);

  /// What the stages so far set out to check. The checks are not kept: some own processes.
  [[nodiscard]] const std::vector<Topic>& planned() const { return planned_; }

 private:
  [[nodiscard]] std::vector<Check> checks_of(const Stage& stage) const;
  /// A raw failure can only be judged by what the same cases gave with the workarounds on.
  [[nodiscard]] bool lacks_baseline(const Stage& stage, const Check& check) const;
  /// Whether the stage had a sequel, which came to its end.
  bool perform(const Stage& stage, std::vector<Check> checks, Book& book);

  Journal* journal_;
  std::vector<Topic> topics_;
  Clock::time_point end_;
  std::vector<Topic> planned_;
};

/// That long after `start`.
Clock::time_point after(Clock::time_point start, Seconds length);

}  // namespace assay::cli::nightly
