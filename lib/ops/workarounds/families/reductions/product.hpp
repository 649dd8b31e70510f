#pragma once

#include "ops/workarounds/mechanisms/lanes.hpp"

// Each is libtorch's own call when switched off. On a device, each computes in f64 and never waits.
namespace assay::ops::workarounds {

/// libtorch's partial products leave the range, and its gradient divides what is left of them.
Tensor product_in_range(const Tensor& t, Lanes lanes);

/// libtorch's gradient divides running products that have underflowed, or overflows on the way.
Tensor cumprod_without_division(const Tensor& t, int64_t dim);

}  // namespace assay::ops::workarounds
