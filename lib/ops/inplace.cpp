#include <cmath>

#include "ops/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/destinations.hpp"

namespace assay::ops {
namespace {

/// Checks `t` and `other` for `t op= other`, and returns the operand to use.
c10::MaybeOwned<Tensor> operand(const Tensor& t, const Tensor& other) {
  check_writable(t, "t");
  check_broadcasts_to(other, t.sizes(), "other");
  if (!t.is_floating_point()) {
    check_dtype(other, kIntegers, "other");
  }
  return safe_source(other, t, "other");
}

}  // namespace

void add_(const Tensor& t, const Tensor& other) { t.add_(*operand(t, other)); }
void sub_(const Tensor& t, const Tensor& other) { t.sub_(*operand(t, other)); }
void mul_(const Tensor& t, const Tensor& other) { t.mul_(*operand(t, other)); }
void div_(const Tensor& t, const Tensor& other) { t.div_(*operand(t, other)); }

void add_scalar_(const Tensor& t, double scalar) {
  check_writable(t, "t");
  t.add_(scalar);
}

void mul_scalar_(const Tensor& t, double scalar) {
  check_writable(t, "t");
  t.mul_(scalar);
}

void div_scalar_(const Tensor& t, double scalar) {
  check_writable(t, "t");
  t.div_(scalar);
}

void zero_(const Tensor& t) { t.zero_(); }

void fill_(const Tensor& t, double value) {
  t.fill_(element_for(t.scalar_type(), t.is_floating_point() ? value : std::trunc(value), "value"));
}

void copy_(const Tensor& dst, const Tensor& src, bool non_blocking) {
  check_writable(dst, "dst");
  check_broadcasts_to(src, dst.sizes(), "src");
  dst.copy_(*safe_source(src, dst, "src"), non_blocking);
}

}  // namespace assay::ops
