#pragma once

#include <assay/assay.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "e2e/nn/trainer.hpp"
#include "harness/c_worker/tensors.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::e2e {

/// Writes what happens in a training run into an outcome. One at a time.
class Watch {
 public:
  /// Installs `api` for the C++ header, such that every tensor passes the watch as it is released.
  Watch(const harness::Tensors& tensors, Api api, harness::Outcome& outcome);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Steps count from 1. Before the first, only transfers and misplaced tensors are noted.
  void begin_step() { ++step_; }
  [[nodiscard]] int step() const { return step_; }

  /// Runs `work`, and notes its transfers and the intermediate tensors that are off the device.
  void observe(std::string_view phase, const std::function<void()>& work);
  /// For a trainer's hook.
  void observe(nn::Phase phase, const std::function<void()>& work);

  /// Adds the live handles and the device's memory to the outputs.
  void measure_resources();
  /// Notes weights without a gradient, and weights, gradients or state off the device.
  void inspect(const nn::NamedTensors& weights, const nn::Trainer& trainer);
  void require_half_activations();

  /// Adds an output of this step.
  void keep(std::string_view what, std::string_view weight, harness::Array values);
  void keep(std::string_view what, std::string_view weight, const Tensor& tensor);

 private:
  static void release(AssayTensor tensor);
  void see_intermediate(AssayTensor tensor);
  void require_on_device(AssayTensor tensor, std::string_view what, std::string_view which);
  void keep_count(std::string_view what, std::int64_t count);

  const harness::Tensors* tensors_;
  harness::Outcome* outcome_;
  int step_ = 0;
  /// Empty between phases.
  std::string_view phase_;
  bool saw_half_ = false;
};

}  // namespace assay::e2e
