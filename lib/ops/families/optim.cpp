#include "ops/workarounds/families/updates/optim.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"
#include "ops/declarations.hpp"
#include "ops/families/update_lists.hpp"
#include "ops/if_defined.hpp"
#include "ops/workarounds/families/updates/clip.hpp"

namespace assay::ops {
namespace {

struct AdamSettings {
  Decay decay;
  double lr;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  std::optional<Tensor> grad_scale;
  std::optional<Tensor> found_inf;
};

void check_step(int64_t step, Name name) {
  require(step >= 1, "expected ", name, " to be at least 1 but received ", step);
}

void check_scaler_value(const std::optional<Tensor>& t, TensorList params, Name name) {
  if (!t) {
    return;
  }
  check_dtype(*t, kF32, name);
  require(t->numel() == 1, "expected ", name, " to have one element but received shape ",
          t->sizes());
  for (const Tensor& param : params) {
    check_device(*t, param.device(), name);
  }
}

void check_numbers(const AdamSettings& settings) {
  check_not_negative(settings.lr, "lr");
  check_adam_numbers(settings.beta1, settings.beta2, settings.eps, settings.weight_decay);
}

void check_adam(const UpdateLists& lists, const AdamSettings& settings) {
  check_numbers(settings);
  check_scaler_value(settings.grad_scale, lists.params, "grad_scale");
  check_scaler_value(settings.found_inf, lists.params, "found_inf");
  Destinations destinations = checked_destinations(lists, settings.grad_scale.has_value());
  destinations.add_source(settings.grad_scale.value_or(Tensor()), "grad_scale");
  destinations.add_source(settings.found_inf.value_or(Tensor()), "found_inf");
  destinations.check_distinct();
}

/// Updates checked entries that share a dtype and a device.
void update_group(const UpdateLists& lists, IntArrayRef steps, const AdamSettings& settings) {
  const at::NoGradGuard no_grad;
  // Steps are filled on the device, not uploaded, and neighbours with one step share a tensor.
  std::vector<Tensor> step_tensors;
  for (size_t i = 0; i < steps.size(); ++i) {
    const bool repeated = i > 0 && steps[i] == steps[i - 1];
    step_tensors.push_back(
        repeated ? step_tensors.back()
                 : at::full({}, steps[i], lists.params[i].options().dtype(at::kFloat)));
  }
  using Kernel = void (*)(TensorList, TensorList, TensorList, TensorList, TensorList, TensorList,
                          double, double, double, double, double, bool, bool,
                          const std::optional<Tensor>&, const std::optional<Tensor>&);
  const Kernel kernel =
      settings.decay == Decay::kL2 ? Kernel{at::_fused_adam_} : Kernel{at::_fused_adamw_};
  const auto update = [&](const UpdateLists& ready) {
    kernel(ready.params, ready.grads, ready.states[0].tensors, ready.states[1].tensors,
           /*max_exp_avg_sqs=*/{}, step_tensors, settings.lr, settings.beta1, settings.beta2,
           settings.weight_decay, settings.eps, /*amsgrad=*/false, /*maximize=*/false,
           settings.grad_scale, settings.found_inf);
  };
  const bool writes_grads = settings.grad_scale.has_value();
  workarounds::with_adam_operands(update, lists, writes_grads, settings.eps);
  bump_versions(lists);
  if (writes_grads) {
    bump_versions(lists.grads);
  }
}

void fused_update(const UpdateLists& lists, IntArrayRef steps, const AdamSettings& settings) {
  check_adam(lists, settings);
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    check_step(steps[i], {"steps", i});
  }
  for_each_run(lists.params, [&](size_t start, size_t count) {
    update_group(lists.slice(start, count), steps.slice(start, count), settings);
  });
}

}  // namespace

void adam_step(const Tensor& param, const Tensor& grad, const Tensor& exp_avg,
               const Tensor& exp_avg_sq, double lr, double beta1, double beta2, double eps,
               double weight_decay, int64_t step) {
  const AdamSettings settings{Decay::kDecoupled,          lr, beta1, beta2, eps,
                              std::max(weight_decay, 0.0)};
  check_numbers(settings);
  check_step(step, "step");
  check_like(grad, param, "grad");
  check_like(exp_avg, param, "exp_avg");
  check_like(exp_avg_sq, param, "exp_avg_sq");
  Destinations destinations;
  destinations.add(param, "param");
  destinations.add(exp_avg, "exp_avg");
  destinations.add(exp_avg_sq, "exp_avg_sq");
  destinations.add_source(grad, "grad");
  destinations.check_distinct();
  update_group(adam_lists(param, grad, exp_avg, exp_avg_sq), step, settings);
}

void adam_step_batched(TensorList params, TensorList grads, TensorList exp_avgs,
                       TensorList exp_avg_sqs, at::ArrayRef<double> lrs, double beta1, double beta2,
                       double eps, double weight_decay, int64_t step) {
  const UpdateLists lists = adam_lists(params, grads, exp_avgs, exp_avg_sqs);
  AdamSettings settings{Decay::kDecoupled,          /*lr=*/0, beta1, beta2, eps,
                        std::max(weight_decay, 0.0)};
  check_adam(lists, settings);
  check_step(step, "step");
  for (int64_t i = 0; i < std::ssize(lrs); ++i) {
    check_not_negative(lrs[i], {"lrs", i});
  }
  for (size_t i = 0; i < lrs.size(); ++i) {
    settings.lr = lrs[i];
    update_group(lists.slice(i, 1), step, settings);
  }
}

void fused_adam_(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
                 double lr, double beta1, double beta2, double eps, double weight_decay,
                 IntArrayRef steps, const Tensor& grad_scale, const Tensor& found_inf) {
  fused_update(adam_lists(params, grads, exp_avgs, exp_avg_sqs), steps,
               {Decay::kL2, lr, beta1, beta2, eps, weight_decay, if_defined(grad_scale),
                if_defined(found_inf)});
}

void fused_adamw_(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
                  double lr, double beta1, double beta2, double eps, double weight_decay,
                  IntArrayRef steps, const Tensor& grad_scale, const Tensor& found_inf) {
  fused_update(adam_lists(params, grads, exp_avgs, exp_avg_sqs), steps,
               {Decay::kDecoupled, lr, beta1, beta2, eps, weight_decay, if_defined(grad_scale),
                if_defined(found_inf)});
}

double clip_grad_norm(TensorList params, double max_norm) {
  check_not_negative(max_norm, "max_norm");
  std::vector<Tensor> grads;
  Destinations destinations;
  for (int64_t i = 0; i < std::ssize(params); ++i) {
    if (Tensor grad = ops::grad(params[i]); grad.defined()) {
      destinations.add(grad, {"the grad of params", i});
      grads.push_back(std::move(grad));
    }
  }
  destinations.check_distinct();
  if (grads.empty()) {
    return 0;
  }
  const at::NoGradGuard no_grad;
  return workarounds::clip_on_host(grads, max_norm);
}

}  // namespace assay::ops
