#pragma once

#include "ops/families/update_lists.hpp"

namespace assay::ops::workarounds {

/// A call of a fused kernel, on entries of one dtype and one device.
using Update = c10::function_ref<void(const UpdateLists&)>;

// These call `update(lists)`. libtorch's fused optimizers walk the memory of a parameter, its
// gradient and its states in step, whatever their strides. Tensors that are not laid out alike and
// without gaps are updated through copies.

/// An `eps` that f32 cannot hold takes the copies to f64: as zero, it would make 0 / 0 of a step.
void with_adam_operands(Update update, const UpdateLists& lists, bool writes_grads, double eps);

/// Halves go through f32 except on CUDA: the CPU's fused SGD leaves most elements of a half
/// parameter as they were.
void with_sgd_operands(Update update, const UpdateLists& lists);

}  // namespace assay::ops::workarounds
