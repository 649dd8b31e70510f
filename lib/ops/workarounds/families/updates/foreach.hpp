#pragma once

// libtorch's foreach ops share the faults of the ops that they loop over. Each of these makes the
// one foreach call unless an entry needs a workaround.

#include <vector>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

void add_to_each(TensorList tensors, double scalar);
void multiply_each(TensorList tensors, double scalar);
void add_to_each(TensorList a, TensorList b, const Scalar& alpha);
void lerp_each(TensorList a, TensorList b, double weight);
std::vector<Tensor> norm_of_each(TensorList tensors, double ord);

}  // namespace assay::ops::workarounds
