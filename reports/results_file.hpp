#pragma once

#include <string>
#include <vector>

#include "reports/run.hpp"

namespace assay::reports {

/// The results of one way to run the subject. A nightly run has several.
struct Pass {
  Run run;
  Results results;
  /// What tells it from the plain pass of the same file, such as "--raw".
  std::string switches;
};

/// Writes results.json into the folder.
void write_results_json(const Path& folder, const Json& environment,
                        const std::vector<Pass>& passes);

/// Writes junit.xml into the folder: a test suite for each pass, suite and family.
void write_junit(const Path& folder, const std::vector<Pass>& passes);

}  // namespace assay::reports
