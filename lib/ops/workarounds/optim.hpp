#pragma once

#include "ops/adam_lists.hpp"

namespace assay::ops::workarounds {

/// `update(lists)`. libtorch's fused Adam walks the memory of a parameter, its gradient and its
/// moments in step, whatever their strides. Tensors that are not laid out alike and without gaps
/// are updated through copies.
void with_matching_layouts(c10::function_ref<void(const AdamLists&)> update, const AdamLists& lists,
                           bool writes_grads);

/// A norm in two factors, because their product may overflow.
struct ScaledNorm {
  double relative;
  double scale = 1;

  [[nodiscard]] double value() const { return relative * scale; }
};

/// The L2 norm of one or more tensors together. libtorch's squares overflow and underflow, and its
/// sum of them drifts on the CPU.
ScaledNorm total_norm(TensorList tensors);

/// Multiplies in place by numerator / denominator. libtorch would round that ratio to f32, or on
/// the CPU to a half type, where it may underflow.
void multiply_by_ratio(TensorList tensors, double numerator, double denominator);

}  // namespace assay::ops::workarounds
