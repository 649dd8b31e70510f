#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// The 0-d `number` as an operand that widens the half `t`. A device would round it to that half.
inline Tensor widening(const Tensor& number, const Tensor& t) {
  return t.dim() == 0 ? number : number.unsqueeze(0);
}

}  // namespace assay::ops::workarounds
