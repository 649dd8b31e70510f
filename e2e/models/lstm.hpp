#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn::lstm_model {

inline constexpr std::int64_t kWidth = 32;

/// An LSTM layer, and a linear layer at each position.
inline std::unique_ptr<Model> build(const NamedTensors& weights) {
  const Layer recurrent = lstm_layer(weights, "lstm");
  const Layer output = linear_layer(weights, "output");
  return std::make_unique<Model>([=](const NamedTensors& batch) {
    return mean_squared_error(output(recurrent(batch["inputs"])), batch["targets"]);
  });
}

inline Recipe recipe() {
  return {.name = "lstm",
          .plan = WeightPlan().lstm("lstm", kWidth, kWidth).linear("output", kWidth, kWidth),
          .batch = sequences<kWidth>,
          .build = build,
          .optimizer = {.kind = OptimizerSettings::Kind::adamw, .lr = 1e-2, .weight_decay = 0.01},
          .max_norm = 0.135};
}

}  // namespace assay::nn::lstm_model
