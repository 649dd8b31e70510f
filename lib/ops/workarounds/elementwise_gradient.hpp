#pragma once

#include <c10/core/GradMode.h>

#include <functional>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

using Elementwise = c10::function_ref<Tensor(const Tensor& input)>;
using ElementwiseGradient = std::function<Tensor(const Tensor& upstream, const Tensor& input)>;

/// `function(t)`, differentiated by `gradient` instead of libtorch's formula.
/// The graph keeps `gradient`, so it must capture by value.
Tensor with_gradient(Elementwise function, ElementwiseGradient gradient, const Tensor& t);

/// Whether a call on `t` is recorded for a backward pass.
inline bool is_differentiated(const Tensor& t) {
  return t.requires_grad() && c10::GradMode::is_enabled();
}

}  // namespace assay::ops::workarounds
