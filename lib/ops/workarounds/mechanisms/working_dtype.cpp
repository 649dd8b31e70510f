#include "ops/workarounds/mechanisms/working_dtype.hpp"

#include <ATen/OpMathType.h>
#include <ATen/native/TypeProperties.h>

#include <algorithm>
#include <cmath>

#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {
namespace {

/// Leaves room for the scalar's reciprocal, and for its product with a gradient.
bool strains_f32(double scalar) {
  const double magnitude = std::abs(scalar);
  return std::isfinite(scalar) && scalar != 0 && (magnitude < 0x1p-100 || magnitude > 0x1p100);
}

}  // namespace

WorkingDtype for_formula(TensorList operands, double scalar) {
  if (!workarounds_enabled()) {
    return std::nullopt;
  }
  ScalarType widest = operands.front().scalar_type();
  for (const Tensor& operand : operands.slice(1)) {
    widest = at::promote_types(widest, operand.scalar_type());
  }
  if (at::isFloatingType(widest)) {
    widest = strains_f32(scalar) ? at::kDouble : at::toOpMathType(widest);
  }
  const bool as_they_are = std::ranges::all_of(
      operands, [widest](const Tensor& operand) { return operand.scalar_type() == widest; });
  return as_they_are ? std::nullopt : WorkingDtype(widest);
}

WorkingDtype for_mixed_or_half_step(const Tensor& a, const Tensor& b) {
  const bool sums_gradient =
      (is_differentiated(a) || is_differentiated(b)) && a.sizes() != b.sizes();
  if (a.scalar_type() == b.scalar_type() && !sums_gradient) {
    return std::nullopt;
  }
  return for_formula({a, b});
}

WorkingDtype for_addend(const Tensor& t, double scalar) {
  if (!t.is_floating_point() && workarounds_enabled()) {
    return at::kDouble;
  }
  return for_formula(t, scalar);
}

WorkingDtype for_factor(const Tensor& t, double scalar) {
  return strains_f32(scalar) ? for_addend(t, scalar) : std::nullopt;
}

Tensor narrow_to_promoted(const Tensor& wide, TensorList operands) {
  const ScalarType promoted = at::native::result_type(operands);
  const bool leaves_integers = wide.is_floating_point() && !at::isFloatingType(promoted);
  return wide.to(leaves_integers ? at::kFloat : promoted);
}

}  // namespace assay::ops::workarounds
