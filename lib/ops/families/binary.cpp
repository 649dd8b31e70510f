#include "ops/workarounds/families/elementwise/binary.hpp"

#include <ATen/native/TypeProperties.h>

#include <functional>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops {
namespace {

using workarounds::compute_in;
using workarounds::for_addend;
using workarounds::for_factor;
using workarounds::for_one_step;
using workarounds::for_quotient;

/// The divisor of an integer remainder. The processor traps on 0, and on the lowest integer
/// divided by -1. Both 1 and -1 leave no remainder, so 1 stands in for -1.
Tensor safe_divisor(const Tensor& a, const Tensor& b) {
  const Tensor divisor = b.to(at::result_type(a, b));
  if (a.numel() > 0) {
    for_each_host_index(divisor, [](int64_t value) {
      require(value != 0, "expected b to hold no zero in an integer division but received one");
    });
  }
  return divisor.masked_fill(divisor.eq(-1), 1);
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
