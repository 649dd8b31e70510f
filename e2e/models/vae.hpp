#pragma once

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn::vae_model {

inline constexpr std::int64_t kPixels = 784;
inline constexpr std::int64_t kHidden = 128;
inline constexpr std::int64_t kLatent = 16;

/// A variational autoencoder, whose noise is part of the batch. The loss is an image's squared
/// error, plus the divergence of its code from N(0, I).
inline std::unique_ptr<Model> build(const NamedTensors& weights) {
  const Layer encoder = linear_layer(weights, "encoder");
  const Layer to_mean = linear_layer(weights, "mean");
  const Layer to_log_variance = linear_layer(weights, "log_variance");
  const Layer decoder = linear_layer(weights, "decoder");
  const Layer output = linear_layer(weights, "output");
  return std::make_unique<Model>([=](const NamedTensors& batch) {
    const Tensor& images = batch["images"];
    const Tensor encoded = encoder(images).relu();
    const Tensor mean = to_mean(encoded).to(DType::f32);
    const Tensor log_variance = to_log_variance(encoded).to(DType::f32);
    const Tensor latent = mean + exp(0.5 * log_variance) * batch["noise"];
    const Tensor decoded = output(decoder(latent).relu()).sigmoid();
    const Tensor divergence = (mean * mean + exp(log_variance) - log_variance - 1).mean();
    return kPixels * mean_squared_error(decoded, images) + 0.5 * kLatent * divergence;
  });
}

inline std::vector<Values> images_and_noise(std::uint64_t seed) {
  return {draw({.name = "images", .shape = {8, kPixels}, .radius = 0.5, .centre = 0.5}, seed),
          draw({"noise", {8, kLatent}, kUnitVarianceRadius}, seed)};
}

inline Recipe recipe() {
  return {.name = "vae",
          .plan = WeightPlan()
                      .linear("encoder", kPixels, kHidden)
                      .linear("mean", kHidden, kLatent)
                      .linear("log_variance", kHidden, kLatent)
                      .linear("decoder", kLatent, kHidden)
                      .linear("output", kHidden, kPixels),
          .batch = images_and_noise,
          .build = build,
          .optimizer = {.kind = OptimizerSettings::Kind::adam, .lr = 1e-3},
          .max_norm = 8};
}

}  // namespace assay::nn::vae_model
