#pragma once

#include <filesystem>
#include <vector>

#include "perf/benchmarks/benchmark.hpp"

namespace assay::perf {

/// The speed of the suite itself. Each benchmark is one whole run of the program with one job, and
/// counts the time and memory of all its processes, start-up included.
std::vector<Benchmark> suite_benchmarks(const std::filesystem::path& assay_program);

}  // namespace assay::perf
