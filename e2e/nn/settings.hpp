#pragma once

#include <cstdint>
#include <optional>

namespace assay::nn {

struct OptimizerSettings {
  enum class Kind : std::uint8_t { sgd, adam, adamw };

  Kind kind = Kind::adamw;
  double lr = 1e-3;
  /// Decoupled for AdamW, and added to the gradient by the others.
  double weight_decay = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
};

/// The scale backs off at an overflow, and grows after `interval` steps without one.
struct LossScaling {
  double scale = 65536;
  double growth = 2;
  double backoff = 0.5;
  std::int64_t interval = 2000;
};

enum class Half : std::uint8_t { f16, bf16 };

struct TrainerSettings {
  OptimizerSettings optimizer;
  /// The half type of the forward pass. Weights and their gradients stay in f32.
  std::optional<Half> autocast;
  std::optional<LossScaling> scaling;
  /// The largest joint norm of the gradients.
  std::optional<double> max_norm;
};

}  // namespace assay::nn
