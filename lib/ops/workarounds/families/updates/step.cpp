#include "ops/workarounds/families/updates/step.hpp"

#include <cmath>

#include "ops/checks/dtypes.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {
namespace {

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
