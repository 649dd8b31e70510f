#pragma once

// Pairs a value with another gradient than libtorch's.

#include <c10/core/GradMode.h>

#include <functional>
#include <utility>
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

/// In a formula: whether the gradient that it makes will be differentiated in turn.
inline bool is_differentiated_again() { return c10::GradMode::is_enabled(); }

/// In a formula: `fresh * factor`, in place unless a second derivative may need `fresh`.
inline Tensor times(const Tensor& fresh, const Tensor& factor) {
  return is_differentiated_again() ? fresh * factor : fresh.mul_(factor);
}

/// In a formula: libtorch's own gradient of `function` at `t`.
Tensor gradient_by_autograd(UnaryFunction function, const Tensor& upstream, const Tensor& t);

/// The formula `opaque`, which autograd cannot follow. Its own derivatives are those of `traced`.
template <class Opaque, class Traced>
auto differentiable_as(Opaque opaque, Traced traced) {
  return
      [opaque = std::move(opaque), traced = std::move(traced)](const auto&... tensors) -> Tensor {
        if (!is_differentiated_again()) {
          return opaque(tensors...);
        }
        return with_gradient_of(traced(tensors...), opaque(tensors.detach()...));
      };
}

/// Returns `result`, whose gradient is then refused if it is to be differentiated in turn.
Tensor differentiable_once(Tensor result);

}  // namespace assay::ops::workarounds
