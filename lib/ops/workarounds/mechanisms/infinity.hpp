#pragma once

#include <limits>

namespace assay::ops::workarounds {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace assay::ops::workarounds
