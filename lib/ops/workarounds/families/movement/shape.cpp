#include "ops/workarounds/families/movement/shape.hpp"

#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "ops/workarounds/families/movement/index.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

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

/// Replication up to `shape` as look-ups, whose gradients do not drift in f64 either.
Tensor replicated(Tensor t, IntArrayRef padding, IntArrayRef shape) {
  for (int64_t pair = 0; pair < std::ssize(padding) / 2; ++pair) {
    const int64_t dim = t.dim() - 1 - pair;
    const Tensor places = at::arange(shape[dim], t.options().dtype(at::kLong)) - padding[2 * pair];
    t = workarounds::index_select(t, dim, places.clamp(0, t.size(dim) - 1));
  }
  return t;
}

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
  if (copies > kLongestCostlySum && t.scalar_type() == at::kDouble && is_differentiated(t) &&
      workarounds_enabled()) {
    // The plain call checks the arguments.
    return replicated(t, padding, pad(t.detach()).sizes());
  }
  return widen_long_gradient<AutocastOn::kEveryDevice>(copies, pad, t);
}

}  // namespace assay::ops::workarounds
