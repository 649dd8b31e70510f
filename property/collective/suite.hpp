#pragma once

#include <vector>

#include "harness/jobs.hpp"
#include "harness/session.hpp"

namespace assay::property::collective {

std::vector<harness::Check> checks(const harness::JobOptions& workers);

}  // namespace assay::property::collective
