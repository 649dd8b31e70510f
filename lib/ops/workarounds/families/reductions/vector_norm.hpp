#pragma once

#include <span>

#include "ops/workarounds/mechanisms/lanes.hpp"

namespace assay::ops::workarounds {

/// The p-norm, summed in blocks where libtorch's one running sum would drift or stall, and with a
/// gradient that takes powers of t / norm, where those of t would leave the range.
Tensor steady_vector_norm(const Tensor& t, double p, Lanes lanes);

/// In one pass, on libtorch's threads. The squares are in f32, and may overflow or underflow.
double sum_of_squares(std::span<const float> values);

}  // namespace assay::ops::workarounds
