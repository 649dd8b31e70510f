#pragma once

/// Each layer takes the weights that the WeightPlan method of its kind describes. None moves data
/// between host and device after its construction.

#include <assay/assay.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "e2e/nn/model.hpp"

namespace assay::nn {

using Layer = std::function<Tensor(const Tensor&)>;

Layer linear_layer(const NamedTensors& weights, const std::string& name);

/// A square kernel of odd size, padded so that images keep their size.
Layer convolution_layer(const NamedTensors& weights, const std::string& name);

Layer norm_layer(const NamedTensors& weights, const std::string& name, double eps = 1e-5);

Layer rms_norm_layer(const NamedTensors& weights, const std::string& name, double eps = 1e-5);

Layer embedding_layer(const NamedTensors& weights, const std::string& name);

/// Over [batch, length, width], from a state of zeros. It gives the hidden state at each position.
Layer lstm_layer(const NamedTensors& weights, const std::string& name);

/// Rotary position embedding of [batch, heads, length, size]: at position p, the features i and
/// i + features / 2 of each head turn by the angle p base^(-2i / features).
Layer rotary_layer(std::int64_t length, std::int64_t features, double base, Device device);

/// [batch, length, heads * size] to [batch, heads, length, size].
Tensor split_heads(const Tensor& input, std::int64_t heads);
Tensor merge_heads(const Tensor& heads);
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, bool causal);

Tensor average_pool(const Tensor& images, std::int64_t window);

/// The losses are computed in f32, whatever autocast made of their inputs.
Tensor mean_squared_error(const Tensor& prediction, const Tensor& target);
/// The classes are the last dim of `logits`.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);

}  // namespace assay::nn
