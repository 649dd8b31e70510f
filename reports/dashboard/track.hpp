#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace assay::reports::dashboard {

using SharedRun = std::shared_ptr<const StoredRun>;

/// The flags that change what a run can be expected to find, such as "--raw --tf32".
std::string switches_of(const StoredRun& run);

/// The name that a framework or a worker gives itself. A C library goes by its prefix.
std::string subject_of(const StoredRun& run);

/// Runs that repeat one another share a track, such as "cuda nightly" or "jax cpu".
std::string track_of(const StoredRun& run);

/// The candidate that is most like the run, the last among equals. Null if none can be compared
/// with it.
SharedRun most_alike(const std::vector<SharedRun>& candidates, const StoredRun& run);

/// What the environment has at a JSON pointer, as text. Empty if that is missing, null or false.
std::string setting_of(const StoredRun& run, const std::string& pointer);

}  // namespace assay::reports::dashboard
