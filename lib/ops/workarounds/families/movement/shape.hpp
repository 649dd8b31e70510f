#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Returns `result`, whose last op then sums a half gradient in f32 and rounds it once. libtorch
/// keeps partial sums in the half type, where they stall or overflow. The forward pass is
/// untouched, so a view stays a view. That op's backward must take its dtype from the gradient.
Tensor summing_gradient_in_f32(Tensor result);

/// The same for a backward pass that adds up to `terms()` in a row, which may then take f64.
Tensor summing_gradient_one_by_one(Tensor result, c10::function_ref<int64_t()> terms);

/// Padding by reflection, replication or wrapping, with its gradient summed wide enough.
Tensor pad_from_edges(const Tensor& t, IntArrayRef padding, const char* mode);

}  // namespace assay::ops::workarounds
