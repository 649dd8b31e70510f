#include "ops/workarounds/families/elementwise/power.hpp"

#include "ops/workarounds/mechanisms/switch.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops::workarounds {
namespace {

Tensor gradient_of_base(const Tensor& g, const Tensor& a, const Tensor& b) {
  const Tensor is_even = b.detach().fmod(2) == 0;
  const Tensor is_odd = b.detach().fmod(2).abs() == 1;
  // Each factor is the root of the power, so that only the last step can leave the range.
  const Tensor root = at::where(is_even | is_odd, a.abs(), a).pow((b - 1) / 2);
  const Tensor signed_factor = at::where(is_even & (a < 0), -b, b);
  return at::where(b == 0, 0, signed_factor * root * (root * g));
}

Tensor gradient_of_exponent(const Tensor& g, const Tensor& a, const Tensor& b) {
  const Tensor base = a.masked_fill((a == 0) & (b >= 0), 1);
  return base.pow(b) * (base.log() * g);
}

Tensor traced_gradient_of_base(const Tensor& g, const Tensor& a, const Tensor& b) {
  return g * b * a.pow(b - 1);
}

Tensor raised_by_tensor(const Tensor& a, const Tensor& b) {
  if (!workarounds_enabled() || (!is_differentiated(a) && !is_differentiated(b))) {
    return at::pow(a, b);
  }
  return with_gradients(at::pow(a.detach(), b.detach()), a,
                        differentiable_as(gradient_of_base, traced_gradient_of_base), b,
                        gradient_of_exponent);
}

}  // namespace

Tensor tensor_power(const Tensor& a, const Tensor& b) {
  return compute_in(for_formula({a, b}), raised_by_tensor, a, b);
}

Tensor power_of_number(double base, const Tensor& t) {
  if (!workarounds_enabled()) {
    return at::pow(base, t);
  }
  const auto raise = [base](const Tensor& x) { return raised_by_tensor(x.new_full({}, base), x); };
  const bool f32_holds_base = static_cast<float>(base) == base;
  return compute_in(f32_holds_base ? for_formula(t) : at::kDouble, raise, t);
}

}  // namespace assay::ops::workarounds
