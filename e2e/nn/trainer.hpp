#pragma once

#include <assay/assay.hpp>
#include <cstdint>
#include <functional>
#include <vector>

#include "e2e/nn/model.hpp"
#include "e2e/nn/settings.hpp"

namespace assay::nn {

/// SGD, Adam or AdamW, with all its state on the parameters' device.
class Optimizer {
 public:
  /// Takes at least one parameter, and makes them all require gradients.
  Optimizer(const std::vector<Tensor>& parameters, const OptimizerSettings& settings);

  /// Of the parameters that have one.
  [[nodiscard]] std::vector<Tensor> gradients() const;
  void clear_gradients() const;

  /// Updates the parameters that have a gradient, unless the 0-d `skip` is there and not 0.
  void step(const Tensor& skip = {}) const;

  /// Forgets its steps. The state keeps its memory, so a captured step stays valid.
  void reset() const;

  /// Every tensor that it holds, the parameters too.
  [[nodiscard]] std::vector<Tensor> state() const;

 private:
  /// SGD has only the parameter.
  struct Slot {
    Tensor parameter;
    Tensor first_moment;
    Tensor second_moment;
    Tensor steps;
  };

  OptimizerSettings settings_;
  Tensor lr_;
  std::vector<Slot> slots_;
};

enum class Phase : std::uint8_t { forward, backward, optimizer };

/// The training step of every model. It neither waits for the device nor copies to or from it, so
/// a graph can capture it.
class Trainer {
 public:
  struct Hooks {
    /// Must call `work`, which is one phase of a step.
    std::function<void(Phase, const std::function<void()>& work)> around_phase;
    /// Changes the gradients in place after backward: in data-parallel training, to their mean.
    std::function<void(const std::vector<Tensor>&)> share_gradients;
  };

  /// The model must outlive the trainer.
  Trainer(const Model& model, const NamedTensors& weights, const TrainerSettings& settings,
          Hooks hooks = {});

  /// Returns the loss before the update. The gradients stay until the next step.
  Tensor step(const NamedTensors& batch);

  [[nodiscard]] const Optimizer& optimizer() const { return optimizer_; }
  /// Undefined without loss scaling.
  [[nodiscard]] const Tensor& loss_scale() const { return loss_scale_; }
  /// The last step's, before clipping. Undefined without clipping.
  [[nodiscard]] const Tensor& gradient_norm() const { return gradient_norm_; }

  /// Every tensor that one step hands on to the next, the weights too.
  [[nodiscard]] std::vector<Tensor> state() const;

 private:
  [[nodiscard]] Tensor forward(const NamedTensors& batch) const;
  void update();

  const Model* model_;
  TrainerSettings settings_;
  Hooks hooks_;
  Device device_;
  Optimizer optimizer_;
  Tensor loss_scale_;
  Tensor good_steps_;
  Tensor gradient_norm_;
};

/// A trainer's whole step on one batch, captured in a CUDA graph. To train on other data, copy it
/// into the batch's tensors. The trainer and the batch must outlive this.
class CapturedStep {
 public:
  /// Leaves the weights and the optimizer as it found them.
  CapturedStep(Trainer& trainer, const NamedTensors& batch);

  /// Returns the loss, in a tensor that the next replay overwrites.
  [[nodiscard]] Tensor replay() const;

 private:
  Graph graph_;
  Tensor loss_;
};

/// Takes steps and undoes them, so that libraries make their plans and workspaces.
void warm_up(Trainer& trainer, const NamedTensors& batch, int steps);

}  // namespace assay::nn
