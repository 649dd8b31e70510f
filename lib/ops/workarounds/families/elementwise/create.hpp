#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// libtorch steps through a half range in that type, and overflows on a span wider than the
/// dtype's largest value. It finds integers by truncating floats, which may fall just short.
Tensor linspace(const Scalar& start, const Scalar& end, int64_t steps,
                const at::TensorOptions& options);

/// The same for a floating arange.
Tensor arange(double start, double end, double step, const at::TensorOptions& options);

}  // namespace assay::ops::workarounds
