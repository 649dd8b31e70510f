#include "ops/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

/// The divisor of a remainder. The processor traps on an integer one of 0, and on the lowest
/// integer divided by -1. Both 1 and -1 leave no remainder, so 1 stands in for -1.
Tensor safe_divisor(const Tensor& a, const Tensor& b) {
  if (a.is_floating_point() || b.is_floating_point()) {
    return b;
  }
  const Tensor divisor = b.to(at::result_type(a, b));
  if (a.numel() > 0) {
    for_each_host_index(divisor, [](int64_t value) {
      require(value != 0, "expected b to hold no zero in an integer division but received one");
    });
  }
  return divisor.masked_fill(divisor.eq(-1), 1);
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b) { return at::add(a, b); }
Tensor sub(const Tensor& a, const Tensor& b) { return at::sub(a, b); }
Tensor mul(const Tensor& a, const Tensor& b) { return at::mul(a, b); }
Tensor div(const Tensor& a, const Tensor& b) { return at::div(a, b); }
Tensor atan2(const Tensor& a, const Tensor& b) { return at::atan2(a, b); }
Tensor maximum(const Tensor& a, const Tensor& b) { return at::maximum(a, b); }
Tensor minimum(const Tensor& a, const Tensor& b) { return at::minimum(a, b); }
Tensor fmod_tensor(const Tensor& a, const Tensor& b) { return at::fmod(a, safe_divisor(a, b)); }

Tensor remainder_tensor(const Tensor& a, const Tensor& b) {
  return at::remainder(a, safe_divisor(a, b));
}

Tensor add_scalar(const Tensor& t, double scalar) { return at::add(t, scalar); }
Tensor mul_scalar(const Tensor& t, double scalar) { return at::mul(t, scalar); }
Tensor div_scalar(const Tensor& t, double scalar) { return at::div(t, scalar); }
Tensor fmod_scalar(const Tensor& t, double scalar) { return at::fmod(t, scalar); }
Tensor remainder_scalar(const Tensor& t, double scalar) { return at::remainder(t, scalar); }

Tensor lerp(const Tensor& a, const Tensor& b, double weight) { return at::lerp(a, b, weight); }

Tensor lerp_tensor(const Tensor& a, const Tensor& b, const Tensor& weight) {
  return at::lerp(a, b, weight);
}

Tensor addcmul(const Tensor& t, const Tensor& t1, const Tensor& t2, double value) {
  const ScalarType widest = at::promote_types(t.scalar_type(), at::result_type(t1, t2));
  return at::addcmul(t, t1, t2, scalar_for(widest, value, "value"));
}

Tensor addcdiv(const Tensor& t, const Tensor& t1, const Tensor& t2, double value) {
  // libtorch's backward pass cannot divide by an integer tensor.
  return at::addcdiv(t, t1, t2.is_floating_point() ? t2 : t2.to(at::result_type(t, t1)), value);
}

}  // namespace assay::ops
