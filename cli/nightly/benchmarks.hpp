#pragma once

#include "cli/nightly/plan.hpp"

namespace assay::cli::nightly {

/// Checks the benchmarks' results, then times those that were right into benchmarks.json.
Stage benchmark_stage(const CheckFlags& base);

}  // namespace assay::cli::nightly
