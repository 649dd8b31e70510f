#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Within this factor of 1, a value's square stays well inside the range that `dtype` computes in.
constexpr double largest_squarable(ScalarType dtype) {
  return dtype == at::kDouble ? 0x1p450 : 0x1p45;
}

}  // namespace assay::ops::workarounds
