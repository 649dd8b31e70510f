#include "ops/workarounds/families/elementwise/compare.hpp"

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

Tensor scalar_mask(workarounds::ScalarComparison compare, const Tensor& t, double scalar) {
  return as_mask(workarounds::compare_with_any_scalar(compare, t, scalar), t);
}

Tensor tensor_mask(workarounds::TensorComparison compare, const Tensor& a, const Tensor& b) {
  return as_mask(workarounds::compare_integers_exactly(compare, a, b), a);
}

}  // namespace

Tensor gt_scalar(const Tensor& t, double scalar) { return scalar_mask(at::gt, t, scalar); }
Tensor ge_scalar(const Tensor& t, double scalar) { return scalar_mask(at::ge, t, scalar); }
Tensor lt_scalar(const Tensor& t, double scalar) { return scalar_mask(at::lt, t, scalar); }
Tensor le_scalar(const Tensor& t, double scalar) { return scalar_mask(at::le, t, scalar); }
Tensor eq_scalar(const Tensor& t, double scalar) { return scalar_mask(at::eq, t, scalar); }
Tensor ne_scalar(const Tensor& t, double scalar) { return scalar_mask(at::ne, t, scalar); }

Tensor gt_tensor(const Tensor& a, const Tensor& b) { return tensor_mask(at::gt, a, b); }
Tensor ge_tensor(const Tensor& a, const Tensor& b) { return tensor_mask(at::ge, a, b); }
Tensor lt_tensor(const Tensor& a, const Tensor& b) { return tensor_mask(at::lt, a, b); }
Tensor le_tensor(const Tensor& a, const Tensor& b) { return tensor_mask(at::le, a, b); }
Tensor eq_tensor(const Tensor& a, const Tensor& b) { return tensor_mask(at::eq, a, b); }
Tensor ne_tensor(const Tensor& a, const Tensor& b) { return tensor_mask(at::ne, a, b); }

Tensor isnan(const Tensor& t) { return as_mask(at::isnan(t), t); }
Tensor isinf(const Tensor& t) { return as_mask(at::isinf(t), t); }
Tensor logical_not(const Tensor& t) { return as_mask(at::logical_not(t), t); }
Tensor logical_and(const Tensor& a, const Tensor& b) {
  return as_mask(workarounds::combine_truths(at::logical_and, a, b), a);
}
Tensor logical_or(const Tensor& a, const Tensor& b) {
  return as_mask(workarounds::combine_truths(at::logical_or, a, b), a);
}
Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return as_mask(workarounds::combine_truths(at::logical_xor, a, b), a);
}

Tensor isclose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  check_dtype(b, dtype_bit(a.scalar_type()), "b");
  check_not_negative(rtol, "rtol");
  check_not_negative(atol, "atol");
  return workarounds::wide_isclose(a, b, rtol, atol).to(a.scalar_type());
}

bool all_finite(const Tensor& t) { return at::isfinite(t).all().item<bool>(); }

}  // namespace assay::ops
