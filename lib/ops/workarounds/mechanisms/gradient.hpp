#pragma once

// Pairs a value with another gradient than libtorch's.

#include <c10/core/GradMode.h>

#include <functional>
#include <vector>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Whether `t` is present, and a call on it is recorded for a backward pass.
inline bool is_differentiated(const Tensor& t) {
  return t.defined() && t.requires_grad() && c10::GradMode::is_enabled();
}

/// What a formula for gradients is given.
struct Backward {
  Tensor upstream;
  /// The inputs, and then the result if it was asked for.
  std::vector<Tensor> saved;
  /// For each input, whether its gradient is needed.
  std::vector<bool> wanted;
};

using Computation = c10::function_ref<Tensor()>;
using Gradients = std::function<std::vector<Tensor>(const Backward&)>;

/// A result that is saved cannot be changed in place before the backward pass.
enum class Saves : uint8_t { inputs, result_too };

/// `value()` as a function of `inputs`, any of which may be absent, with a gradient for each from
/// `gradients`. The graph keeps that, so it must capture by value. So too in the forms below.
Tensor with_backward(Computation value, TensorList inputs, Gradients gradients,
                     Saves saves = Saves::inputs);

using UnaryFunction = c10::function_ref<Tensor(const Tensor& input)>;
using GradientFormula = std::function<Tensor(const Tensor& upstream, const Tensor& input)>;

/// `function(t)`, differentiated by `gradient`.
Tensor with_gradient(UnaryFunction function, GradientFormula gradient, const Tensor& t);

using PairGradientFormula =
    std::function<Tensor(const Tensor& upstream, const Tensor& a, const Tensor& b)>;

/// `value`, which is new and has no gradient yet, as a function of `a` and `b` with these two.
Tensor with_gradients(const Tensor& value, const Tensor& a, PairGradientFormula gradient_of_a,
                      const Tensor& b, PairGradientFormula gradient_of_b);

/// `value`, with the gradient of `carrier`, which has its shape and dtype.
Tensor with_gradient_of(const Tensor& carrier, const Tensor& value);

}  // namespace assay::ops::workarounds
