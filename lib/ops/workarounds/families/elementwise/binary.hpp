#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// libtorch's gradient squares both operands, which overflows and underflows.
Tensor scaled_atan2(const Tensor& a, const Tensor& b);

using Remainder = Tensor (*)(const Tensor&, const Tensor&);

/// at::fmod or at::remainder, with a floating operand. libtorch's vector loop gives NaN once the
/// quotient leaves the dtype's range, and it rounds the quotient that the gradient needs.
Tensor exact_remainder(Remainder remainder, const Tensor& a, const Tensor& b);

/// libtorch also rounds the divisor to the tensor's dtype, an error that the quotient multiplies.
Tensor exact_remainder(Remainder remainder, const Tensor& t, double divisor);

/// t / divisor, and the same in place. CUDA multiplies by the reciprocal of a number on the host,
/// which overflows or is subnormal near the ends of f64.
Tensor quotient(const Tensor& t, double divisor);
void divide(const Tensor& t, double divisor);

/// libtorch's b - a overflows, and makes NaN of an infinite end.
Tensor wide_range_lerp(const Tensor& a, const Tensor& b, double weight);
Tensor wide_range_lerp(const Tensor& a, const Tensor& b, const Tensor& weight);

// In these two an intermediate may overflow although the result would not. On the CPU such
// elements are computed again.
Tensor wide_range_addcmul(const Tensor& t, const Tensor& t1, const Tensor& t2, const Scalar& value);
/// libtorch's gradient also squares t2.
Tensor wide_range_addcdiv(const Tensor& t, const Tensor& t1, const Tensor& t2, double value);

}  // namespace assay::ops::workarounds
