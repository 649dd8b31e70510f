#include "ops/workarounds/families/elementwise/unary.hpp"

#include "ops/declarations.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops {

Tensor neg(const Tensor& t) { return at::neg(t); }
Tensor abs(const Tensor& t) { return at::abs(t); }
Tensor floor(const Tensor& t) { return at::floor(t); }
Tensor ceil(const Tensor& t) { return at::ceil(t); }
Tensor trunc(const Tensor& t) { return at::trunc(t); }
Tensor round(const Tensor& t) { return at::round(t); }
Tensor frac(const Tensor& t) { return at::frac(t); }
Tensor sign(const Tensor& t) { return at::sign(t); }

Tensor exp(const Tensor& t) { return workarounds::widen_half_for_gradient(at::exp, t); }
Tensor expm1(const Tensor& t) { return workarounds::expm1_with_exact_slope(t); }
Tensor log(const Tensor& t) { return at::log(t); }
Tensor log1p(const Tensor& t) { return at::log1p(t); }
Tensor log2(const Tensor& t) { return workarounds::widen_half_for_gradient(at::log2, t); }
Tensor log10(const Tensor& t) { return workarounds::widen_half_for_gradient(at::log10, t); }
Tensor sqrt(const Tensor& t) { return at::sqrt(t); }
Tensor reciprocal(const Tensor& t) { return workarounds::reciprocal_with_late_overflow(t); }
Tensor rsqrt(const Tensor& t) { return workarounds::rsqrt_with_late_overflow(t); }

Tensor sin(const Tensor& t) { return workarounds::keep_integer_phase(at::sin, t); }
Tensor cos(const Tensor& t) { return workarounds::keep_integer_phase(at::cos, t); }
Tensor asin(const Tensor& t) { return at::asin(t); }
Tensor acos(const Tensor& t) { return at::acos(t); }
Tensor atan(const Tensor& t) { return workarounds::widen_half_for_gradient(at::atan, t); }

Tensor tan(const Tensor& t) {
  const auto tangent = [](const Tensor& x) {
    return workarounds::widen_half_for_gradient(at::tan, x);
  };
  return workarounds::keep_integer_phase(tangent, t);
}

Tensor sinh(const Tensor& t) { return workarounds::sinh_with_late_overflow(t); }
Tensor cosh(const Tensor& t) { return workarounds::cosh_with_late_overflow(t); }
Tensor asinh(const Tensor& t) { return workarounds::asinh_without_squares(t); }
Tensor acosh(const Tensor& t) { return workarounds::acosh_without_squares(t); }
Tensor atanh(const Tensor& t) { return workarounds::widen_half_for_gradient(at::atanh, t); }

Tensor erf(const Tensor& t) {
  // libtorch's vector kernel for half types cancels to 0 on small inputs.
  return workarounds::widen_half(at::erf, t);
}

Tensor erfc(const Tensor& t) { return workarounds::widen_half_for_gradient(at::erfc, t); }

Tensor pow_scalar(const Tensor& t, double exponent) {
  return workarounds::pow_with_exact_exponent(t, exponent);
}

Tensor clamp(const Tensor& t, double min, double max) {
  return workarounds::clamp_to_exact_limits(t, min, max);
}

Tensor clamp_min(const Tensor& t, double min) {
  return workarounds::clamp_to_exact_limits(t, min, std::nullopt);
}

Tensor clamp_max(const Tensor& t, double max) {
  return workarounds::clamp_to_exact_limits(t, std::nullopt, max);
}

}  // namespace assay::ops
