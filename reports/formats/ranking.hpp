#pragma once

#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// Failures that most likely have one cause: those that match one recorded fault of libtorch, or
/// those of one kind in one op and direction.
struct Cause {
  struct Member {
    const StoredResult* result;
    StoredFailure failure;
  };

  /// What its members share. It is the same in every run.
  std::string id;
  /// The worst first. Never empty.
  std::vector<Member> members;

  [[nodiscard]] const Member& worst() const { return members.front(); }
  [[nodiscard]] harness::Severity severity() const { return worst().failure.severity; }
  [[nodiscard]] bool is_inherited() const { return !worst().failure.inherited.empty(); }
  /// "unique forward, f32 f64", or for an inherited one "narrow-index, in gather scatter_add".
  [[nodiscard]] std::string name() const;
};

/// The subject's own causes and then the inherited ones, each from the worst to the mildest. They
/// point into the run.
std::vector<Cause> rank_causes(const StoredRun& run);

}  // namespace assay::reports
