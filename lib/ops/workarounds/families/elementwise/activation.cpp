#include "ops/workarounds/families/elementwise/activation.hpp"

#include <cmath>

#include "ops/workarounds/loops/elementwise.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/overflow_watch.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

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

/// The slope of the sigmoid, as a product that does not cancel.
Tensor sigmoid_slope(const Tensor& x) { return times(x.sigmoid(), x.neg().sigmoid_()); }

Tensor hardswish_of_cpu_f32(const Tensor& t) {
  return from_loop(loops::hardswish, t.is_non_overlapping_and_dense() ? t : t.contiguous());
}

/// hardsigmoid from steps that take no constant from a kernel.
Tensor ramp(const Tensor& x) { return (x + kRampEnd).clamp_(0, 2 * kRampEnd).div_(2 * kRampEnd); }

Tensor below_peak(const Tensor& t, int64_t dim) { return t - t.detach().amax(dim, true); }

}  // namespace

Tensor hardsigmoid_in_full_precision(const Tensor& t) {
  if (t.scalar_type() != at::kDouble) {
    return at::hardsigmoid(t);
  }
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return at::where(x.abs() < kRampEnd, g / (2 * kRampEnd), 0);
  };
  const auto value = [](const Tensor& x) { return works_blind(x) ? ramp(x) : at::hardsigmoid(x); };
  return with_gradient(value, gradient, t);
}

Tensor sigmoid_with_unrounded_slope(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return sigmoid_slope(x.to(at::kFloat)).mul_(g).to(g.scalar_type());
  };
  return is_half(t) ? with_gradient(at::sigmoid, gradient, t) : at::sigmoid(t);
}

Tensor tanh_with_unrounded_slope(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return sigmoid_slope(x.to(at::kFloat) * 2).mul_(4).mul_(g).to(g.scalar_type());
  };
  return is_half(t) ? with_gradient(at::tanh, gradient, t) : at::tanh(t);
}

Tensor hardswish_without_overflow(const Tensor& t) {
  if (t.scalar_type() == at::kFloat && may_inspect(t)) {
    return with_gradient(hardswish_of_cpu_f32, at::hardswish_backward, t);
  }
  if (t.scalar_type() == at::kDouble && works_blind(t)) {
    return with_gradient([](const Tensor& x) { return ramp(x).mul_(x); }, at::hardswish_backward,
                         t);
  }
  const bool is_fixed = t.scalar_type() == at::kBFloat16 || t.scalar_type() == at::kDouble;
  if (!is_fixed || !workarounds_enabled()) {
    return at::hardswish(t);
  }
  return at::where(t > kRampEnd, t, at::hardswish(t));
}

Tensor gelu_without_overflow(const Tensor& t) {
  constexpr double kLargestSafe = 0x1p126;
  if (!workarounds_enabled() || t.is_cuda() || t.scalar_type() == at::kDouble) {
    return at::gelu(t);
  }
  const auto passing_large = [](const Tensor& x) {
    const Tensor saturated = x > kSaturation;
    return at::where(saturated, x, at::gelu(at::where(saturated, 0, x)));
  };
  // A plug-in may fall back to that kernel.
  if (works_blind(t)) {
    return widen_half(passing_large, t);
  }
  const auto checked = [&](const Tensor& x) {
    const OverflowWatch watch;
    Tensor result = at::gelu(x);
    // An infinite input raises no flag here, but has a gradient of NaN.
    const bool needs_look = is_differentiated(x) || watch.may_have_overflowed();
    return !needs_look || magnitudes_within(x, 0, kLargestSafe) ? result : passing_large(x);
  };
  return widen_half(checked, t);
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

Tensor prelu_with_wide_products(const Tensor& t, const Tensor& weight) {
  return is_differentiated(weight) ? widen_half<AutocastOn::kEveryDevice>(at::prelu, t, weight)
                                   : at::prelu(t, weight);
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

/// Along the last dim the terms are spread over the lanes of a vector, which drifts later.
bool softmax_sum_drifts(const Tensor& t, int64_t dim) {
  constexpr int64_t kLongestInSequence = 2048;
  constexpr int64_t kLongestInLanes = int64_t{1} << 17;
  if (t.dim() == 0 || t.numel() == 0 || t.is_cuda() || !workarounds_enabled()) {
    return false;
  }
  return t.size(dim) > (dim == t.dim() - 1 ? kLongestInLanes : kLongestInSequence);
}

Tensor softmax_of_any_length(const Tensor& t, int64_t dim) {
  if (!softmax_sum_drifts(t, dim)) {
    const auto plain = [&](const Tensor& x) { return at::softmax(x, dim); };
    return widen_half_for_gradient(plain, t);
  }
  const auto with_pairwise_sum = [&](const Tensor& x) {
    const Tensor weights = below_peak(x, dim).exp_();
    return weights / weights.sum(dim, true);
  };
  return widen_half(with_pairwise_sum, t);
}

Tensor log_softmax_of_any_length(const Tensor& t, int64_t dim) {
  const auto wide_log_softmax = [&](const Tensor& x) {
    if (!softmax_sum_drifts(x, dim)) {
      return at::log_softmax(x, dim);
    }
    const Tensor shifted = below_peak(x, dim);
    return shifted - shifted.exp().sum(dim, true).log();
  };
  return widen_half(wide_log_softmax, t);
}

}  // namespace assay::ops::workarounds
