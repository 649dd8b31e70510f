#pragma once

#include <array>
#include <cmath>

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn::mlp_model {

/// Two layers that learn a linear function.
inline std::unique_ptr<Model> build(const NamedTensors& weights) {
  const Layer hidden = linear_layer(weights, "hidden");
  const Layer output = linear_layer(weights, "output");
  return std::make_unique<Model>([=](const NamedTensors& batch) {
    return mean_squared_error(output(hidden(batch["inputs"]).relu()), batch["targets"]);
  });
}

inline std::vector<Values> samples(std::uint64_t /*seed*/) {
  constexpr std::int64_t kSamples = 32;
  constexpr std::array kSlopes = {0.5, -0.3, 0.7, -0.2};
  Values inputs{"inputs", {kSamples, std::ssize(kSlopes)}};
  Values targets{"targets", {kSamples, 1}};
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    double target = 0.1;
    for (const double slope : kSlopes) {
      const double input = std::sin(0.07 * static_cast<double>(inputs.reals.size()));
      inputs.reals.push_back(static_cast<float>(input));
      target += slope * input;
    }
    targets.reals.push_back(static_cast<float>(target));
  }
  return {inputs, targets};
}

inline Recipe recipe() {
  return {.name = "mlp",
          .plan = WeightPlan().linear("hidden", 4, 16).linear("output", 16, 1),
          .batch = samples,
          .build = build,
          .optimizer = {.kind = OptimizerSettings::Kind::sgd, .lr = 0.05},
          .steps = 30,
          .max_norm = 0.2};
}

}  // namespace assay::nn::mlp_model
