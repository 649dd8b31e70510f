#pragma once

#include <string>

#include "reports/speed/timings.hpp"

namespace assay::perf {

/// A line for each benchmark, with its median, spread, rate, and ratios to its peers.
std::string format_table(const reports::Timings& timings);

}  // namespace assay::perf
