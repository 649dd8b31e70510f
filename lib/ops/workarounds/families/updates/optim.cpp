#include "ops/workarounds/families/updates/optim.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/checks/dtypes.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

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

void with_matching_layouts(Update update, const UpdateLists& lists, bool writes_grads) {
  if (!workarounds_enabled() || are_laid_out_alike(lists)) {
    update(lists);
    return;
  }
  update_through_copies(update, lists, writes_grads, lists.params.front().scalar_type());
}

}  // namespace

void with_adam_operands(Update update, const UpdateLists& lists, bool writes_grads, double eps) {
  const bool leaves_f32 = eps != 0 && !std::isnormal(static_cast<float>(eps));
  if (leaves_f32 && workarounds_enabled()) [[unlikely]] {
    update_through_copies(update, lists, writes_grads, at::kDouble);
    return;
  }
  with_matching_layouts(update, lists, writes_grads);
}

void with_sgd_operands(Update update, const UpdateLists& lists) {
  const Tensor& first = lists.params.front();
  if (workarounds_enabled() && is_half(first) && !first.is_cuda()) {
    update_through_copies(update, lists, /*writes_grads=*/false, at::kFloat);
    return;
  }
  with_matching_layouts(update, lists, /*writes_grads=*/false);
}

}  // namespace assay::ops::workarounds
