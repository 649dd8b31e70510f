// The parts of a training step that a CUDA graph can capture. Whatever changes from step to step is
// a tensor on the device. Its value is checked only on the CPU, since reading it elsewhere waits.

#include "ops/workarounds/families/updates/step.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"
#include "ops/declarations.hpp"
#include "ops/families/update_lists.hpp"
#include "ops/workarounds/families/updates/clip.hpp"
#include "ops/workarounds/families/updates/optim.hpp"

namespace assay::ops {
namespace {

/// A 0-d tensor of this dtype on this device, or an absent one.
void check_control(const Tensor& t, DtypeSet dtype, Device device, Name name) {
  if (t.defined()) {
    check_dtype(t, dtype, name);
    check_rank(t, 0, 0, name);
    check_device(t, device, name);
  }
}

void check_all_on(TensorList tensors, Device device, const char* name) {
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    check_device(tensors[i], device, {name, i});
  }
}

template <class Number>
void check_not_negative_on_host(const Tensor& control, Name name) {
  if (control.is_cpu()) {
    check_not_negative(*control.const_data_ptr<Number>(), name);
  }
}

void check_scale(const Tensor& scale) {
  check_control(scale, kF32, scale.device(), "scale");
  if (scale.is_cpu()) {
    const float value = *scale.const_data_ptr<float>();
    require(value > 0 && std::isfinite(value),
            "expected scale to be positive and finite but received ", value);
  }
}

/// `steps` is empty for an optimizer that counts none.
void check_update(const UpdateLists& lists, TensorList steps, const Tensor& lr,
                  const Tensor& found_inf) {
  const Device device = lists.params.empty() ? lr.device() : lists.params.front().device();
  check_all_on(lists.params, device, "params");
  check_control(lr, kF32, device, "lr");
  check_not_negative_on_host<float>(lr, "lr");
  check_control(found_inf, kF32, device, "found_inf");
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    check_control(steps[i], kF32, device, {"steps", i});
    check_not_negative_on_host<float>(steps[i], {"steps", i});
  }
  Destinations destinations = checked_destinations(lists, /*writes_grads=*/false);
  destinations.add(steps, "steps");
  destinations.add_source(lr, "lr");
  destinations.add_source(found_inf, "found_inf");
  destinations.check_distinct();
}

/// `found_inf` as 0 or 1, or nothing if the update is sure to happen. The kernels skip only on
/// exactly 1, but a sum of the flags of several ranks may be more.
std::optional<Tensor> skip_flag(const Tensor& found_inf) {
  if (!found_inf.defined() || (found_inf.is_cpu() && *found_inf.const_data_ptr<float>() == 0)) {
    return std::nullopt;
  }
  return found_inf.ne(0).to(at::kFloat);
}

void count_step(TensorList steps, const std::optional<Tensor>& skipped) {
  if (skipped) {
    at::_foreach_add_(steps, at::rsub(*skipped, 1));
  } else if (steps.front().is_cpu()) {
    // For a small model, a dispatched addition for each parameter costs as much as the update.
    for (const Tensor& step : steps) {
      *step.mutable_data_ptr<float>() += 1;
    }
  } else {
    at::_foreach_add_(steps, 1);
  }
  bump_versions(steps);
}

void update_with_adam(Decay decay, const UpdateLists& lists, TensorList steps, const Tensor& lr,
                      double beta1, double beta2, double eps, double weight_decay,
                      const Tensor& found_inf) {
  check_adam_numbers(beta1, beta2, eps, weight_decay);
  check_update(lists, steps, lr, found_inf);
  using Kernel = void (*)(TensorList, TensorList, TensorList, TensorList, TensorList, TensorList,
                          const Tensor&, double, double, double, double, bool, bool,
                          const std::optional<Tensor>&, const std::optional<Tensor>&);
  const Kernel kernel = decay == Decay::kL2 ? Kernel{at::_fused_adam_} : Kernel{at::_fused_adamw_};
  const at::NoGradGuard no_grad;
  const std::optional<Tensor> skipped = skip_flag(found_inf);
  for_each_run(lists.params, [&](size_t start, size_t count) {
    const TensorList own_steps = steps.slice(start, count);
    const auto update = [&](const UpdateLists& ready) {
      count_step(own_steps, skipped);
      kernel(ready.params, ready.grads, ready.states[0].tensors, ready.states[1].tensors,
             /*max_exp_avg_sqs=*/{}, own_steps, lr, beta1, beta2, weight_decay, eps,
             /*amsgrad=*/false, /*maximize=*/false, /*grad_scale=*/std::nullopt, skipped);
    };
    workarounds::with_adam_operands(update, lists.slice(start, count), /*writes_grads=*/false, eps);
  });
  bump_versions(lists);
}

}  // namespace

