#include "ops/workarounds/shape.hpp"

#include <torch/csrc/autograd/function.h>

#include <memory>

#include "ops/workarounds/widen_for_gradient.hpp"

namespace assay::ops::workarounds {
namespace {

/// The engine casts what the node returns to the dtypes of its inputs.
struct WidenGradient : torch::autograd::FunctionPreHook {
  std::vector<Tensor> operator()(const std::vector<Tensor>& gradients) override {
    return detail::cast_floats(at::kFloat, TensorList(gradients));
  }
};

}  // namespace

Tensor summing_gradient_in_f32(Tensor result) {
  if (is_half(result) && workarounds_enabled() && result.grad_fn()) {
    result.grad_fn()->add_pre_hook(std::make_unique<WidenGradient>());
  }
  return result;
}

Tensor pad_from_edges(const Tensor& t, IntArrayRef padding, const char* mode) {
  const auto pad = [&](const Tensor& input) { return at::pad(input, padding, mode); };
  return widen_half_for_gradient<AutocastOn::kEveryDevice>(pad, t);
}

}  // namespace assay::ops::workarounds
