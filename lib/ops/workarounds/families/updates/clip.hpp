#pragma once

// Clipping of gradients by the L2 norm of them all.

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Clips one or more gradients, and returns the norm that they had. It reads that norm, and so
/// waits for a device. libtorch's squares overflow and underflow, and it would round the factor to
/// f32, or on the CPU to a half type, where that may underflow.
double clip_on_host(TensorList grads, double max_norm);

/// The same for gradients of one device, without a wait: the norm stays there, a 0-d f64 tensor.
Tensor clip_on_device(TensorList grads, double max_norm);

}  // namespace assay::ops::workarounds
