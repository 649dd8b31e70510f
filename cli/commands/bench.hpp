#pragma once

#include "cli/options/options.hpp"

namespace assay::cli {

struct BenchFlags {
  SubjectFlags subject;
  /// Case files, or folders of them, to time instead of Assay's own benchmarks.
  std::vector<std::string> files;
  /// A regular expression over the benchmarks' names. Empty: all.
  std::string filter;
  /// A second library, to be timed in the same rounds and taken as the old one. Empty: none.
  std::string against;
  /// Empty: the subject's.
  std::string against_prefix;
  /// Empty: the default.
  std::optional<int> rounds;
  bool cudnn_autotune = false;
  bool no_peers = false;
  bool no_instructions = false;
  bool check_only = false;
  bool list = false;
  int jobs = default_jobs();
  std::string out;
};

/// `assay bench`.
Exit bench(const BenchFlags& flags);

}  // namespace assay::cli
