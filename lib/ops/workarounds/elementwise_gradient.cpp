#include "ops/workarounds/elementwise_gradient.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <utility>

#include "ops/workarounds/switch.hpp"

namespace assay::ops::workarounds {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Formula : torch::CustomClassHolder {
  explicit Formula(ElementwiseGradient gradient) : gradient(std::move(gradient)) {}

  ElementwiseGradient gradient;
};

struct ElementwiseFormula : torch::autograd::Function<ElementwiseFormula> {
  static Tensor forward(AutogradContext* context, const Tensor& t, Elementwise function,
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

Tensor with_gradient(Elementwise function, ElementwiseGradient gradient, const Tensor& t) {
  if (!is_differentiated(t) || !workarounds_enabled()) {
    return function(t);
  }
  return ElementwiseFormula::apply(t, function, c10::make_intrusive<Formula>(std::move(gradient)));
}

}  // namespace assay::ops::workarounds
