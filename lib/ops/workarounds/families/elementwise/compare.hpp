#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

using ScalarComparison = Tensor (*)(const Tensor&, const Scalar&);

/// `compare(t, scalar)`. libtorch rounds both an integer tensor and a double scalar to f32 first.
/// Beside a floating tensor the scalar stands for its nearest value in that dtype, as in libtorch,
/// unless that would turn it into zero or an infinity.
Tensor compare_with_any_scalar(ScalarComparison compare, const Tensor& t, double scalar);

using TensorComparison = Tensor (*)(const Tensor&, const Tensor&);

/// `compare(a, b)`. libtorch converts an integer tensor to the other's dtype first, even to a half
/// type, or from i64 to i32 if it has no dims.
Tensor compare_integers_exactly(TensorComparison compare, const Tensor& a, const Tensor& b);

/// at::logical_and or at::logical_or. Converting mixed dtypes can turn a value into zero.
Tensor combine_truths(TensorComparison combine, const Tensor& a, const Tensor& b);

/// libtorch takes the distance and its limit in the tensors' dtype, or in f32 for integers.
Tensor wide_isclose(const Tensor& a, const Tensor& b, double rtol, double atol);

}  // namespace assay::ops::workarounds
