#pragma once

#include <vector>

#include "cli/options/options.hpp"

// A finding holds until its case is seen to pass.
namespace assay::cli {

/// Whether the subject is seen to pass the finding's case, in the finding's directions. It is not
/// if the case cannot be run or judged.
bool passes_pinned_case(Job& job, const KnownFinding& finding);

/// Runs the cases of the findings for the checks' ops, and marks as fixed those that pass.
void mark_fixed_findings(std::vector<KnownFinding>& findings, Jobs& jobs,
                         const std::vector<Check>& checks);

}  // namespace assay::cli
