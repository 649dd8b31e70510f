#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn::transformer_model {

inline constexpr std::int64_t kWidth = 64;
inline constexpr std::int64_t kWide = 256;
inline constexpr std::int64_t kHeads = 4;

/// One encoder block: attention, a residual, LayerNorm, an MLP and a second residual.
inline std::unique_ptr<Model> build(const NamedTensors& weights) {
  const Layer query = linear_layer(weights, "query");
  const Layer key = linear_layer(weights, "key");
  const Layer value = linear_layer(weights, "value");
  const Layer projection = linear_layer(weights, "projection");
  const Layer norm = norm_layer(weights, "norm");
  const Layer up = linear_layer(weights, "up");
  const Layer down = linear_layer(weights, "down");
  return std::make_unique<Model>([=](const NamedTensors& batch) {
    const Tensor& inputs = batch["inputs"];
    const auto heads = [&](const Layer& layer) { return split_heads(layer(inputs), kHeads); };
    const Tensor attended = attention(heads(query), heads(key), heads(value), /*causal=*/false);
    const Tensor normal = norm(inputs + projection(merge_heads(attended)));
    return mean_squared_error(normal + down(up(normal).relu()), batch["targets"]);
  });
}

inline Recipe recipe() {
  WeightPlan plan;
  for (const char* name : {"query", "key", "value", "projection"}) {
    plan.linear(name, kWidth, kWidth, /*bias=*/false);
  }
  plan.layer_norm("norm", kWidth).linear("up", kWidth, kWide).linear("down", kWide, kWidth);
  return {.name = "transformer",
          .plan = plan,
          .batch = sequences<kWidth>,
          .build = build,
          .optimizer = {.kind = OptimizerSettings::Kind::adamw, .lr = 1e-3, .weight_decay = 0.01},
          .max_norm = 0.65,
          .heads = kHeads};
}

}  // namespace assay::nn::transformer_model
