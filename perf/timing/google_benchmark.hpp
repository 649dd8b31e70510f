#pragma once

#include "perf/timing/timed_subject.hpp"

// Google Benchmark sizes the batches and writes the file. The order of the repetitions is Assay's
// own, because they are spread over several processes and must pair up.
namespace assay::perf {

/// The number of iterations that take at least `seconds`. `run` makes that many and returns what
/// they took.
std::int64_t iterations_lasting(double seconds, const std::function<double(std::int64_t)>& run);

/// Writes benchmarks.json into the folder, unless nothing was timed. `build` is the subject's.
void write_timings(const Path& folder, TimedSubject& timed, const Json& build);

}  // namespace assay::perf
