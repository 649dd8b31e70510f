#pragma once

#include <string>

#include "harness/run/session.hpp"
#include "reports/store/run.hpp"

namespace assay::reports {

/// Tables by family and by regime, the known findings met, what was not run, and the totals.
/// `selected` is what the run set out to cover.
std::string summarize(const Results& results, const std::vector<Topic>& selected);

/// One line with the count of host transfers and waits, or "not observed". Nothing on the CPU.
std::string summarize_transfers(const Results& results, Device device);

}  // namespace assay::reports