void capturable_sgd_(TensorList params, TensorList grads, TensorList momentum_buffers,
                     const Tensor& lr, double momentum, double weight_decay,
                     const Tensor& found_inf) {
  check_not_negative(momentum, "momentum");
  check_not_negative(weight_decay, "weight_decay");
  const size_t buffer_count = momentum == 0 ? 0 : params.size();
  require(momentum_buffers.size() == buffer_count, "expected ", buffer_count,
          " momentum_buffers for a momentum of ", momentum, " but received ",
          momentum_buffers.size());
  UpdateLists lists{params, grads, {}};
  if (momentum != 0) {
    lists.states.push_back({momentum_buffers, "momentum_buffers"});
  }
  check_update(lists, /*steps=*/{}, lr, found_inf);
  const at::NoGradGuard no_grad;
  const std::optional<Tensor> skipped = skip_flag(found_inf);
  const auto update = [&](const UpdateLists& ready) {
    const TensorList buffers = ready.states.empty() ? TensorList() : ready.states[0].tensors;
    at::_fused_sgd_(ready.params, ready.grads, buffers, weight_decay, momentum, lr,
                    /*dampening=*/0, /*nesterov=*/false, /*maximize=*/false,
                    /*is_first_step=*/false, /*grad_scale=*/std::nullopt, skipped);
  };
  for_each_run(params, [&](size_t start, size_t count) {
    workarounds::with_sgd_operands(update, lists.slice(start, count));
  });
  bump_versions(lists);
}

void capturable_adam_(TensorList params, TensorList grads, TensorList exp_avgs,
                      TensorList exp_avg_sqs, TensorList steps, const Tensor& lr, double beta1,
                      double beta2, double eps, double weight_decay, const Tensor& found_inf) {
  update_with_adam(Decay::kL2, adam_lists(params, grads, exp_avgs, exp_avg_sqs), steps, lr, beta1,
                   beta2, eps, weight_decay, found_inf);
}

void capturable_adamw_(TensorList params, TensorList grads, TensorList exp_avgs,
                       TensorList exp_avg_sqs, TensorList steps, const Tensor& lr, double beta1,
                       double beta2, double eps, double weight_decay, const Tensor& found_inf) {
  update_with_adam(Decay::kDecoupled, adam_lists(params, grads, exp_avgs, exp_avg_sqs), steps, lr,
                   beta1, beta2, eps, weight_decay, found_inf);
}

Tensor clip_grads_(TensorList grads, double max_norm) {
  check_not_empty(grads, "grads");
  check_not_negative(max_norm, "max_norm");
  check_all_on(grads, grads.front().device(), "grads");
  Destinations destinations;
  destinations.add(grads, "grads");
  destinations.check_distinct();
  const auto is_f64 = [](const Tensor& t) { return t.scalar_type() == at::kDouble; };
  const ScalarType dtype = std::ranges::all_of(grads, is_f64) ? at::kDouble : at::kFloat;
  const at::NoGradGuard no_grad;
  const Tensor norm =
      grads.front().is_cpu()
          ? at::scalar_tensor(workarounds::clip_on_host(grads, max_norm), at::kDouble)
          : workarounds::clip_on_device(grads, max_norm);
  bump_versions(grads);
  return norm.to(dtype);
}

Tensor unscale_grads_(TensorList grads, const Tensor& scale) {
  check_scale(scale);
  check_all_on(grads, scale.device(), "grads");
  Destinations destinations;
  destinations.add(grads, "grads");
  destinations.add_source(scale, "scale");
  destinations.check_distinct();
  const at::NoGradGuard no_grad;
  Tensor found_inf = at::zeros({}, scale.options());
  for_each_run(grads, [&](size_t start, size_t count) {
    workarounds::unscale(grads.slice(start, count), scale, found_inf);
  });
  bump_versions(grads);
  return found_inf;
}

void update_loss_scale_(const Tensor& scale, const Tensor& good_steps, const Tensor& found_inf,
                        double growth, double backoff, int64_t interval) {
  check_scale(scale);
  check_control(good_steps, kI32, scale.device(), "good_steps");
  check_not_negative_on_host<int32_t>(good_steps, "good_steps");
  check_control(found_inf, kF32, scale.device(), "found_inf");
  require(growth >= 1, "expected growth to be at least 1 but received ", growth);
  require(backoff > 0 && backoff <= 1, "expected backoff to be above 0 and at most 1 but received ",
          backoff);
  check_positive(interval, "interval");
  Destinations destinations;
  destinations.add(scale, "scale");
  destinations.add(good_steps, "good_steps");
  destinations.add_source(found_inf, "found_inf");
  destinations.check_distinct();
  const at::NoGradGuard no_grad;
  workarounds::keep_below_interval(good_steps, interval);
  Tensor count = good_steps;
  Tensor updated = scale;
  at::_amp_update_scale_(updated, count, found_inf, growth, backoff, interval);
  // A scale of zero could never grow again.
  scale.clamp_min_(std::numeric_limits<float>::min());
}

}  // namespace assay::ops
