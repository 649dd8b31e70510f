#pragma once

#include <vector>

#include "harness/jobs.hpp"
#include "harness/session.hpp"

namespace assay::property::collective {

/// Under a launcher these must run on one job, so that all ranks take them in the same order.
std::vector<harness::Check> checks(const harness::JobOptions& workers);

}  // namespace assay::property::collective
