#pragma once

#include <set>

#include "reports/store/stored_run.hpp"

namespace assay::reports::dashboard {

/// What the page shows of a run's environment and results. It marks the failures of
/// `newly_failing`.
harness::Json results_data(const StoredRun& run,
                           const std::set<const StoredResult*>& newly_failing);

}  // namespace assay::reports::dashboard
