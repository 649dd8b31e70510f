#include "ops/workarounds/shape.hpp"

#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "ops/workarounds/long_sums.hpp"

namespace assay::ops::workarounds {
namespace {

/// The engine casts what the node returns to the dtypes of its inputs.
struct WidenGradient : torch::autograd::FunctionPreHook {
  explicit WidenGradient(ScalarType dtype) : dtype(dtype) {}

  std::vector<Tensor> operator()(const std::vector<Tensor>& gradients) override {
    return detail::cast_floats(dtype, TensorList(gradients));
  }

  ScalarType dtype;
};

}  // namespace

Tensor summing_gradient_in_f32(Tensor result) {
  if (is_half(result) && workarounds_enabled() && result.grad_fn()) {
    result.grad_fn()->add_pre_hook(std::make_unique<WidenGradient>(at::kFloat));
  }
  return result;
}

Tensor summing_gradient_one_by_one(Tensor result, c10::function_ref<int64_t()> terms) {
  if (!result.grad_fn() || !drifts_in_f32(result, terms())) {
    return summing_gradient_in_f32(std::move(result));
  }
  result.grad_fn()->add_pre_hook(std::make_unique<WidenGradient>(at::kDouble));
  return result;
}

Tensor pad_from_edges(const Tensor& t, IntArrayRef padding, const char* mode) {
  const auto pad = [&](const Tensor& input) { return at::pad(input, padding, mode); };
  // Replication makes the most copies of an element: a corner fills a block.
  int64_t copies = 1;
  for (size_t i = 0; i + 1 < padding.size() && std::string_view(mode) == "replicate"; i += 2) {
    const int64_t along =
        1 + std::max<int64_t>(padding[i], 0) + std::max<int64_t>(padding[i + 1], 0);
    copies = saturating_product({copies, along});
  }
  return widen_long_gradient<AutocastOn::kEveryDevice>(copies, pad, t);
}

}  // namespace assay::ops::workarounds
