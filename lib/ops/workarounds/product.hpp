#pragma once

#include "ops/workarounds/lanes.hpp"

// Each takes half types through `widen_half`, and is libtorch's own call when switched off.
namespace assay::ops::workarounds {

/// libtorch's partial products leave the range, and its gradient divides what is left of them.
Tensor product_in_range(const Tensor& t, Lanes lanes);

/// libtorch's gradient divides running products that have underflowed, or overflows on the way.
Tensor cumprod_without_division(const Tensor& t, int64_t dim);

}  // namespace assay::ops::workarounds
