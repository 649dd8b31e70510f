#pragma once

#include <vector>

#include "harness/jobs.hpp"
#include "harness/session.hpp"

namespace assay::property::runtime {

std::vector<harness::Check> checks();

}  // namespace assay::property::runtime
