#pragma once

#include <optional>
#include <set>
#include <string>

#include "reports/compare/comparison.hpp"

namespace assay::reports {

/// Decides what a difference between two results means. Generated cases follow the seed, so much
/// that differs from run to run is chance, and is no change at all.
class ChangeRules {
 public:
  ChangeRules(const StoredRun& old_run, const StoredRun& new_run);

  /// For a result that both runs completed.
  [[nodiscard]] std::optional<Change::Kind> classify(const StoredResult& before,
                                                     const StoredResult& after) const;

  /// For a result that fails in both: a new failure, if it has another cause than the old run knew,
  /// or on the same cases a larger error or more failures.
  [[nodiscard]] std::optional<Change> find_worse(const StoredResult& before,
                                                 const StoredResult& after) const;

  /// For a result that the old run lacks: whether that run completed the same check, and only did
  /// not happen to draw this dtype or direction.
  [[nodiscard]] bool was_not_drawn(const StoredResult& after) const;

 private:
  /// Whether the cases of `part` were all among those of `whole`.
  [[nodiscard]] bool covers(const StoredResult& whole, const StoredResult& part) const;
  [[nodiscard]] std::set<std::string> old_causes(const StoredResult& before,
                                                 const StoredResult& after) const;
  [[nodiscard]] bool is_lost(const StoredResult& before, const StoredResult& after) const;
  [[nodiscard]] bool needs_added_finding(const StoredResult& after) const;
  [[nodiscard]] std::optional<Change::Kind> classify_held(const StoredResult& before,
                                                          const StoredResult& after) const;

  const StoredRun* old_run_;
  const StoredRun* new_run_;
  bool same_draw_;
};

}  // namespace assay::reports
