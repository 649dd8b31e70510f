#pragma once

#include <vector>

#include "harness/run/jobs.hpp"
#include "harness/run/session.hpp"

namespace assay::property::collective {

/// Under a launcher these must run on one job, so that all ranks take them in the same order.
std::vector<harness::Check> checks(const harness::JobOptions& workers);

}  // namespace assay::property::collective
