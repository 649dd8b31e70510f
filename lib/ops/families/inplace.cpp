#include <ATen/ExpandUtils.h>

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/elementwise/binary.hpp"
#include "ops/workarounds/families/movement/tensor.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops {
namespace {

using workarounds::for_addend;
using workarounds::for_factor;
using workarounds::for_formula;
using workarounds::for_one_step;
using workarounds::for_quotient;
using workarounds::update_in;

/// Checks `t` and `other` for `t op= other`, and returns the operand to use.
c10::MaybeOwned<Tensor> operand(const Tensor& t, const Tensor& other) {
  check_writable(t, "t");
  check_broadcasts_to(other, t.sizes(), "other");
  if (!t.is_floating_point()) {
    check_dtype(other, kWholeNumbers, "other");
  }
  return safe_source(other, t, "other");
}

/// Checks `out` and one of the operands of a pointwise op, and returns the operand to use.
c10::MaybeOwned<Tensor> operand_for(const Tensor& out, const Tensor& t, Name name) {
  check_dtype(t, dtype_bit(out.scalar_type()), name);
  return safe_source(t, out, name);
}

void check_out(const Tensor& out, IntArrayRef shape) {
  check_writable(out, "out");
  check_shape(out, shape, "out");
}

}  // namespace

void add_(const Tensor& t, const Tensor& other) {
  const auto update = [](const Tensor& x, const Tensor& y) { x.add_(y); };
  update_in(for_one_step(t, other), update, t, *operand(t, other));
}

void sub_(const Tensor& t, const Tensor& other) {
  const auto update = [](const Tensor& x, const Tensor& y) { x.sub_(y); };
  update_in(for_one_step(t, other), update, t, *operand(t, other));
}

void mul_(const Tensor& t, const Tensor& other) {
  const auto update = [](const Tensor& x, const Tensor& y) { x.mul_(y); };
  update_in(for_one_step(t, other), update, t, *operand(t, other));
}

void div_(const Tensor& t, const Tensor& other) {
  const auto update = [](const Tensor& x, const Tensor& y) { x.div_(y); };
  update_in(for_quotient(t, other), update, t, *operand(t, other));
}

void add_scalar_(const Tensor& t, double scalar) {
  check_writable(t, "t");
  update_in(for_addend(t, scalar), [scalar](const Tensor& x) { x.add_(scalar); }, t);
}

void mul_scalar_(const Tensor& t, double scalar) {
  check_writable(t, "t");
  // Unlike mul, mul_ rounds its scalar to a half type.
  update_in(for_formula(t, scalar), [scalar](const Tensor& x) { x.mul_(scalar); }, t);
}

void div_scalar_(const Tensor& t, double scalar) {
  check_writable(t, "t");
  const auto update = [scalar](const Tensor& x) { workarounds::divide(x, scalar); };
  update_in(for_factor(t, scalar), update, t);
}

void zero_(const Tensor& t) { t.zero_(); }

void fill_(const Tensor& t, double value) {
  t.fill_(workarounds::fill_value(t.scalar_type(), value));
}

void copy_(const Tensor& dst, const Tensor& src, bool non_blocking) {
  check_writable(dst, "dst");
  check_broadcasts_to(src, dst.sizes(), "src");
  const auto source = safe_source(src, dst, "src");
  // The gradient of a broadcast source is summed in the source's dtype.
  const bool sums_gradient = workarounds::is_differentiated(src) && src.numel() != dst.numel();
  const auto working = sums_gradient ? for_one_step(dst, src) : std::nullopt;
  const Tensor wide = working ? source->to(*working).expand_as(dst) : *source;
  dst.copy_(workarounds::rounding_once(wide, dst.scalar_type()), non_blocking);
}

void add_out(const Tensor& out, const Tensor& a, const Tensor& b) {
  check_out(out, at::infer_size(a.sizes(), b.sizes()));
  Tensor destination = out;
  at::add_out(destination, *operand_for(out, a, "a"), *operand_for(out, b, "b"));
}

void atan2_out(const Tensor& out, const Tensor& a, const Tensor& b) {
  check_out(out, at::infer_size(a.sizes(), b.sizes()));
  Tensor destination = out;
  at::atan2_out(destination, *operand_for(out, a, "a"), *operand_for(out, b, "b"));
}

void mm_out(const Tensor& out, const Tensor& a, const Tensor& b) {
  check_rank(a, 2, 2, "a");
  check_rank(b, 2, 2, "b");
  check_out(out, {a.size(0), b.size(1)});
  check_dtype(a, dtype_bit(out.scalar_type()), "a");
  Tensor destination = out;
  if (workarounds::workarounds_enabled()) {
    // libtorch's kernel would overwrite a factor that it has yet to read.
    destination.copy_(ops::matmul(a, b));
  } else {
    at::mm_out(destination, a, b);
  }
}

}  // namespace assay::ops
