#pragma once

#include "harness/run/result.hpp"

// Where a nightly run reads a result differently from `assay check`.
namespace assay::cli::nightly {

/// Whether a raw failure is libtorch's alone: `plain` ran the same cases with the workarounds on,
/// and none of them failed.
bool is_worked_around(const harness::ResultKey& key, const harness::Results& plain);

/// Turns the raw failures that are worked around into `known`, and keeps their messages as notes.
void excuse_worked_around(harness::Results& raw, const harness::Results& plain);

/// Whether an op was to be compared with its answers, and no case of it could run.
bool compared_nothing(const harness::Results& results);

/// Turns skips for want of a GPU into failures, for a nightly run that was given one.
void require_gpu(harness::Results& results);

}  // namespace assay::cli::nightly
