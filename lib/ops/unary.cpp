#include "ops/declarations.hpp"
#include "ops/workarounds/widen_half.hpp"

namespace assay::ops {

Tensor neg(const Tensor& t) { return at::neg(t); }
Tensor abs(const Tensor& t) { return at::abs(t); }
Tensor floor(const Tensor& t) { return at::floor(t); }
Tensor ceil(const Tensor& t) { return at::ceil(t); }
Tensor trunc(const Tensor& t) { return at::trunc(t); }
Tensor round(const Tensor& t) { return at::round(t); }
Tensor frac(const Tensor& t) { return at::frac(t); }
Tensor sign(const Tensor& t) { return at::sign(t); }

Tensor exp(const Tensor& t) { return at::exp(t); }
Tensor expm1(const Tensor& t) { return at::expm1(t); }
Tensor log(const Tensor& t) { return at::log(t); }
Tensor log1p(const Tensor& t) { return at::log1p(t); }
Tensor log2(const Tensor& t) { return at::log2(t); }
Tensor log10(const Tensor& t) { return at::log10(t); }
Tensor sqrt(const Tensor& t) { return at::sqrt(t); }
Tensor reciprocal(const Tensor& t) { return at::reciprocal(t); }

Tensor sin(const Tensor& t) { return at::sin(t); }
Tensor cos(const Tensor& t) { return at::cos(t); }
Tensor tan(const Tensor& t) { return at::tan(t); }
Tensor asin(const Tensor& t) { return at::asin(t); }
Tensor acos(const Tensor& t) { return at::acos(t); }
Tensor atan(const Tensor& t) { return at::atan(t); }
Tensor erf(const Tensor& t) { return at::erf(t); }
Tensor erfc(const Tensor& t) { return at::erfc(t); }

Tensor pow_scalar(const Tensor& t, double exponent) {
  // libtorch rounds the exponent to a half type, which can turn an odd one even.
  return workarounds::widen_half([&](const Tensor& x) { return at::pow(x, exponent); }, t);
}

Tensor clamp(const Tensor& t, double min, double max) { return at::clamp(t, min, max); }
Tensor clamp_min(const Tensor& t, double min) { return at::clamp_min(t, min); }
Tensor clamp_max(const Tensor& t, double max) { return at::clamp_max(t, max); }

}  // namespace assay::ops
