#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "e2e/nn/settings.hpp"
#include "e2e/nn/values.hpp"

namespace assay::nn {

struct Model;
class NamedTensors;

/// All that defines a training run. Only `build` needs a tensor library.
struct Recipe {
  std::string name;
  WeightPlan plan;
  /// The one batch that every step trains on.
  std::function<std::vector<Values>(std::uint64_t seed)> batch;
  std::function<std::unique_ptr<Model>(const NamedTensors& weights)> build;
  OptimizerSettings optimizer;
  int steps = 10;
  /// A limit for clipping, which the gradients exceed at some steps and not at others.
  double max_norm = 1;
  /// Of attention, which the shapes of the weights do not tell.
  std::int64_t heads = 0;
};

/// The `batch` of a model that maps sequences to sequences.
template <std::int64_t Width>
std::vector<Values> sequences(std::uint64_t seed) {
  return {draw({"inputs", {2, 8, Width}, kUnitVarianceRadius}, seed),
          draw({"targets", {2, 8, Width}, kUnitVarianceRadius}, seed)};
}

/// mlp, transformer, cnn, lstm, vae, pythia and llama.
const std::vector<Recipe>& recipes();

/// One of `recipes()`, or the full shape `pythia-70m`. Throws for any other name.
const Recipe& recipe_named(std::string_view name);

}  // namespace assay::nn
