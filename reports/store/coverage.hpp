#pragma once

#include <optional>
#include <string>

#include "reports/formats/listing.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// Why the run may not pass even if nothing in it failed: it judged nothing, or its time ended
/// before the generated cases began. Empty if it may.
std::optional<std::string> lack_of_evidence(const StoredRun& run);

/// The nightly run records a stage that could not run, or was starved, as a result of its own.
bool is_broken_stage(const StoredResult& result);
Listing broken_stages_of(const StoredRun& run);

/// The results' notes, such as that an op refuses its large cases, each with its ops.
Listing notes_of(const StoredRun& run);

}  // namespace assay::reports
