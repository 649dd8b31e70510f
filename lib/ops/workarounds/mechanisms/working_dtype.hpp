#pragma once

// Elementwise arithmetic in a dtype that holds all of its operands. libtorch converts them to the
// result's dtype first, double scalars included, and runs the backward pass in that dtype too.

#include <optional>

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"

namespace assay::ops::workarounds {

/// The dtype to compute in, or nothing where the plain call is right or is asked for.
using WorkingDtype = std::optional<ScalarType>;

/// For a formula of several steps: halves go to f32, and mixed dtypes to the widest. A `scalar`
/// near or past the ends of f32's range takes floats to f64.
WorkingDtype for_formula(TensorList operands, double scalar = 1);

/// The usual call, which needs nothing whatever is differentiated.
inline bool share_a_wide_dtype(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.dtype() != at::kHalf && a.dtype() != at::kBFloat16;
}

WorkingDtype for_mixed_or_half_step(const Tensor& a, const Tensor& b);

/// For a single step, which halves do well unless a broadcast makes a gradient a sum.
inline WorkingDtype for_one_step(const Tensor& a, const Tensor& b) {
  return share_a_wide_dtype(a, b) ? std::nullopt : for_mixed_or_half_step(a, b);
}

/// For a / b, whose gradient in b takes several steps.
inline WorkingDtype for_quotient(const Tensor& a, const Tensor& b) {
  const bool takes_steps = !share_a_wide_dtype(a, b) && is_differentiated(b);
  return takes_steps ? for_formula({a, b}) : for_one_step(a, b);
}

/// For t + scalar. Integers go to f64, since f32 would drop their last digits.
WorkingDtype for_addend(const Tensor& t, double scalar);

/// For t * scalar and t / scalar, where libtorch itself holds the scalar in f32 for halves.
WorkingDtype for_factor(const Tensor& t, double scalar);

/// `wide` in the dtype that type promotion gives for these operands.
Tensor narrow_to_promoted(const Tensor& wide, TensorList operands);

/// Returns `body(operands...)`, computed in the working dtype and rounded once.
template <class Body, class... Tensors>
Tensor compute_in(WorkingDtype working, const Body& body, const Tensors&... operands) {
  if (!working) {
    return body(operands...);
  }
  return narrow_to_promoted(body(operands.to(*working)...), {operands...});
}

/// Runs `update(t, operands...)`, which writes to `t`, in the working dtype.
template <class Update, class... Tensors>
void update_in(WorkingDtype working, const Update& update, const Tensor& t,
               const Tensors&... operands) {
  if (!working) {
    update(t, operands...);
    return;
  }
  const Tensor wide = t.to(*working);
  update(wide, operands.to(*working)...);
  if (!wide.is_same(t)) {
    t.copy_(wide);
  }
}

}  // namespace assay::ops::workarounds
