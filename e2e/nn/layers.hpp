#pragma once

/// Each layer takes the weights that the WeightPlan method of its name describes. None moves data
/// between host and device after its construction.

#include <assay/assay.hpp>
#include <cstdint>
#include <string>

#include "e2e/nn/model.hpp"

namespace assay::nn {

class Linear {
 public:
  Linear(const NamedTensors& weights, const std::string& name)
      : weight_(weights[name + ".weight"]), bias_(weights.find(name + ".bias")) {}

  Tensor operator()(const Tensor& input) const { return linear(input, weight_, bias_); }

 private:
  Tensor weight_;
  Tensor bias_;
};

/// A square kernel of odd size, padded so that images keep their size.
class Convolution {
 public:
  Convolution(const NamedTensors& weights, const std::string& name)
      : weight_(weights[name + ".weight"]),
        bias_(weights[name + ".bias"]),
        padding_(weight_.shape(3) / 2) {}

  Tensor operator()(const Tensor& images) const;

 private:
  Tensor weight_;
  Tensor bias_;
  std::int64_t padding_;
};

class LayerNorm {
 public:
  LayerNorm(const NamedTensors& weights, const std::string& name, double eps = 1e-5)
      : weight_(weights[name + ".weight"]),
        bias_(weights[name + ".bias"]),
        width_(weight_.numel()),
        eps_(eps) {}

  Tensor operator()(const Tensor& input) const;

 private:
  Tensor weight_;
  Tensor bias_;
  std::int64_t width_;
  double eps_;
};

class Embedding {
 public:
  Embedding(const NamedTensors& weights, const std::string& name)
      : weight_(weights[name + ".weight"]) {}

  Tensor operator()(const Tensor& tokens) const;

 private:
  Tensor weight_;
};

/// One layer over [batch, length, width], from a state of zeros.
class Lstm {
 public:
  Lstm(const NamedTensors& weights, const std::string& name);

  /// The hidden state at each position.
  Tensor operator()(const Tensor& sequences) const;

 private:
  RnnParams weights_;
  std::int64_t hidden_;
};

/// Rotary position embedding: at position p, the features i and i + features / 2 of each head turn
/// by the angle p base^(-2i / features).
class Rotary {
 public:
  Rotary(std::int64_t length, std::int64_t features, double base, Device device);

  /// Takes [batch, heads, length, size].
  Tensor operator()(const Tensor& heads) const;

 private:
  std::int64_t features_;
  Tensor cos_;
  /// Negative in the first half of the features.
  Tensor signed_sin_;
};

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
