#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn::cnn_model {

inline constexpr std::int64_t kSide = 32;
inline constexpr std::int64_t kWindow = 4;
inline constexpr std::int64_t kClasses = 10;

/// A convolution, pooling and a linear classifier.
inline std::unique_ptr<Model> build(const NamedTensors& weights) {
  const Layer convolution = convolution_layer(weights, "conv");
  const Layer classifier = linear_layer(weights, "classifier");
  return std::make_unique<Model>([=](const NamedTensors& batch) {
    const Tensor pooled = average_pool(convolution(batch["images"]).relu(), kWindow);
    return cross_entropy(classifier(pooled.flatten(1, 3)), batch["labels"]);
  });
}

inline std::vector<Values> images(std::uint64_t seed) {
  return {draw({"images", {4, 3, kSide, kSide}, kUnitVarianceRadius}, seed),
          draw_labels("labels", {4}, kClasses, seed)};
}

inline Recipe recipe() {
  constexpr std::int64_t kChannels = 8;
  constexpr std::int64_t kFeatures = kChannels * (kSide / kWindow) * (kSide / kWindow);
  return {.name = "cnn",
          .plan = WeightPlan()
                      .convolution("conv", 3, kChannels, 3)
                      .linear("classifier", kFeatures, kClasses),
          .batch = images,
          .build = build,
          .optimizer = {.kind = OptimizerSettings::Kind::adam, .lr = 1e-3},
          .max_norm = 1.75};
}

}  // namespace assay::nn::cnn_model
