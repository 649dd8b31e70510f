#include "ops/workarounds/activation.hpp"

#include <cmath>

#include "ops/workarounds/elementwise_gradient.hpp"
#include "ops/workarounds/widen_extreme.hpp"

namespace assay::ops::workarounds {
namespace {

/// Where the ramp of the hard activations ends.
constexpr double kRampEnd = 3;
/// From here on softplus is the identity, and gelu's slope is 0 or 1, even in f64.
constexpr double kSaturation = 40;

/// Whether a scalar is so near the ends of f32, or past them, that f32 cannot compute with it.
bool is_extreme(double scalar) {
  constexpr double kLimit = 0x1p60;
  return scalar != 0 && (std::abs(scalar) > kLimit || std::abs(scalar) < 1 / kLimit);
}

}  // namespace

Tensor hardsigmoid_in_full_precision(const Tensor& t) {
  if (t.scalar_type() != at::kDouble) {
    return at::hardsigmoid(t);
  }
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return at::where(x.abs() < kRampEnd, g / (2 * kRampEnd), 0);
  };
  return with_gradient(at::hardsigmoid, gradient, t);
}

Tensor hardswish_without_overflow(const Tensor& t) {
  const bool is_mended = t.scalar_type() == at::kBFloat16 || t.scalar_type() == at::kDouble;
  if (!is_mended || !workarounds_enabled()) {
    return at::hardswish(t);
  }
  return at::where(t > kRampEnd, t, at::hardswish(t));
}

Tensor gelu_tanh_without_overflow(const Tensor& t) {
  constexpr double kLargestSafe = 0x1p60;
  const auto plain = [](const Tensor& x) { return at::gelu(x, "tanh"); };
  if (!is_differentiated(t) || !may_inspect(t) || magnitudes_within(t, 0, kLargestSafe)) {
    return plain(t);
  }
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return at::gelu_backward(g, x.clamp(-kSaturation, kSaturation), "tanh");
  };
  return with_gradient(plain, gradient, t);
}

Tensor leaky_relu_with_any_slope(const Tensor& t, double negative_slope) {
  const auto plain = [&](const Tensor& x) { return at::leaky_relu(x, negative_slope); };
  return is_extreme(negative_slope) && workarounds_enabled() ? in_f64(plain, t) : plain(t);
}

Tensor elu_with_any_alpha(const Tensor& t, double alpha) {
  const auto plain = [&](const Tensor& x) { return at::elu(x, alpha); };
  if (!is_extreme(alpha) || !workarounds_enabled()) {
    return plain(t);
  }
  const auto gradient = [=](const Tensor& g, const Tensor& x) {
    return g * at::where(x > 0, 1, x.exp() * alpha);
  };
  return in_f64([&](const Tensor& wide) { return with_gradient(plain, gradient, wide); }, t);
}

Tensor softplus_with_any_scalars(const Tensor& t, double beta, double threshold) {
  if (!workarounds_enabled()) {
    return at::softplus(t, beta, threshold);
  }
  const double lowered = std::fmin(threshold, kSaturation);
  const auto plain = [&](const Tensor& x) { return at::softplus(x, beta, lowered); };
  return is_extreme(beta) || is_extreme(lowered) ? in_f64(plain, t) : plain(t);
}

}  // namespace assay::ops::workarounds
