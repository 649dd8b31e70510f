#pragma once

#include <cstdint>
#include <vector>

#include "harness/tensor/dtype.hpp"
#include "property/draw/domain.hpp"

// The values at which a floating dtype, or an op in it, changes its ways.
namespace assay::property {

inline constexpr std::int64_t kMostLimits = 223;
inline constexpr int kExpLimits = 3;

/// Each limit within the domain, of both signs, between its two neighbours in the dtype.
std::vector<double> limits_of(harness::DType dtype, const Domain& domain);

/// A centre for values within ±1 of it, whose exponentials just fit the dtype (0), just do not (1)
/// or vanish (2).
double exp_limit(harness::DType dtype, int which);

}  // namespace assay::property
