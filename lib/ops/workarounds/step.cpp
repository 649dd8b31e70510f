#include "ops/workarounds/step.hpp"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <vector>

#include "ops/workarounds/optim.hpp"
#include "ops/workarounds/switch.hpp"

namespace assay::ops::workarounds {
namespace {

/// The 0-d `number` as an operand that widens the half `t`. A device would round it to that half.
Tensor widening(const Tensor& number, const Tensor& t) {
  return t.dim() == 0 ? number : number.unsqueeze(0);
}

/// A norm in two 0-d f64 factors, because their product may overflow.
struct DeviceNorm {
  Tensor relative;
  Tensor scale;
};

/// The L2 norm of tensors with elements.
DeviceNorm total_norm(TensorList tensors) {
  const auto is_f64 = [](const Tensor& t) { return t.scalar_type() == at::kDouble; };
  const bool has_f64 = std::ranges::any_of(tensors, is_f64);
  if (!has_f64 || !workarounds_enabled()) {
    // No square of a narrower type leaves the range of f64.
    const ScalarType precision = has_f64 || workarounds_enabled() ? at::kDouble : at::kFloat;
    const Tensor norms = at::stack(at::_foreach_norm(tensors, 2, precision));
    const Tensor norm = at::linalg_vector_norm(norms).to(at::kDouble);
    return {norm, at::ones_like(norm)};
  }
  using Limits = std::numeric_limits<double>;
  const Tensor peaks = at::stack(at::_foreach_norm(tensors, Limits::infinity(), at::kDouble));
  const Tensor scale = peaks.max().clamp(Limits::min(), Limits::max());
  std::vector<Tensor> norms;
  norms.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    norms.push_back(blocked_norm(t.to(at::kDouble) / scale));
  }
  return {at::linalg_vector_norm(at::stack(norms)), scale};
}

/// Multiplies tensors of one dtype by the square of `root`, which may underflow that dtype.
void multiply_by_square(TensorList tensors, const Tensor& root) {
  const ScalarType dtype = tensors.front().scalar_type();
  if (!workarounds_enabled()) {
    at::_foreach_mul_(tensors, root.square().to(at::toOpMathType(dtype)));
  } else if (is_half(tensors.front())) {
    const Tensor factor = root.square();
    for (const Tensor& t : tensors) {
      t.mul_(widening(factor, t));
    }
  } else {
    const Tensor factor = root.to(dtype);
    at::_foreach_mul_(tensors, factor);
    at::_foreach_mul_(tensors, factor);
  }
}

/// Whether `scale` is on the CPU, and multiplying by its reciprocal is exact and cannot overflow.
bool has_harmless_reciprocal(const Tensor& scale) {
  if (!scale.is_cpu()) {
    return false;
  }
  const float value = *scale.const_data_ptr<float>();
  int exponent = 0;
  return value >= 1 && std::isnormal(1 / value) && std::frexp(value, &exponent) == 0.5F;
}

void divide(TensorList tensors, const Tensor& divisor) {
  if (!is_half(tensors.front())) {
    at::_foreach_div_(tensors, divisor.to(tensors.front().scalar_type()));
    return;
  }
  for (const Tensor& t : tensors) {
    t.div_(widening(divisor, t));
  }
}

void flag_non_finite(TensorList tensors, Tensor& found_inf) {
  // The CUDA kernel has no bf16, and tests an f64 value as an f32.
  if (found_inf.is_cpu() || (dtype_bit(tensors.front().scalar_type()) & (kF16 | kF32)) != 0) {
    at::_amp_foreach_non_finite_check_and_unscale_(tensors, found_inf, at::ones_like(found_inf));
    return;
  }
  for (const Tensor& t : tensors) {
    found_inf.masked_fill_(t.isfinite().all().logical_not(), 1);
  }
}

}  // namespace

Tensor clip_on_device(TensorList grads, double max_norm) {
  std::vector<Tensor> filled;
  std::ranges::copy_if(grads, std::back_inserter(filled),
                       [](const Tensor& t) { return t.numel() > 0; });
  if (filled.empty()) {
    return at::zeros({}, grads.front().options().dtype(at::kDouble));
  }
  const auto [relative, scale] = total_norm(filled);
  Tensor norm = relative * scale;
  const Tensor padded = relative + (kNormPadding / scale);
  const Tensor root = (max_norm / padded).sqrt_().div_(scale.sqrt());
  root.masked_fill_(norm.gt(max_norm).logical_not(), 1);
  for_each_run(filled, [&](size_t start, size_t count) {
    multiply_by_square(TensorList(filled).slice(start, count), root);
  });
  return norm;
}

void unscale(TensorList grads, const Tensor& scale, Tensor& found_inf) {
  if (!workarounds_enabled() || has_harmless_reciprocal(scale)) {
    at::_amp_foreach_non_finite_check_and_unscale_(grads, found_inf, scale.reciprocal());
    return;
  }
  divide(grads, scale);
  flag_non_finite(grads, found_inf);
}

void keep_below_interval(const Tensor& good_steps, int64_t interval) {
  if (workarounds_enabled()) {
    good_steps.clamp_max_(interval - 1);
  }
}

}  // namespace assay::ops::workarounds
