#pragma once

#include <vector>

#include "harness/run/jobs.hpp"
#include "harness/run/session.hpp"

namespace assay::property::runtime {

std::vector<harness::Check> checks();

}  // namespace assay::property::runtime
