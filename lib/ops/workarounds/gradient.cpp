#include "ops/workarounds/gradient.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <utility>

#include "ops/workarounds/switch.hpp"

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

}  // namespace

Tensor with_gradient(UnaryFunction function, GradientFormula gradient, const Tensor& t) {
  if (!is_differentiated(t) || !workarounds_enabled()) {
    return function(t);
  }
  return WithFormula::apply(t, function, c10::make_intrusive<Formula>(std::move(gradient)));
}

Tensor with_gradient_of(const Tensor& carrier, const Tensor& value) {
  if (!carrier.requires_grad()) {
    return value;
  }
  Tensor result = carrier.clone();
  result.detach().copy_(value);
  return result;
}

}  // namespace assay::ops::workarounds
