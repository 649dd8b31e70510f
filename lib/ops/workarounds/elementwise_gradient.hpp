#pragma once

#include <functional>

#include "ops/types.hpp"
#include "ops/workarounds/differentiated.hpp"

namespace assay::ops::workarounds {

using Elementwise = c10::function_ref<Tensor(const Tensor& input)>;
using ElementwiseGradient = std::function<Tensor(const Tensor& upstream, const Tensor& input)>;

/// `function(t)`, differentiated by `gradient` instead of libtorch's formula.
/// The graph keeps `gradient`, so it must capture by value.
Tensor with_gradient(Elementwise function, ElementwiseGradient gradient, const Tensor& t);

}  // namespace assay::ops::workarounds
