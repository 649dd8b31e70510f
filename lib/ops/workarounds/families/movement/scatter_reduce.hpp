#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// In the order of the ABI's `reduction`.
enum class Combine : uint8_t { sum, prod, mean, amax, amin };

/// libtorch sums, counts and multiplies in the dtype. Without `include_self`, an element of `t`
/// that ties with an extreme still takes a share of its gradient.
Tensor scatter_reduce(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src,
                      Combine combine, bool include_self);

}  // namespace assay::ops::workarounds
