#pragma once

#include <c10/core/GradMode.h>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Whether a call on `t` is recorded for a backward pass.
inline bool is_differentiated(const Tensor& t) {
  return t.requires_grad() && c10::GradMode::is_enabled();
}

}  // namespace assay::ops::workarounds
