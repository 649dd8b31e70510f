#pragma once

// Two ways to pair a value with another gradient: from a formula, or from a second computation.

#include <functional>

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/differentiated.hpp"

namespace assay::ops::workarounds {

using UnaryFunction = c10::function_ref<Tensor(const Tensor& input)>;
using GradientFormula = std::function<Tensor(const Tensor& upstream, const Tensor& input)>;

/// `function(t)`, differentiated by `gradient` instead of libtorch's formula.
/// The graph keeps `gradient`, so it must capture by value.
Tensor with_gradient(UnaryFunction function, GradientFormula gradient, const Tensor& t);

using PairGradientFormula =
    std::function<Tensor(const Tensor& upstream, const Tensor& a, const Tensor& b)>;

/// `value`, which is new and has no gradient yet, as a function of `a` and `b` with these two.
Tensor with_gradients(const Tensor& value, const Tensor& a, PairGradientFormula gradient_of_a,
                      const Tensor& b, PairGradientFormula gradient_of_b);

/// `value`, with the gradient of `carrier`, which has its shape and dtype.
Tensor with_gradient_of(const Tensor& carrier, const Tensor& value);

}  // namespace assay::ops::workarounds
