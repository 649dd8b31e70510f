#pragma once

#include <array>
#include <cmath>

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn {

/// Two layers that learn a linear function.
class Mlp : public Model {
 public:
  explicit Mlp(const NamedTensors& weights)
      : hidden_(weights, "hidden"), output_(weights, "output") {}

  [[nodiscard]] Tensor loss(const NamedTensors& batch) const override {
    return mean_squared_error(output_(hidden_(batch["inputs"]).relu()), batch["targets"]);
  }

  static Recipe recipe() {
    return {.name = "mlp",
            .plan = WeightPlan().linear("hidden", 4, 16).linear("output", 16, 1),
            .batch = samples,
            .build = build<Mlp>,
            .optimizer = {.kind = OptimizerSettings::Kind::sgd, .lr = 0.05},
            .steps = 30,
            .max_norm = 0.2};
  }

 private:
  static std::vector<Values> samples(std::uint64_t /*seed*/) {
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

  Linear hidden_;
  Linear output_;
};

}  // namespace assay::nn
