#pragma once

#include "ops/workarounds/mechanisms/differentiated.hpp"
#include "ops/workarounds/mechanisms/widen_half.hpp"

namespace assay::ops::workarounds {

/// `widen_half`, for an op that libtorch gets right in half types except for its gradient, which
/// rounds its intermediates or sums overlaps in the input's dtype.
template <AutocastOn kCastOn = AutocastOn::kAccelerators, class Body>
Tensor widen_half_for_gradient(const Body& body, const Tensor& t) {
  return is_differentiated(t) ? widen_half<kCastOn>(body, t) : body(t);
}

}  // namespace assay::ops::workarounds
