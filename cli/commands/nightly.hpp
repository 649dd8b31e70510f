#pragma once

#include "cli/commands/check.hpp"

namespace assay::cli {

struct NightlyFlags {
  SubjectFlags subject = {.device = "cuda"};
  OpFlags ops;
  /// Empty: drawn.
  std::optional<std::uint64_t> seed;
  double seconds = 480;
  std::string weights;
  int jobs = default_jobs();
  std::string out;
  /// The folder of the pinned run to compare with. Empty: none.
  std::string baseline;
  Severity fail_on = Severity::edge;
};

/// `assay nightly`.
Exit run_nightly(const NightlyFlags& flags);

}  // namespace assay::cli
