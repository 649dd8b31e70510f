#pragma once

#include "ops/update_lists.hpp"

namespace assay::ops::workarounds {

/// A call of a fused kernel, on entries of one dtype and one device.
using Update = c10::function_ref<void(const UpdateLists&)>;

/// `update(lists)`. libtorch's fused optimizers walk the memory of a parameter, its gradient and
/// its states in step, whatever their strides. Tensors that are not laid out alike and without gaps
/// are updated through copies.
void with_matching_layouts(Update update, const UpdateLists& lists, bool writes_grads);

/// As `with_matching_layouts`, and halves go through f32 except on CUDA: the CPU's fused SGD leaves
/// most elements of a half parameter as they were.
void with_sgd_operands(Update update, const UpdateLists& lists);

/// The L2 norm in f64, from the norms of blocks: libtorch's one long sum drifts on the CPU.
Tensor blocked_norm(const Tensor& t);

/// What clipping adds to the norm before it divides by it.
inline constexpr double kNormPadding = 1e-6;

/// Clips one or more gradients, and returns the norm that they had. It reads that norm, and so
/// waits for a device. libtorch's squares overflow and underflow, and it would round the factor to
/// f32, or on the CPU to a half type, where that may underflow.
double clip_on_host(TensorList grads, double max_norm);

}  // namespace assay::ops::workarounds
