#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

namespace assay::nn {

/// The shape of a GPT-NeoX model. The defaults are those of the small one that the suite trains.
struct PythiaConfig {
  std::int64_t layers = 2;
  std::int64_t width = 64;
  std::int64_t heads = 4;
  std::int64_t mlp_width = 256;
  std::int64_t vocabulary = 256;
  /// How many features of each head the rotary embedding turns. An even number.
  std::int64_t rotary_features = 4;
  double rotary_base = 10000;
  double norm_eps = 1e-5;
  /// Attention and the MLP both read the block's input; otherwise the MLP follows attention.
  bool parallel_residual = true;
  bool attention_bias = true;
  bool tanh_gelu = false;
  /// The output layer uses the embedding's weight.
  bool tied_output = false;
};

inline Layer pythia_block(const PythiaConfig& config, const NamedTensors& weights,
                          const std::string& name, const Layer& rotary) {
  const Layer attention_norm = norm_layer(weights, name + ".input_layernorm", config.norm_eps);
  const Layer query_key_value = linear_layer(weights, name + ".attention.query_key_value");
  const Layer projection = linear_layer(weights, name + ".attention.dense");
  const Layer mlp_norm = norm_layer(weights, name + ".post_attention_layernorm", config.norm_eps);
  const Layer up = linear_layer(weights, name + ".mlp.dense_h_to_4h");
  const Layer down = linear_layer(weights, name + ".mlp.dense_4h_to_h");
  const auto attend = [=](const Tensor& input) {
    // Each head's query, key and value lie side by side.
    const std::vector<Tensor> parts =
        split_heads(query_key_value(input), config.heads).chunk(3, /*dim=*/3);
    return projection(
        merge_heads(attention(rotary(parts[0]), rotary(parts[1]), parts[2], /*causal=*/true)));
  };
  return [=](const Tensor& input) {
    const Tensor attended = input + attend(attention_norm(input));
    const Tensor wide = up(mlp_norm(config.parallel_residual ? input : attended));
    return attended + down(config.tanh_gelu ? wide.gelu_tanh() : wide.gelu());
  };
}

/// GPT-NeoX, the architecture of the Pythia models. Its weights have their Hugging Face names.
class Pythia {
 public:
  /// For sequences of `length` tokens.
  Pythia(const PythiaConfig& config, const NamedTensors& weights, std::int64_t length)
      : embedding_(embedding_layer(weights, kEmbedding)),
        final_norm_(norm_layer(weights, kFinalNorm, config.norm_eps)),
        output_(linear_layer(weights, config.tied_output ? kEmbedding : kOutput)) {
    const Layer rotary = rotary_layer(length, config.rotary_features, config.rotary_base,
                                      weights.tensors().front().device());
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
      blocks_.push_back(pythia_block(config, weights, block_name(layer), rotary));
    }
  }

  /// [batch, length] to [batch, length, vocabulary].
  [[nodiscard]] Tensor logits(const Tensor& tokens) const {
    Tensor hidden = embedding_(tokens);
    for (const Layer& block : blocks_) {
      hidden = block(hidden);
    }
    return output_(final_norm_(hidden));
  }

  [[nodiscard]] Tensor loss(const NamedTensors& batch) const {
    return cross_entropy(logits(batch["tokens"]), batch["next_tokens"]);
  }

  static WeightPlan plan(const PythiaConfig& config) {
    WeightPlan plan;
    plan.embedding(kEmbedding, config.vocabulary, config.width);
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
      const std::string name = block_name(layer);
      const std::int64_t width = config.width;
      plan.layer_norm(name + ".input_layernorm", width)
          .linear(name + ".attention.query_key_value", width, 3 * width, config.attention_bias)
          .linear(name + ".attention.dense", width, width, config.attention_bias)
          .layer_norm(name + ".post_attention_layernorm", width)
          .linear(name + ".mlp.dense_h_to_4h", width, config.mlp_width)
          .linear(name + ".mlp.dense_4h_to_h", config.mlp_width, width);
    }
    plan.layer_norm(kFinalNorm, config.width);
    if (!config.tied_output) {
      plan.linear(kOutput, config.width, config.vocabulary, /*bias=*/false);
    }
    return plan;
  }

  /// The batch for a text of rows * length + 1 tokens.
  static std::vector<Values> batch_of(const std::vector<std::int64_t>& text, std::int64_t length) {
    const Shape shape = {std::ssize(text) / length, length};
    return {{.name = "tokens", .shape = shape, .integers = {text.begin(), text.end() - 1}},
            {.name = "next_tokens", .shape = shape, .integers = {text.begin() + 1, text.end()}}};
  }

  /// `recipe`, made to train on two rows of random tokens.
  static Recipe on_random_text(Recipe recipe, std::int64_t vocabulary, std::int64_t length) {
    recipe.batch = [=](std::uint64_t seed) {
      return batch_of(draw_labels("text", {(2 * length) + 1}, vocabulary, seed).integers, length);
    };
    recipe.optimizer = {
        .kind = OptimizerSettings::Kind::adamw, .lr = 1e-3, .weight_decay = 0.01, .beta2 = 0.95};
    recipe.max_norm = 2.7;
    return recipe;
  }

  static Recipe recipe(std::string name = "pythia", const PythiaConfig& config = {},
                       std::int64_t length = 16) {
    const auto build = [=](const NamedTensors& weights) {
      return std::make_unique<Model>(
          std::bind_front(&Pythia::loss, Pythia(config, weights, length)));
    };
    return on_random_text(
        {.name = std::move(name), .plan = plan(config), .build = build, .heads = config.heads},
        config.vocabulary, length);
  }

  static Recipe recipe_70m() {
    const PythiaConfig config{.layers = 6,
                              .width = 512,
                              .heads = 8,
                              .mlp_width = 2048,
                              .vocabulary = 50304,
                              .rotary_features = 16};
    return recipe("pythia-70m", config, /*length=*/64);
  }

 private:
  static constexpr const char* kEmbedding = "gpt_neox.embed_in";
  static constexpr const char* kFinalNorm = "gpt_neox.final_layer_norm";
  static constexpr const char* kOutput = "embed_out";

  static std::string block_name(std::int64_t layer) {
    return "gpt_neox.layers." + std::to_string(layer);
  }

  Layer embedding_;
  std::vector<Layer> blocks_;
  Layer final_norm_;
  Layer output_;
};

}  // namespace assay::nn
