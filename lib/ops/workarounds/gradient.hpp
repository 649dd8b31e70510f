#pragma once

// Two ways to pair a value with another gradient: from a formula, or from a second computation.

#include <functional>

#include "ops/types.hpp"
#include "ops/workarounds/differentiated.hpp"

namespace assay::ops::workarounds {

using UnaryFunction = c10::function_ref<Tensor(const Tensor& input)>;
using GradientFormula = std::function<Tensor(const Tensor& upstream, const Tensor& input)>;

/// `function(t)`, differentiated by `gradient` instead of libtorch's formula.
/// The graph keeps `gradient`, so it must capture by value.
Tensor with_gradient(UnaryFunction function, GradientFormula gradient, const Tensor& t);

/// `value`, with the gradient of `carrier`, which has its shape and dtype.
Tensor with_gradient_of(const Tensor& carrier, const Tensor& value);

}  // namespace assay::ops::workarounds
