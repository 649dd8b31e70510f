#pragma once

#include "ops/workarounds/lanes.hpp"

namespace assay::ops::workarounds {

/// The p-norm, summed in blocks where libtorch's one running sum would drift or stall, and with a
/// gradient that takes powers of t / norm, where those of t would leave the range.
Tensor steady_vector_norm(const Tensor& t, double p, Lanes lanes);

}  // namespace assay::ops::workarounds
