#include "ops/workarounds/optim.hpp"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ops/dtypes.hpp"
#include "ops/workarounds/switch.hpp"

namespace assay::ops::workarounds {
namespace {

/// Each tensor with the strides of its model: itself if it has them, otherwise a copy.
std::vector<Tensor> laid_out_like(TensorList models, TensorList tensors) {
  std::vector<Tensor> alike = tensors.vec();
  for (size_t i = 0; i < alike.size(); ++i) {
    if (alike[i].strides() != models[i].strides()) {
      alike[i] = at::empty_like(models[i]).copy_(tensors[i]);
    }
  }
  return alike;
}

std::vector<Tensor> without_gaps(TensorList tensors) {
  std::vector<Tensor> dense;
  dense.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    dense.push_back(t.is_non_overlapping_and_dense() ? t : t.contiguous());
  }
  return dense;
}

void copy_back(TensorList originals, TensorList updated) {
  for (size_t i = 0; i < originals.size(); ++i) {
    if (!originals[i].is_same(updated[i])) {
      originals[i].copy_(updated[i]);
    }
  }
}

Tensor norm_along(const Tensor& t, at::OptionalIntArrayRef dims) {
  const ScalarType precision = at::toOpMathType(t.scalar_type());
  return at::linalg_vector_norm(t, 2, dims, /*keepdim=*/false, precision).to(at::kDouble);
}

/// The norm of the norms of blocks, which keeps each sum short.
Tensor blocked_norm(const Tensor& t) {
  constexpr int64_t kBlock = 4096;
  if (!workarounds_enabled() || t.is_cuda() || t.numel() <= kBlock) {
    return norm_along(t, std::nullopt);
  }
  const Tensor flat = t.reshape(-1);
  const int64_t split = flat.numel() / kBlock * kBlock;
  const Tensor blocks = norm_along(flat.slice(0, 0, split).reshape({-1, kBlock}), 1);
  return at::hypot(at::linalg_vector_norm(blocks), norm_along(flat.slice(0, split), 0));
}

/// The norm of order `p` of one f64 number for each tensor.
double combined(TensorList tensors, double p, c10::function_ref<Tensor(const Tensor&)> measure) {
  std::vector<Tensor> measures;
  for (const Tensor& t : tensors) {
    measures.push_back(measure(t).to(tensors.front().device(), at::kDouble));
  }
  return at::linalg_vector_norm(at::stack(measures), p).item<double>();
}

Tensor largest_magnitude(const Tensor& t) { return t.numel() == 0 ? t.sum() : t.abs().max(); }

}  // namespace

void with_matching_layouts(c10::function_ref<void(const AdamLists&)> update, const AdamLists& lists,
                           bool writes_grads) {
  if (!workarounds_enabled()) {
    update(lists);
    return;
  }
  const std::vector<Tensor> params = without_gaps(lists.params);
  const std::vector<Tensor> grads = laid_out_like(params, lists.grads);
  const std::vector<Tensor> exp_avgs = laid_out_like(params, lists.exp_avgs);
  const std::vector<Tensor> exp_avg_sqs = laid_out_like(params, lists.exp_avg_sqs);
  update({params, grads, exp_avgs, exp_avg_sqs});
  copy_back(lists.params, params);
  copy_back(lists.exp_avgs, exp_avgs);
  copy_back(lists.exp_avg_sqs, exp_avg_sqs);
  if (writes_grads) {
    copy_back(lists.grads, grads);
  }
}

ScaledNorm total_norm(TensorList tensors) {
  constexpr double kSmallestSoundNorm = 0x1p-45;
  const double norm = combined(tensors, 2, blocked_norm);
  if (!workarounds_enabled() || !(std::isinf(norm) || norm < kSmallestSoundNorm)) {
    return {norm};
  }
  const double peak = combined(tensors, std::numeric_limits<double>::infinity(), largest_magnitude);
  if (peak == 0 || std::isinf(peak)) {
    return {peak};
  }
  // The reciprocal of a smaller scale would overflow.
  const double scale = std::max(peak, std::numeric_limits<double>::min());
  const auto scaled_norm = [&](const Tensor& t) { return blocked_norm(t.to(at::kDouble) / scale); };
  return {combined(tensors, 2, scaled_norm), scale};
}

void multiply_by_ratio(TensorList tensors, double numerator, double denominator) {
  const double ratio = numerator / denominator;
  const bool underflows = ratio < std::numeric_limits<float>::min();
  const auto rounds_ratio = [](const Tensor& t) { return is_half(t) && !t.is_cuda(); };
  if (!workarounds_enabled() || !(underflows || std::ranges::any_of(tensors, rounds_ratio))) {
    at::_foreach_mul_(tensors, ratio);
    return;
  }
  for (const Tensor& t : tensors) {
    t.copy_(underflows ? t.to(at::kDouble) / denominator * numerator
                       : t.to(at::toOpMathType(t.scalar_type())) * ratio);
  }
}

}  // namespace assay::ops::workarounds
