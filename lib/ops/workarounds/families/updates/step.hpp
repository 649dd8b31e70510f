#pragma once

// None of these reads a value that is on a device.

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Divides gradients of one dtype by `scale`, and sets `found_inf` to 1 if a quotient is not
/// finite. libtorch multiplies by an f32 reciprocal, and looks at the values before it does.
void unscale(TensorList grads, const Tensor& scale, Tensor& found_inf);

/// libtorch grows a loss scale only on a count that equals the interval, never on one past it.
void keep_below_interval(const Tensor& good_steps, int64_t interval);

}  // namespace assay::ops::workarounds
