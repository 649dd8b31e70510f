#include "ops/workarounds/optim.hpp"

#include <vector>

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

}  // namespace assay::ops::workarounds
