#include "ops/workarounds/mechanisms/gradient.hpp"

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "ops/errors.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Formula : torch::CustomClassHolder {
  Formula(Gradients gradients, size_t inputs) : gradients(std::move(gradients)), inputs(inputs) {}

  Gradients gradients;
  size_t inputs;
};

struct WithFormula : torch::autograd::Function<WithFormula> {
  /// Autograd takes only tensors that are present. Behind a pointer it does not see the others.
  static Tensor forward(AutogradContext* context, TensorList /*present*/, const TensorList* inputs,
                        Computation value, Gradients* gradients, Saves saves) {
    Tensor result = value();
    variable_list saved = inputs->vec();
    if (saves == Saves::result_too) {
      saved.push_back(result);
    }
    context->save_for_backward(std::move(saved));
    context->saved_data["formula"] = c10::IValue::make_capsule(
        c10::make_intrusive<Formula>(std::move(*gradients), inputs->size()));
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& upstream) {
    constexpr size_t kOtherArguments = 4;
    const auto formula =
        c10::static_intrusive_pointer_cast<Formula>(context->saved_data["formula"].toCapsule());
    Backward pass{upstream[0], context->get_saved_variables(), {}};
    for (size_t i = 0, edge = 0; i < formula->inputs; ++i) {
      pass.wanted.push_back(pass.saved[i].defined() && context->needs_input_grad(edge++));
    }
    const variable_list gradients = formula->gradients(pass);
    variable_list of_present;
    for (size_t i = 0; i < formula->inputs; ++i) {
      if (pass.saved[i].defined()) {
        of_present.push_back(pass.wanted[i] ? gradients.at(i) : Tensor());
      }
    }
    of_present.resize(of_present.size() + kOtherArguments);
    return of_present;
  }
};

}  // namespace

Tensor with_backward(Computation value, TensorList inputs, Gradients gradients, Saves saves) {
  if (std::ranges::none_of(inputs, is_differentiated)) {
    return value();
  }
  variable_list present;
  std::ranges::copy_if(inputs, std::back_inserter(present), &Tensor::defined);
  return WithFormula::apply(TensorList(present), &inputs, value, &gradients, saves);
}

Tensor with_gradient(UnaryFunction function, GradientFormula gradient, const Tensor& t) {
  if (!is_differentiated(t) || !workarounds_enabled()) {
    return function(t);
  }
  auto gradients = [gradient = std::move(gradient)](const Backward& pass) {
    // Under autocast the result may be wider than the input.
    return variable_list{gradient(pass.upstream, pass.saved[0].to(pass.upstream.scalar_type()))};
  };
  return with_backward([&] { return function(t); }, t, std::move(gradients));
}

Tensor with_gradients(const Tensor& value, const Tensor& a, PairGradientFormula gradient_of_a,
                      const Tensor& b, PairGradientFormula gradient_of_b) {
  auto gradients = [of_a = std::move(gradient_of_a),
                    of_b = std::move(gradient_of_b)](const Backward& pass) {
    const auto gradient = [&](size_t input, const PairGradientFormula& formula) {
      return pass.wanted[input] ? formula(pass.upstream, pass.saved[0], pass.saved[1]) : Tensor();
    };
    return variable_list{gradient(0, of_a), gradient(1, of_b)};
  };
  return with_backward([&] { return value; }, {a, b}, std::move(gradients));
}

Tensor with_gradient_of(const Tensor& carrier, const Tensor& value) {
  if (!is_differentiated(carrier)) {
    return value;
  }
  Tensor result = carrier.clone();
  result.detach().copy_(value);
  return result;
}

Tensor gradient_by_autograd(UnaryFunction function, const Tensor& upstream, const Tensor& t) {
  const bool again = is_differentiated_again();
  const c10::AutoGradMode records(true);
  const Tensor input = again && t.requires_grad() ? t : t.detach().requires_grad_();
  return torch::autograd::grad({function(input)}, {input}, {upstream}, again, again).front();
}

Tensor differentiable_once(Tensor result) {
  if (result.requires_grad()) {
    result.register_hook([](const Tensor& /*upstream*/) {
      if (is_differentiated_again()) {
        throw Unsupported("an op in the graph has no second derivative");
      }
    });
  }
  return result;
}

}  // namespace assay::ops::workarounds
