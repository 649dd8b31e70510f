#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn {

/// A variational autoencoder, whose noise is part of the batch.
class Vae : public Model {
 public:
  explicit Vae(const NamedTensors& weights)
      : encoder_(weights, "encoder"),
        mean_(weights, "mean"),
        log_variance_(weights, "log_variance"),
        decoder_(weights, "decoder"),
        output_(weights, "output") {}

  /// An image's squared error, plus the divergence of its code from N(0, I).
  [[nodiscard]] Tensor loss(const NamedTensors& batch) const override {
    const Tensor& images = batch["images"];
    const Tensor encoded = encoder_(images).relu();
    const Tensor mean = mean_(encoded).to(DType::f32);
    const Tensor log_variance = log_variance_(encoded).to(DType::f32);
    const Tensor latent = mean + exp(0.5 * log_variance) * batch["noise"];
    const Tensor decoded = output_(decoder_(latent).relu()).sigmoid();
    const Tensor divergence = (mean * mean + exp(log_variance) - log_variance - 1).mean();
    return kPixels * mean_squared_error(decoded, images) + 0.5 * kLatent * divergence;
  }

  static Recipe recipe() {
    return {.name = "vae",
            .plan = WeightPlan()
                        .linear("encoder", kPixels, kHidden)
                        .linear("mean", kHidden, kLatent)
                        .linear("log_variance", kHidden, kLatent)
                        .linear("decoder", kLatent, kHidden)
                        .linear("output", kHidden, kPixels),
            .batch = images_and_noise,
            .build = build<Vae>,
            .optimizer = {.kind = OptimizerSettings::Kind::adam, .lr = 1e-3},
            .max_norm = 8};
  }

 private:
  static constexpr std::int64_t kPixels = 784;
  static constexpr std::int64_t kHidden = 128;
  static constexpr std::int64_t kLatent = 16;

  static std::vector<Values> images_and_noise(std::uint64_t seed) {
    return {draw({.name = "images", .shape = {8, kPixels}, .radius = 0.5, .centre = 0.5}, seed),
            draw({"noise", {8, kLatent}, kUnitVarianceRadius}, seed)};
  }

  Linear encoder_;
  Linear mean_;
  Linear log_variance_;
  Linear decoder_;
  Linear output_;
};

}  // namespace assay::nn
