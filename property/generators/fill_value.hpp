#pragma once

#include <algorithm>
#include <cmath>

#include "property/draw.hpp"

namespace assay::property {

/// A double that is stored in the target's dtype, which must hold it: whole, or not overflowing.
inline double fill_value(Draw& draw, const Domain& domain = {}) {
  const double value = draw.scalar(domain);
  if (!is_float(draw.dtype())) {
    return std::trunc(value) + 0.0;
  }
  const double largest = info(draw.dtype()).largest;
  return std::isfinite(value) ? std::clamp(value, -largest, largest) : value;
}

}  // namespace assay::property
