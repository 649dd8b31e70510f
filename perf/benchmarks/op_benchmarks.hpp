#pragma once

#include "harness/support/files.hpp"
#include "perf/benchmarks/benchmark.hpp"

namespace assay::perf {

/// Whether a benchmark of that name is wanted.
using NameFilter = std::function<bool(const std::string&)>;

/// Those of the case files in Assay's own folder, named "op/<op>/<about>[/backward]".
std::vector<Benchmark> own_op_benchmarks(const Path& folder, const NameFilter& is_wanted);

/// One for each case of a user's file. The name holds the file's, and the shapes, so that a case
/// whose shapes were edited is not compared with its former self.
std::vector<Benchmark> case_benchmarks(const Path& file);

}  // namespace assay::perf
