#pragma once

#include "cli/options/options.hpp"
#include "harness/run/session.hpp"

namespace assay::cli {

struct CheckFlags {
  SubjectFlags subject;
  OpFlags ops;
  std::vector<std::string> suites = {"golden", "property", "e2e"};
  /// Case files for the reference to judge.
  std::vector<std::string> workloads;
  /// Globs over the names of checks. Empty: all.
  std::vector<std::string> checks;
  std::vector<std::string> dtypes;
  std::uint64_t seed = 1;
  std::optional<std::int64_t> cases;
  std::optional<double> seconds;
  std::string weights;
  bool thorough = false;
  /// Even a thorough run leaves out what a subject that compiles has no time for.
  bool always_rationed = false;
  int jobs = default_jobs();
  std::string out;
  /// Where to write the run's failures as known findings. Empty: nowhere.
  std::string write_known;
  /// The least severity that fails the run.
  Severity fail_on = Severity::edge;
};

/// `assay check`.
Exit check(const CheckFlags& flags);

}  // namespace assay::cli
