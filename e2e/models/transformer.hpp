#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn {

/// One encoder block: attention, a residual, LayerNorm, an MLP and a second residual.
class Transformer : public Model {
 public:
  explicit Transformer(const NamedTensors& weights)
      : query_(weights, "query"),
        key_(weights, "key"),
        value_(weights, "value"),
        projection_(weights, "projection"),
        norm_(weights, "norm"),
        up_(weights, "up"),
        down_(weights, "down") {}

  [[nodiscard]] Tensor loss(const NamedTensors& batch) const override {
    const Tensor& inputs = batch["inputs"];
    const auto heads = [&](const Linear& layer) { return split_heads(layer(inputs), kHeads); };
    const Tensor attended = attention(heads(query_), heads(key_), heads(value_), /*causal=*/false);
    const Tensor normal = norm_(inputs + projection_(merge_heads(attended)));
    return mean_squared_error(normal + down_(up_(normal).relu()), batch["targets"]);
  }

  static Recipe recipe() {
    WeightPlan plan;
    for (const char* name : {"query", "key", "value", "projection"}) {
      plan.linear(name, kWidth, kWidth, /*bias=*/false);
    }
    plan.layer_norm("norm", kWidth).linear("up", kWidth, kWide).linear("down", kWide, kWidth);
    return {.name = "transformer",
            .plan = plan,
            .batch = sequences,
            .build = build<Transformer>,
            .optimizer = {.kind = OptimizerSettings::Kind::adamw, .lr = 1e-3, .weight_decay = 0.01},
            .max_norm = 0.65,
            .heads = kHeads};
  }

 private:
  static constexpr std::int64_t kWidth = 64;
  static constexpr std::int64_t kWide = 256;
  static constexpr std::int64_t kHeads = 4;

  static std::vector<Values> sequences(std::uint64_t seed) {
    return {draw({"inputs", {2, 8, kWidth}, kUnitVarianceRadius}, seed),
            draw({"targets", {2, 8, kWidth}, kUnitVarianceRadius}, seed)};
  }

  Linear query_;
  Linear key_;
  Linear value_;
  Linear projection_;
  LayerNorm norm_;
  Linear up_;
  Linear down_;
};

}  // namespace assay::nn
