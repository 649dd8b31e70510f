#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn {

/// A convolution, pooling and a linear classifier.
class Cnn : public Model {
 public:
  explicit Cnn(const NamedTensors& weights)
      : convolution_(weights, "conv"), classifier_(weights, "classifier") {}

  [[nodiscard]] Tensor loss(const NamedTensors& batch) const override {
    const Tensor pooled = average_pool(convolution_(batch["images"]).relu(), kWindow);
    return cross_entropy(classifier_(pooled.flatten(1, 3)), batch["labels"]);
  }

  static Recipe recipe() {
    constexpr std::int64_t kChannels = 8;
    constexpr std::int64_t kFeatures = kChannels * (kSide / kWindow) * (kSide / kWindow);
    return {.name = "cnn",
            .plan = WeightPlan()
                        .convolution("conv", 3, kChannels, 3)
                        .linear("classifier", kFeatures, kClasses),
            .batch = images,
            .build = build<Cnn>,
            .optimizer = {.kind = OptimizerSettings::Kind::adam, .lr = 1e-3},
            .max_norm = 1.75};
  }

 private:
  static constexpr std::int64_t kSide = 32;
  static constexpr std::int64_t kWindow = 4;
  static constexpr std::int64_t kClasses = 10;

  static std::vector<Values> images(std::uint64_t seed) {
    return {draw({"images", {4, 3, kSide, kSide}, kUnitVarianceRadius}, seed),
            draw_labels("labels", {4}, kClasses, seed)};
  }

  Convolution convolution_;
  Linear classifier_;
};

}  // namespace assay::nn
