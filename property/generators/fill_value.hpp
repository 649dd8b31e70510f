#pragma once

#include <algorithm>
#include <cmath>

#include "property/draw/draw.hpp"

namespace assay::property {

/// A double that is stored in the target's dtype, which it must not overflow. Integers truncate it.
inline double fill_value(Draw& draw, const Domain& domain = {}) {
  const double value = draw.scalar(domain);
  if (!is_float(draw.dtype())) {
    constexpr double kSmall = 1000;
    const double whole = std::trunc(value) + 0.0;
    const bool with_fraction = std::abs(whole) < kSmall && draw.percent(30);
    return with_fraction ? whole + draw.one_of({-0.75, -0.5, 0.25, 0.5}) : whole;
  }
  const double largest = info(draw.dtype()).largest;
  return std::isfinite(value) ? std::clamp(value, -largest, largest) : value;
}

}  // namespace assay::property
