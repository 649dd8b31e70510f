#pragma once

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

class PythiaBlock {
 public:
  PythiaBlock(const PythiaConfig& config, const NamedTensors& weights, const std::string& name)
      : config_(config),
        attention_norm_(weights, name + ".input_layernorm", config.norm_eps),
        query_key_value_(weights, name + ".attention.query_key_value"),
        projection_(weights, name + ".attention.dense"),
        mlp_norm_(weights, name + ".post_attention_layernorm", config.norm_eps),
        up_(weights, name + ".mlp.dense_h_to_4h"),
        down_(weights, name + ".mlp.dense_4h_to_h") {}

  static void plan(const PythiaConfig& config, const std::string& name, WeightPlan& plan) {
    const std::int64_t width = config.width;
    plan.layer_norm(name + ".input_layernorm", width)
        .linear(name + ".attention.query_key_value", width, 3 * width, config.attention_bias)
        .linear(name + ".attention.dense", width, width, config.attention_bias)
        .layer_norm(name + ".post_attention_layernorm", width)
        .linear(name + ".mlp.dense_h_to_4h", width, config.mlp_width)
        .linear(name + ".mlp.dense_4h_to_h", config.mlp_width, width);
  }

  Tensor operator()(const Tensor& input, const Rotary& rotary) const {
    const Tensor attended = input + attend(attention_norm_(input), rotary);
    const Tensor wide = up_(mlp_norm_(config_.parallel_residual ? input : attended));
    return attended + down_(config_.tanh_gelu ? wide.gelu_tanh() : wide.gelu());
  }

 private:
  [[nodiscard]] Tensor attend(const Tensor& input, const Rotary& rotary) const {
    // Each head's query, key and value lie side by side.
    const std::vector<Tensor> parts =
        split_heads(query_key_value_(input), config_.heads).chunk(3, /*dim=*/3);
    return projection_(
        merge_heads(attention(rotary(parts[0]), rotary(parts[1]), parts[2], /*causal=*/true)));
  }

  PythiaConfig config_;
  LayerNorm attention_norm_;
  Linear query_key_value_;
  Linear projection_;
  LayerNorm mlp_norm_;
  Linear up_;
  Linear down_;
};

/// GPT-NeoX, the architecture of the Pythia models. Its weights have their Hugging Face names.
class Pythia : public Model {
 public:
  /// For sequences of `length` tokens.
  Pythia(const PythiaConfig& config, const NamedTensors& weights, std::int64_t length)
      : embedding_(weights, kEmbedding),
        rotary_(length, config.rotary_features, config.rotary_base,
                weights.tensors().front().device()),
        final_norm_(weights, kFinalNorm, config.norm_eps),
        output_(weights, config.tied_output ? kEmbedding : kOutput) {
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
      blocks_.emplace_back(config, weights, block_name(layer));
    }
  }

  /// [batch, length] to [batch, length, vocabulary].
  [[nodiscard]] Tensor logits(const Tensor& tokens) const {
    Tensor hidden = embedding_(tokens);
    for (const PythiaBlock& block : blocks_) {
      hidden = block(hidden, rotary_);
    }
    return output_(final_norm_(hidden));
  }

  [[nodiscard]] Tensor loss(const NamedTensors& batch) const override {
    return cross_entropy(logits(batch["tokens"]), batch["next_tokens"]);
  }

  static WeightPlan plan(const PythiaConfig& config) {
    WeightPlan plan;
    plan.embedding(kEmbedding, config.vocabulary, config.width);
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
      PythiaBlock::plan(config, block_name(layer), plan);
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

  /// Trains on two rows of random tokens.
  static Recipe recipe(std::string name = "pythia", const PythiaConfig& config = {},
                       std::int64_t length = 16) {
    const auto random_text = [=](std::uint64_t seed) {
      return batch_of(draw_labels("text", {(2 * length) + 1}, config.vocabulary, seed).integers,
                      length);
    };
    const auto build = [=](const NamedTensors& weights) {
      return std::make_unique<Pythia>(config, weights, length);
    };
    return {.name = std::move(name),
            .plan = plan(config),
            .batch = random_text,
            .build = build,
            .optimizer = {.kind = OptimizerSettings::Kind::adamw,
                          .lr = 1e-3,
                          .weight_decay = 0.01,
                          .beta2 = 0.95},
            .max_norm = 2.7,
            .heads = config.heads};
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

  Embedding embedding_;
  Rotary rotary_;
  std::vector<PythiaBlock> blocks_;
  LayerNorm final_norm_;
  Linear output_;
};

}  // namespace assay::nn
