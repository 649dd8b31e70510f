#include "e2e/models/recipe.hpp"

#include <algorithm>

#include "e2e/models/cnn.hpp"
#include "e2e/models/llama.hpp"
#include "e2e/models/lstm.hpp"
#include "e2e/models/mlp.hpp"
#include "e2e/models/pythia.hpp"
#include "e2e/models/transformer.hpp"
#include "e2e/models/vae.hpp"

namespace assay::nn {

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all = {mlp_model::recipe(),  transformer_model::recipe(),
                                          cnn_model::recipe(),  lstm_model::recipe(),
                                          vae_model::recipe(),  Pythia::recipe(),
                                          llama_model::recipe()};
  return all;
}

const Recipe& recipe_named(std::string_view name) {
  static const Recipe full_shape = Pythia::recipe_70m();
  if (name == full_shape.name) {
    return full_shape;
  }
  const auto found = std::ranges::find(recipes(), name, &Recipe::name);
  if (found == recipes().end()) {
    throw Error("[recipe] expected the name of a model but received " + std::string(name));
  }
  return *found;
}

}  // namespace assay::nn
