#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

using ScalarComparison = Tensor (*)(const Tensor&, const Scalar&);

/// `compare(t, scalar)`. libtorch rounds both an integer tensor and a double scalar to f32 first.
Tensor compare_integers_exactly(ScalarComparison compare, const Tensor& t, double scalar);

}  // namespace assay::ops::workarounds
