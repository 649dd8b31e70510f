#pragma once

#include <string>
#include <vector>

#include "e2e/models/pythia.hpp"
#include "e2e/models/recipe.hpp"
#include "e2e/nn/layers.hpp"

// A small Llama: RMSNorm, RoPE, grouped queries and SwiGLU. Its weights have their Hugging Face
// names.
namespace assay::nn::llama_model {

inline constexpr std::int64_t kLayers = 2;
inline constexpr std::int64_t kHeads = 4;
inline constexpr std::int64_t kKeyHeads = 2;
inline constexpr std::int64_t kHeadSize = 16;
inline constexpr std::int64_t kWidth = kHeads * kHeadSize;
inline constexpr std::int64_t kMlpWidth = 160;
inline constexpr std::int64_t kVocabulary = 256;
inline constexpr std::int64_t kLength = 16;

inline std::string block_name(std::int64_t layer) {
  return "model.layers." + std::to_string(layer);
}

inline Layer self_attention(const NamedTensors& weights, const std::string& name) {
  const Layer query = linear_layer(weights, name + ".q_proj");
  const Layer key = linear_layer(weights, name + ".k_proj");
  const Layer value = linear_layer(weights, name + ".v_proj");
  const Layer output = linear_layer(weights, name + ".o_proj");
  const auto turned = [](const Tensor& heads) {
    return rope(heads, kHeadSize, /*offset=*/0, /*base=*/10000, /*interleaved=*/false);
  };
  return [=](const Tensor& input) {
    return output(merge_heads(grouped_attention(
        turned(split_heads(query(input), kHeads)), turned(split_heads(key(input), kKeyHeads)),
        split_heads(value(input), kKeyHeads), /*key_lengths=*/{}, /*is_causal=*/true, /*window=*/0,
        /*scale=*/0)));
  };
}

inline Layer block(const NamedTensors& weights, const std::string& name) {
  const Layer attention_norm = rms_norm_layer(weights, name + ".input_layernorm");
  const Layer attend = self_attention(weights, name + ".self_attn");
  const Layer mlp_norm = rms_norm_layer(weights, name + ".post_attention_layernorm");
  const Layer gate = linear_layer(weights, name + ".mlp.gate_proj");
  const Layer up = linear_layer(weights, name + ".mlp.up_proj");
  const Layer down = linear_layer(weights, name + ".mlp.down_proj");
  return [=](const Tensor& input) {
    const Tensor attended = input + attend(attention_norm(input));
    const Tensor normal = mlp_norm(attended);
    return attended + down(swiglu(gate(normal), up(normal)));
  };
}

inline std::unique_ptr<Model> build(const NamedTensors& weights) {
  std::vector<Layer> layers = {embedding_layer(weights, "model.embed_tokens")};
  for (std::int64_t layer = 0; layer < kLayers; ++layer) {
    layers.push_back(block(weights, block_name(layer)));
  }
  layers.push_back(rms_norm_layer(weights, "model.norm"));
  layers.push_back(linear_layer(weights, "lm_head"));
  return std::make_unique<Model>([=](const NamedTensors& batch) {
    Tensor hidden = batch["tokens"];
    for (const Layer& layer : layers) {
      hidden = layer(hidden);
    }
    return cross_entropy(hidden, batch["next_tokens"]);
  });
}

inline WeightPlan plan() {
  WeightPlan plan;
  plan.embedding("model.embed_tokens", kVocabulary, kWidth);
  for (std::int64_t layer = 0; layer < kLayers; ++layer) {
    const std::string name = block_name(layer);
    plan.rms_norm(name + ".input_layernorm", kWidth)
        .linear(name + ".self_attn.q_proj", kWidth, kWidth, /*bias=*/false)
        .linear(name + ".self_attn.k_proj", kWidth, kKeyHeads * kHeadSize, /*bias=*/false)
        .linear(name + ".self_attn.v_proj", kWidth, kKeyHeads * kHeadSize, /*bias=*/false)
        .linear(name + ".self_attn.o_proj", kWidth, kWidth, /*bias=*/false)
        .rms_norm(name + ".post_attention_layernorm", kWidth)
        .linear(name + ".mlp.gate_proj", kWidth, kMlpWidth, /*bias=*/false)
        .linear(name + ".mlp.up_proj", kWidth, kMlpWidth, /*bias=*/false)
        .linear(name + ".mlp.down_proj", kMlpWidth, kWidth, /*bias=*/false);
  }
  return plan.rms_norm("model.norm", kWidth).linear("lm_head", kWidth, kVocabulary, /*bias=*/false);
}

inline Recipe recipe() {
  return Pythia::on_random_text({.name = "llama", .plan = plan(), .build = build, .heads = kHeads},
                                kVocabulary, kLength);
}

}  // namespace assay::nn::llama_model
