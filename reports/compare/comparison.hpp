#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/compare/differences.hpp"
#include "reports/speed/speed.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// A result that differs between two runs. docs/ci.md has the rules.
struct Change {
  /// The regressions come first.
  enum class Kind : std::uint8_t {
    new_failure,
    /// It was compared, and is now skipped or unsupported, wholly or in part.
    no_longer_run,
    /// It passed, and now needs a known finding, or needs one for more of the same cases.
    newly_known,
    /// A new failure that is below the new run's `--fail-on`.
    mild_failure,
    /// It fails, but one of the runs did not complete it.
    uncompared_failure,
    /// On the same cases, and still inside the bound.
    error_grew,
    /// It failed, and a known finding now covers that.
    excused,
    /// It failed and now passes, but on other cases.
    not_met_again,
    fixed_failure,
    fixed_finding,
    /// It was skipped or unsupported, and now holds.
    newly_run,
  };

  Kind kind;
  /// These point into the two runs. A failure may have no `before`.
  const StoredResult* before;
  const StoredResult* after;
  /// Where both fail: what is new, and the failure that shows it.
  std::string worse;
  const StoredFailure* failure = nullptr;
};

constexpr bool is_regression(Change::Kind kind) { return kind <= Change::Kind::newly_known; }

/// A heading for the changes of that kind: "new failures".
std::string_view title_of(Change::Kind kind);

/// One line on what changed: "pass -> skip: no GPU", "error/bound 0.12 -> 0.61".
std::string describe(const Change& change);

struct Comparison {
  /// Why the runs cannot be compared at all. Then only `environment` is filled.
  std::string refusal;
  /// Results that both runs completed.
  std::size_t compared = 0;
  /// Results that only one run has, or that one did not finish.
  std::size_t left_out = 0;
  /// By kind, then in the new run's order.
  std::vector<Change> changes;
  /// Empty unless both runs have timings. It has a refusal if only the old one has.
  SpeedComparison speed;
  /// Timed in the old run; the new one tried and could not. Each is a regression.
  std::vector<std::string> lost_benchmarks;
  std::vector<Difference> environment;

  /// The changes that are regressions, the slower benchmarks and the lost ones.
  [[nodiscard]] std::size_t regressions() const;
};

/// The result points into both runs, so they must outlive it.
Comparison compare_runs(const StoredRun& old_run, const StoredRun& new_run,
                        double least_effect = kDefaultLeastEffect);

}  // namespace assay::reports
