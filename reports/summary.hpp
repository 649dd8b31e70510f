#pragma once

#include <string>

#include "reports/run.hpp"

namespace assay::reports {

/// Tables by family and by regime, the known findings met, what was not run, and the totals.
/// `selected_ops` are those that the run set out to cover.
std::string summarize(const Results& results, const std::vector<const Signature*>& selected_ops);

}  // namespace assay::reports
