#pragma once

#include <cmath>
#include <vector>

#include "harness/tensor/array.hpp"

namespace assay::perf {

/// The mean of the elements' absolute values, or 0 if there are none.
inline double mean_magnitude(const harness::Array& array) {
  const std::vector<double> values = array.reals();
  double total = 0;
  for (const double value : values) {
    total += std::abs(value);
  }
  return values.empty() ? 0 : total / static_cast<double>(values.size());
}

}  // namespace assay::perf
