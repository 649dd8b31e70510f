#include "ops/workarounds/optim.hpp"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ops/dtypes.hpp"
#include "ops/workarounds/dense.hpp"
#include "ops/workarounds/switch.hpp"
#include "ops/workarounds/vector_norm.hpp"

namespace assay::ops::workarounds {
namespace {

bool have_equal_strides(TensorList models, TensorList tensors) {
  return std::ranges::equal(models, tensors, {}, &Tensor::strides, &Tensor::strides);
}

bool are_laid_out_alike(const UpdateLists& lists) {
  const auto is_like_params = [&](const UpdateLists::State& state) {
    return have_equal_strides(lists.params, state.tensors);
  };
  return std::ranges::all_of(lists.params, &Tensor::is_non_overlapping_and_dense) &&
         have_equal_strides(lists.params, lists.grads) &&
         std::ranges::all_of(lists.states, is_like_params);
}

/// Each tensor with the strides and the dtype of its model: itself if it has them, or else a copy.
std::vector<Tensor> made_like(TensorList models, TensorList tensors) {
  std::vector<Tensor> alike = tensors.vec();
  for (size_t i = 0; i < alike.size(); ++i) {
    if (alike[i].strides() != models[i].strides() || alike[i].dtype() != models[i].dtype()) {
      alike[i] = at::empty_like(models[i]).copy_(tensors[i]);
    }
  }
  return alike;
}

void copy_back(TensorList originals, TensorList updated) {
  for (size_t i = 0; i < originals.size(); ++i) {
    if (!originals[i].is_same(updated[i])) {
      originals[i].copy_(updated[i]);
    }
  }
}

void update_through_copies(Update update, const UpdateLists& lists, bool writes_grads,
                           ScalarType dtype) {
  std::vector<Tensor> params;
  params.reserve(lists.params.size());
  for (const Tensor& param : lists.params) {
    params.push_back((param.is_non_overlapping_and_dense() ? param : param.contiguous()).to(dtype));
  }
  const std::vector<Tensor> grads = made_like(params, lists.grads);
  UpdateLists copies{params, grads, lists.states};
  std::vector<std::vector<Tensor>> states(lists.states.size());
  for (size_t i = 0; i < states.size(); ++i) {
    states[i] = made_like(params, lists.states[i].tensors);
    copies.states[i].tensors = states[i];
  }
  update(copies);
  copy_back(lists.params, params);
  for (size_t i = 0; i < states.size(); ++i) {
    copy_back(lists.states[i].tensors, states[i]);
  }
  if (writes_grads) {
    copy_back(lists.grads, grads);
  }
}

Tensor norm_along(const Tensor& t, at::OptionalIntArrayRef dims) {
  const ScalarType precision = at::toOpMathType(t.scalar_type());
  return at::linalg_vector_norm(t, 2, dims, /*keepdim=*/false, precision).to(at::kDouble);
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

/// A norm in two factors, because their product may overflow.
struct ScaledNorm {
  double relative;
  double scale = 1;

  [[nodiscard]] double value() const { return relative * scale; }
};

/// The L2 norm of all the tensors, unless squares overflow or underflow.
double unscaled_norm(TensorList tensors) {
  double squares = 0;
  std::vector<Tensor> others;
  for (const Tensor& t : tensors) {
    if (suits_loops(t)) {
      squares += sum_of_squares(elements<float>(t));
    } else {
      others.push_back(t);
    }
  }
  const double others_norm = others.empty() ? 0 : combined(others, 2, blocked_norm);
  return std::sqrt(squares + (others_norm * others_norm));
}

ScaledNorm total_norm(TensorList tensors) {
  constexpr double kSmallestSoundNorm = 0x1p-45;
  const double norm = unscaled_norm(tensors);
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

}  // namespace

void with_matching_layouts(Update update, const UpdateLists& lists, bool writes_grads) {
  if (!workarounds_enabled() || are_laid_out_alike(lists)) {
    update(lists);
    return;
  }
  update_through_copies(update, lists, writes_grads, lists.params.front().scalar_type());
}

void with_sgd_operands(Update update, const UpdateLists& lists) {
  const Tensor& first = lists.params.front();
  if (workarounds_enabled() && is_half(first) && !first.is_cuda()) {
    update_through_copies(update, lists, /*writes_grads=*/false, at::kFloat);
    return;
  }
  with_matching_layouts(update, lists, /*writes_grads=*/false);
}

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

double clip_on_host(TensorList grads, double max_norm) {
  const ScaledNorm norm = total_norm(grads);
  if (norm.value() > max_norm) {
    const double padded = norm.relative + (kNormPadding / norm.scale);
    multiply_by_ratio(grads, max_norm / padded, norm.scale);
  }
  return norm.value();
}

}  // namespace assay::ops::workarounds
