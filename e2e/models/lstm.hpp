#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn {

/// An LSTM layer, and a linear layer at each position.
class LstmModel : public Model {
 public:
  explicit LstmModel(const NamedTensors& weights)
      : lstm_(weights, "lstm"), output_(weights, "output") {}

  [[nodiscard]] Tensor loss(const NamedTensors& batch) const override {
    return mean_squared_error(output_(lstm_(batch["inputs"])), batch["targets"]);
  }

  static Recipe recipe() {
    return {.name = "lstm",
            .plan = WeightPlan().lstm("lstm", kWidth, kWidth).linear("output", kWidth, kWidth),
            .batch = sequences,
            .build = build<LstmModel>,
            .optimizer = {.kind = OptimizerSettings::Kind::adamw, .lr = 1e-2, .weight_decay = 0.01},
            .max_norm = 0.135};
  }

 private:
  static constexpr std::int64_t kWidth = 32;

  static std::vector<Values> sequences(std::uint64_t seed) {
    return {draw({"inputs", {2, 8, kWidth}, kUnitVarianceRadius}, seed),
            draw({"targets", {2, 8, kWidth}, kUnitVarianceRadius}, seed)};
  }

  Lstm lstm_;
  Linear output_;
};

}  // namespace assay::nn
