#pragma once

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {

/// The dtype in which to draw normal values. libtorch's CPU kernel makes them from uniform draws
/// in the half type, which cuts the tails off at 3.3 in bf16 and at 3.9 in f16.
inline ScalarType dtype_for_normal_draws(ScalarType dtype, Device device) {
  const bool is_half = dtype == at::kHalf || dtype == at::kBFloat16;
  return is_half && !device.is_cuda() && workarounds_enabled() ? at::kFloat : dtype;
}

/// The dtype of the weights to draw categories by. CUDA keeps their running sums, and the uniform
/// draw, in a half type, so that most of many categories never come up. The CPU divides them by
/// noise that f16 can round to 0, and then picks a category of weight 0.
inline ScalarType dtype_for_categories(ScalarType dtype) {
  return at::isReducedFloatingType(dtype) && workarounds_enabled() ? at::kFloat : dtype;
}

/// The dtype in which to draw a permutation. CUDA has no kernel for bf16.
inline ScalarType dtype_for_permutation(ScalarType dtype, Device device) {
  return dtype == at::kBFloat16 && !device.is_cpu() && workarounds_enabled() ? at::kLong : dtype;
}

}  // namespace assay::ops::workarounds
