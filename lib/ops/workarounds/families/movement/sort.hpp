#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// libtorch rounds both arguments to one dtype, and its bisection runs off to the end when it
/// meets a NaN there. Both arguments must be contiguous.
Tensor searchsorted_exactly(const Tensor& sorted_seq, const Tensor& values);

}  // namespace assay::ops::workarounds
