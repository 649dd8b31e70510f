#pragma once

#include <cstddef>
#include <vector>

#include "harness/case/case.hpp"

namespace assay::cases {

/// The positions of up to `count` cases that differ the most in regime, direction, dtype and size.
std::vector<std::size_t> most_varied(const std::vector<harness::Case>& cases, std::size_t count);

}  // namespace assay::cases
