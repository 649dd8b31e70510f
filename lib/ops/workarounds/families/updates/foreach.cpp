#include "ops/workarounds/families/updates/foreach.hpp"

#include <algorithm>
#include <cmath>

#include "ops/declarations.hpp"
#include "ops/workarounds/families/elementwise/binary.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops::workarounds {
namespace {

bool any_needs_widening(TensorList a, TensorList b, double scalar) {
  for (size_t i = 0; i < a.size(); ++i) {
    const WorkingDtype working = for_formula({a[i], b[i]}, scalar);
    // The CUDA kernels compute halves in f32 by themselves.
    const bool widens_itself =
        working == at::kFloat && a[i].is_cuda() && a[i].scalar_type() == b[i].scalar_type();
    if (working && !widens_itself) {
      return true;
    }
  }
  return false;
}

/// Whether to leave `t` to the kernel, which writes over what a repair would need. CUDA keeps
/// its one kernel for the whole list.
bool suits_plain_lerp(const Tensor& t, double weight) {
  if (!may_inspect(t)) {
    return t.is_cuda() || !workarounds_enabled();
  }
  const double largest = t.scalar_type() == at::kDouble ? 0x1p1021 : 0x1p125;
  return magnitudes_within(t, 0, largest / std::max(1.0, std::abs(weight)));
}

}  // namespace

void add_to_each(TensorList tensors, double scalar) {
  if (!any_needs_widening(tensors, tensors, scalar)) {
    at::_foreach_add_(tensors, scalar);
    return;
  }
  for (const Tensor& t : tensors) {
    ops::add_scalar_(t, scalar);
  }
}

void multiply_each(TensorList tensors, double scalar) {
  if (!any_needs_widening(tensors, tensors, scalar)) {
    at::_foreach_mul_(tensors, scalar);
    return;
  }
  for (const Tensor& t : tensors) {
    ops::mul_scalar_(t, scalar);
  }
}

void add_to_each(TensorList a, TensorList b, const Scalar& alpha) {
  if (!any_needs_widening(a, b, alpha.toDouble())) {
    at::_foreach_add_(a, b, alpha);
    return;
  }
  const auto update = [&](const Tensor& x, const Tensor& y) { x.add_(y, alpha); };
  for (size_t i = 0; i < a.size(); ++i) {
    update_in(for_formula({a[i], b[i]}, alpha.toDouble()), update, a[i], b[i]);
  }
}

void lerp_each(TensorList a, TensorList b, double weight) {
  const auto is_tame = [weight](const Tensor& t) { return suits_plain_lerp(t, weight); };
  if (!any_needs_widening(a, b, weight) && std::ranges::all_of(a, is_tame) &&
      std::ranges::all_of(b, is_tame)) {
    at::_foreach_lerp_(a, b, weight);
    return;
  }
  for (size_t i = 0; i < a.size(); ++i) {
    a[i].copy_(wide_range_lerp(a[i], b[i], weight));
  }
}

std::vector<Tensor> norm_of_each(TensorList tensors, double ord) {
  // Only CUDA has a kernel for the whole list, and only for these orders; otherwise libtorch loops.
  const bool has_list_kernel =
      tensors.front().is_cuda() && (ord == 1 || ord == 2 || ord == kInfinity);
  if (!workarounds_enabled() || has_list_kernel) {
    return at::_foreach_norm(tensors, ord);
  }
  std::vector<Tensor> norms;
  norms.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    norms.push_back(ops::norm_p_dim(t.flatten(), ord, /*dim=*/0, /*keepdim=*/false));
  }
  return norms;
}

}  // namespace assay::ops::workarounds
