#include "e2e/nn/trainer.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace assay::nn {
namespace {

using Kind = OptimizerSettings::Kind;

std::vector<Tensor> defined_among(std::vector<Tensor> tensors) {
  std::erase_if(tensors, [](const Tensor& tensor) { return !tensor.defined(); });
  return tensors;
}

Device device_of(const std::vector<Tensor>& parameters) {
  if (parameters.empty()) {
    throw Error("[optimizer] expected at least one parameter but received none");
  }
  return parameters.front().device();
}

}  // namespace

Optimizer::Optimizer(const std::vector<Tensor>& parameters, const OptimizerSettings& settings)
    : settings_(settings), lr_(full({}, settings.lr, DType::f32, device_of(parameters))) {
  for (const Tensor& parameter : parameters) {
    parameter.set_requires_grad(true);
    slots_.push_back(settings.kind == Kind::sgd ? Slot{parameter}
                                                : Slot{parameter, zeros_like(parameter),
                                                       zeros_like(parameter), zeros_like(lr_)});
  }
}

std::vector<Tensor> Optimizer::gradients() const {
  std::vector<Tensor> gradients(slots_.size());
  std::ranges::transform(slots_, gradients.begin(),
                         [](const Slot& slot) { return slot.parameter.grad(); });
  return defined_among(std::move(gradients));
}

void Optimizer::clear_gradients() const {
  for (const Slot& slot : slots_) {
    slot.parameter.zero_grad_set_to_none();
  }
}

void Optimizer::step(const Tensor& skip) const {
  std::vector<Tensor> parameters;
  std::vector<Tensor> gradients;
  std::vector<Tensor> first_moments;
  std::vector<Tensor> second_moments;
  std::vector<Tensor> steps;
  for (const Slot& slot : slots_) {
    if (Tensor gradient = slot.parameter.grad(); gradient.defined()) {
      parameters.push_back(slot.parameter);
      gradients.push_back(std::move(gradient));
      first_moments.push_back(slot.first_moment);
      second_moments.push_back(slot.second_moment);
      steps.push_back(slot.steps);
    }
  }
  const NoGrad no_grad;
  if (settings_.kind == Kind::sgd) {
    capturable_sgd_(parameters, gradients, /*momentum_buffers=*/{}, lr_, /*momentum=*/0,
                    settings_.weight_decay, skip);
    return;
  }
  const auto adam = settings_.kind == Kind::adam ? capturable_adam_ : capturable_adamw_;
  adam(parameters, gradients, first_moments, second_moments, steps, lr_, settings_.beta1,
       settings_.beta2, settings_.eps, settings_.weight_decay, skip);
}

void Optimizer::reset() const {
  for (const Slot& slot : slots_) {
    foreach_zero_(defined_among({slot.first_moment, slot.second_moment, slot.steps}));
  }
}

std::vector<Tensor> Optimizer::state() const {
  std::vector<Tensor> state = {lr_};
  for (const Slot& slot : slots_) {
    state.insert(state.end(), {slot.parameter, slot.first_moment, slot.second_moment, slot.steps});
  }
  return defined_among(std::move(state));
}

Trainer::Trainer(const Model& model, const NamedTensors& weights, const TrainerSettings& settings,
                 Hooks hooks)
    : model_(&model),
      settings_(settings),
      hooks_(std::move(hooks)),
      device_(device_of(weights.tensors())),
      optimizer_(weights.tensors(), settings.optimizer) {
  if (settings.scaling) {
    loss_scale_ = full({}, settings.scaling->scale, DType::f32, device_);
    good_steps_ = zeros({}, DType::i32, device_);
  }
}

Tensor Trainer::step(const NamedTensors& batch) {
  const auto perform = [this](Phase phase, const auto& work) {
    hooks_.around_phase ? hooks_.around_phase(phase, work) : work();
  };
  optimizer_.clear_gradients();
  Tensor loss;
  perform(Phase::forward, [&] { loss = forward(batch); });
  perform(Phase::backward, [&] { backward(settings_.scaling ? loss * loss_scale_ : loss); });
  if (hooks_.share_gradients) {
    hooks_.share_gradients(optimizer_.gradients());
  }
  perform(Phase::optimizer, [&] { update(); });
  // With its history, the loss would tie the next step's gradients to this step's stream.
  return loss.detach();
}

Tensor Trainer::forward(const NamedTensors& batch) const {
  std::optional<Autocast> autocast;
  if (settings_.autocast) {
    autocast.emplace(device_.type, settings_.autocast == Half::f16 ? DType::f16 : DType::bf16);
  }
  return model_->loss(batch);
}

void Trainer::update() {
  const std::optional<LossScaling>& scaling = settings_.scaling;
  const Tensor overflowed =
      scaling ? unscale_grads_(optimizer_.gradients(), loss_scale_) : Tensor();
  if (settings_.max_norm) {
    gradient_norm_ = clip_grads_(optimizer_.gradients(), *settings_.max_norm);
  }
  optimizer_.step(overflowed);
  if (scaling) {
    update_loss_scale_(loss_scale_, good_steps_, overflowed, scaling->growth, scaling->backoff,
                       scaling->interval);
  }
}

std::vector<Tensor> Trainer::state() const {
  std::vector<Tensor> state = optimizer_.state();
  state.insert(state.end(), {loss_scale_, good_steps_});
  return defined_among(std::move(state));
}

void warm_up(Trainer& trainer, const NamedTensors& batch, int steps) {
  const std::vector<Tensor> state = trainer.state();
  std::vector<Tensor> saved(state.size());
  std::ranges::transform(state, saved.begin(), [](const Tensor& t) { return t.detach().copy(); });
  for (int step = 0; step < steps; ++step) {
    trainer.step(batch);
  }
  const NoGrad no_grad;
  for (std::size_t index = 0; index < state.size(); ++index) {
    state[index].copy_(saved[index]);
  }
}

CapturedStep::CapturedStep(Trainer& trainer, const NamedTensors& batch) {
  constexpr int kWarmUpSteps = 3;
  const Device device = batch.tensors().front().device();
  const DeviceGuard on_device(device.index);
  // A capture cannot use the default stream, so the warm-up must not tie anything to it.
  device_synchronize(device);
  {
    const StreamGuard on_side_stream(Stream::create(device.index), device.index);
    warm_up(trainer, batch, kWarmUpSteps);
    device_synchronize(device);
  }
  // The step drops its gradients first. So they come from the graph's pool, and every replay
  // overwrites them in place.
  graph_ = Graph::capture([&] { loss_ = trainer.step(batch); });
}

Tensor CapturedStep::replay() const {
  graph_.replay();
  return loss_;
}

}  // namespace assay::nn
