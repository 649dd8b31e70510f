#include "ops/workarounds/mechanisms/gradient.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <array>
#include <utility>

#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Formula : torch::CustomClassHolder {
  explicit Formula(GradientFormula gradient) : gradient(std::move(gradient)) {}

  GradientFormula gradient;
};

struct WithFormula : torch::autograd::Function<WithFormula> {
  static Tensor forward(AutogradContext* context, const Tensor& t, UnaryFunction function,
                        const c10::intrusive_ptr<Formula>& formula) {
    context->save_for_backward({t});
    context->saved_data["formula"] = c10::IValue::make_capsule(formula);
    return function(t);
  }

  static variable_list backward(AutogradContext* context, const variable_list& upstream) {
    const auto formula =
        c10::static_intrusive_pointer_cast<Formula>(context->saved_data["formula"].toCapsule());
    // Under autocast the result may be wider than the input.
    const Tensor input = context->get_saved_variables()[0].to(upstream[0].scalar_type());
    return {formula->gradient(upstream[0], input), Tensor(), Tensor()};
  }
};

struct PairFormulas : torch::CustomClassHolder {
  PairFormulas(PairGradientFormula of_a, PairGradientFormula of_b)
      : gradients{std::move(of_a), std::move(of_b)} {}

  std::array<PairGradientFormula, 2> gradients;
};

struct WithPairFormulas : torch::autograd::Function<WithPairFormulas> {
  /// Behind a pointer, autograd does not take the value for an input.
  static Tensor forward(AutogradContext* context, const Tensor& a, const Tensor& b,
                        const Tensor* value, const c10::intrusive_ptr<PairFormulas>& formulas) {
    context->save_for_backward({a, b});
    context->saved_data["formulas"] = c10::IValue::make_capsule(formulas);
    return *value;
  }

  static variable_list backward(AutogradContext* context, const variable_list& upstream) {
    const auto formulas = c10::static_intrusive_pointer_cast<PairFormulas>(
        context->saved_data["formulas"].toCapsule());
    const variable_list inputs = context->get_saved_variables();
    const auto gradient = [&](size_t input) {
      return context->needs_input_grad(input)
                 ? formulas->gradients.at(input)(upstream[0], inputs[0], inputs[1])
                 : Tensor();
    };
    return {gradient(0), gradient(1), Tensor(), Tensor()};
  }
};

}  // namespace

Tensor with_gradient(UnaryFunction function, GradientFormula gradient, const Tensor& t) {
  if (!is_differentiated(t) || !workarounds_enabled()) {
    return function(t);
  }
  return WithFormula::apply(t, function, c10::make_intrusive<Formula>(std::move(gradient)));
}

Tensor with_gradients(const Tensor& value, const Tensor& a, PairGradientFormula gradient_of_a,
                      const Tensor& b, PairGradientFormula gradient_of_b) {
  if (!is_differentiated(a) && !is_differentiated(b)) {
    return value;
  }
  return WithPairFormulas::apply(
      a, b, &value,
      c10::make_intrusive<PairFormulas>(std::move(gradient_of_a), std::move(gradient_of_b)));
}

Tensor with_gradient_of(const Tensor& carrier, const Tensor& value) {
  if (!is_differentiated(carrier)) {
    return value;
  }
  Tensor result = carrier.clone();
  result.detach().copy_(value);
  return result;
}

}  // namespace assay::ops::workarounds
