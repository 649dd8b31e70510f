#pragma once

#include "harness/support/files.hpp"
#include "perf/benchmarks/benchmark.hpp"

namespace assay::perf {

/// Which benchmarks a run has.
struct Selection {
  /// A user's case files, or folders of them. Empty: Assay's own benchmarks.
  std::vector<std::string> files;
  /// A regular expression that a part of the name must match. Empty: any name.
  std::string filter;
  Path cases_folder;
  Device device;
  /// The program whose own speed the "suite/" benchmarks measure. Empty: leave them out.
  Path assay_program;
};

/// Throws an Error if a file or the filter is wrong, or if nothing is left.
std::vector<Benchmark> select_benchmarks(const Selection& selection);

}  // namespace assay::perf
