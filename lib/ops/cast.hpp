#pragma once

#include "ops/types.hpp"

namespace assay::ops {

/// `t.to(dtype)`, without the trip through libtorch's dispatcher where there is nothing to do.
inline Tensor cast(const Tensor& t, ScalarType dtype) {
  return t.scalar_type() == dtype ? t : t.to(dtype);
}

}  // namespace assay::ops
