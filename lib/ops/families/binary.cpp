#include "ops/workarounds/families/elementwise/binary.hpp"

#include <ATen/native/TypeProperties.h>

#include <algorithm>
#include <functional>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/if_defined.hpp"
#include "ops/workarounds/families/elementwise/power.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops {
namespace {

using workarounds::compute_in;
using workarounds::for_addend;
using workarounds::for_factor;
using workarounds::for_one_step;
using workarounds::for_quotient;

/// The processor traps on a divisor of 0, and on the lowest integer divided by -1. So 1 stands in
/// for -1, which leaves the same remainder.
Tensor safe_divisor(const Tensor& a, const Tensor& b) {
  const Tensor divisor = b.to(at::result_type(a, b));
  if (a.numel() > 0) {
    for_each_host_index(divisor.to(at::kLong), [](int64_t value) {
      require(value != 0, "expected b to hold no zero in an integer division but received one");
    });
  }
  return divisor.is_signed() ? divisor.masked_fill(divisor.eq(-1), 1) : divisor;
}

Tensor tensor_remainder(workarounds::Remainder remainder, const Tensor& a, const Tensor& b) {
  if (a.is_floating_point() || b.is_floating_point()) {
    return workarounds::exact_remainder(remainder, a, b);
  }
  const auto of_integers = [remainder](const Tensor& x, const Tensor& y) {
    return remainder(x, safe_divisor(x, y));
  };
  return compute_in(for_one_step(a, b), of_integers, a, b);
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b) {
  return compute_in(for_one_step(a, b), std::plus(), a, b);
}

Tensor sub(const Tensor& a, const Tensor& b) {
  return compute_in(for_one_step(a, b), std::minus(), a, b);
}

Tensor mul(const Tensor& a, const Tensor& b) {
  return compute_in(for_one_step(a, b), std::multiplies(), a, b);
}

Tensor div(const Tensor& a, const Tensor& b) {
  return compute_in(for_quotient(a, b), std::divides(), a, b);
}

Tensor div_rounded(const Tensor& a, const Tensor& b, bool floor) {
  check_dtype(b, dtype_bit(a.scalar_type()), "b");
  const auto divided = [floor](const Tensor& x, const Tensor& y) {
    return at::div(x.detach(), y.detach(), floor ? "floor" : "trunc");
  };
  if (a.is_floating_point()) {
    return workarounds::widen_half<workarounds::AutocastOn::kNoDevice>(divided, a, b);
  }
  const Tensor divisor = safe_divisor(a, b);
  return at::where(divisor == b, divided(a, divisor), a.neg());
}

Tensor pow_tensor(const Tensor& a, const Tensor& b) { return workarounds::tensor_power(a, b); }
Tensor pow_base(const Tensor& t, double base) { return workarounds::power_of_number(base, t); }

Tensor clamp_tensor(const Tensor& t, const Tensor& min, const Tensor& max) {
  require(min.defined() || max.defined(), "expected min or max but received neither");
  check_same_float(min, t, "min");
  check_same_float(max, t, "max");
  const auto clamped = [](const Tensor& x, const Tensor& low, const Tensor& high) {
    if (!low.defined() || !high.defined() || !workarounds::workarounds_enabled()) {
      return at::clamp(x, if_defined(low), if_defined(high));
    }
    // libtorch's gradient fails unless `max` has the shape of the result.
    const std::vector<Tensor> whole = at::broadcast_tensors({x, low, high});
    return at::clamp(whole[0], whole[1], whole[2]);
  };
  // The gradient of a broadcast argument is a sum.
  return std::ranges::any_of(TensorList{t, min, max}, workarounds::is_differentiated)
             ? workarounds::widen_half<workarounds::AutocastOn::kNoDevice>(clamped, t, min, max)
             : clamped(t, min, max);
}

Tensor atan2(const Tensor& a, const Tensor& b) { return workarounds::scaled_atan2(a, b); }

Tensor maximum(const Tensor& a, const Tensor& b) {
  return compute_in(for_one_step(a, b), at::maximum, a, b);
}

Tensor minimum(const Tensor& a, const Tensor& b) {
  return compute_in(for_one_step(a, b), at::minimum, a, b);
}

Tensor fmod_tensor(const Tensor& a, const Tensor& b) { return tensor_remainder(at::fmod, a, b); }

Tensor remainder_tensor(const Tensor& a, const Tensor& b) {
  return tensor_remainder(at::remainder, a, b);
}

Tensor add_scalar(const Tensor& t, double scalar) {
  return compute_in(for_addend(t, scalar), [scalar](const Tensor& x) { return x + scalar; }, t);
}

Tensor mul_scalar(const Tensor& t, double scalar) {
  return compute_in(for_factor(t, scalar), [scalar](const Tensor& x) { return x * scalar; }, t);
}

Tensor div_scalar(const Tensor& t, double scalar) {
  const auto divided = [scalar](const Tensor& x) { return workarounds::quotient(x, scalar); };
  return compute_in(for_factor(t, scalar), divided, t);
}

Tensor fmod_scalar(const Tensor& t, double scalar) {
  return workarounds::exact_remainder(at::fmod, t, scalar);
}

Tensor remainder_scalar(const Tensor& t, double scalar) {
  return workarounds::exact_remainder(at::remainder, t, scalar);
}

Tensor lerp(const Tensor& a, const Tensor& b, double weight) {
  check_dtype(b, dtype_bit(a.scalar_type()), "b");
  return workarounds::wide_range_lerp(a, b, weight);
}

Tensor lerp_tensor(const Tensor& a, const Tensor& b, const Tensor& weight) {
  check_dtype(b, dtype_bit(a.scalar_type()), "b");
  check_dtype(weight, weight.dim() == 0 ? kFloats : dtype_bit(a.scalar_type()), "weight");
  return workarounds::wide_range_lerp(a, b, weight);
}

Tensor addcmul(const Tensor& t, const Tensor& t1, const Tensor& t2, double value) {
  const ScalarType dtype = at::native::result_type({t, t1, t2});
  return workarounds::wide_range_addcmul(t, t1, t2, scalar_for(dtype, value, "value"));
}

Tensor addcdiv(const Tensor& t, const Tensor& t1, const Tensor& t2, double value) {
  return workarounds::wide_range_addcdiv(t, t1, t2, value);
}

}  // namespace assay::ops
