#pragma once

#include "reports/run.hpp"

namespace assay::reports {

/// Writes results.json into the run's folder.
void write_results_json(const Run& run, const Json& environment, const Results& results);

/// Writes junit.xml into the run's folder: a test suite for each suite and family.
void write_junit(const Run& run, const Results& results);

}  // namespace assay::reports
