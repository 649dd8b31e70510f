#include "ops/workarounds/families/elementwise/activation.hpp"

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/elementwise/unary.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops {
namespace {

Tensor gated(workarounds::UnaryFunction activation, const Tensor& gate, const Tensor& up) {
  check_shape(up, gate.sizes(), "up");
  check_same_float(up, gate, "up");
  return workarounds::widen_half<workarounds::AutocastOn::kNoDevice>(
      [&](const Tensor& x, const Tensor& y) { return activation(x) * y; }, gate, up);
}

}  // namespace

Tensor relu(const Tensor& t) { return at::relu(t); }
Tensor sigmoid(const Tensor& t) { return workarounds::sigmoid_with_unrounded_slope(t); }
Tensor silu(const Tensor& t) { return at::silu(t); }
Tensor mish(const Tensor& t) { return at::mish(t); }
Tensor selu(const Tensor& t) { return at::selu(t); }
Tensor hardswish(const Tensor& t) { return workarounds::hardswish_without_overflow(t); }
Tensor hardsigmoid(const Tensor& t) { return workarounds::hardsigmoid_in_full_precision(t); }
Tensor gelu(const Tensor& t) { return workarounds::gelu_without_overflow(t); }
Tensor gelu_tanh(const Tensor& t) { return workarounds::gelu_tanh_without_overflow(t); }
Tensor tanh_op(const Tensor& t) { return workarounds::tanh_with_unrounded_slope(t); }
Tensor elu(const Tensor& t, double alpha) { return workarounds::elu_with_any_alpha(t, alpha); }

Tensor swiglu(const Tensor& gate, const Tensor& up) { return gated(ops::silu, gate, up); }

Tensor geglu(const Tensor& gate, const Tensor& up, bool approximate) {
  return gated(approximate ? ops::gelu_tanh : ops::gelu, gate, up);
}

Tensor hardtanh(const Tensor& t, double min, double max) {
  require(min <= max, "expected min to be at most ", max, " but received ", min);
  return workarounds::workarounds_enabled() ? workarounds::clamp_to_exact_limits(t, min, max)
                                            : at::hardtanh(t, min, max);
}

Tensor leaky_relu(const Tensor& t, double negative_slope) {
  return workarounds::leaky_relu_with_any_slope(t, negative_slope);
}

Tensor softplus(const Tensor& t, double beta, double threshold) {
  return workarounds::softplus_with_any_scalars(t, beta, threshold);
}

Tensor prelu(const Tensor& t, const Tensor& weight) {
  check_dtype(weight, kFloats, "weight");
  check_rank(weight, 0, 1, "weight");
  if (weight.numel() != 1) {
    check_shape(weight, {t.dim() > 1 ? t.size(1) : 1}, "weight");
  }
  return workarounds::prelu_with_wide_products(t, weight);
}

Tensor softmax(const Tensor& t, int64_t dim) {
  return workarounds::softmax_of_any_length(t, check_dim(dim, t.dim(), "dim"));
}

Tensor log_softmax(const Tensor& t, int64_t dim) {
  return workarounds::log_softmax_of_any_length(t, check_dim(dim, t.dim(), "dim"));
}

}  // namespace assay::ops
