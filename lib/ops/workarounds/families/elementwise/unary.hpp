#pragma once

#include <optional>

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"

namespace assay::ops::workarounds {

/// `function(t)`. libtorch rounds integers to f32 first, which shifts the phase past 2^24.
Tensor keep_integer_phase(UnaryFunction function, const Tensor& t);

/// libtorch's gradient adds 1 to the result, which cancels for a negative input.
Tensor expm1_with_exact_slope(const Tensor& t);

/// libtorch's gradient squares the result, which can overflow before the upstream scales it down.
Tensor reciprocal_with_late_overflow(const Tensor& t);

/// The same for its cube. In half types libtorch also rounds the root before it divides.
Tensor rsqrt_with_late_overflow(const Tensor& t);

// libtorch's vector kernels overflow as soon as exp does, at half of the range.
Tensor sinh_with_late_overflow(const Tensor& t);
Tensor cosh_with_late_overflow(const Tensor& t);

// libtorch's gradients square the input, which overflows.
Tensor asinh_without_squares(const Tensor& t);
Tensor acosh_without_squares(const Tensor& t);

/// libtorch rounds the exponent, and an integer base, to the result's dtype. It takes a half power
/// as a root, and its gradient overflows in t^(exponent - 1).
Tensor pow_with_exact_exponent(const Tensor& t, double exponent);

/// libtorch refuses a limit beyond the dtype's range, and passes the gradient to an element that
/// is outside a limit but equal to its rounded value.
Tensor clamp_to_exact_limits(const Tensor& t, std::optional<double> min, std::optional<double> max);

}  // namespace assay::ops::workarounds
