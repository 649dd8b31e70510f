#include "e2e/nn/layers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace assay::nn {
namespace {

// Codes of the C ABI.
constexpr std::int64_t kMeanReduction = 1;
constexpr std::int64_t kLstmMode = 2;
constexpr std::int64_t kNoIgnoredLabel = -100;
constexpr std::int64_t kNoPaddingRow = -1;
constexpr double kUsualScale = 0;

}  // namespace

void NamedTensors::add(std::string name, Tensor tensor) {
  names_.push_back(std::move(name));
  tensors_.push_back(std::move(tensor));
}

void NamedTensors::upload(const Values& values, Device device) {
  add(values.name, values.integers.empty() ? from_values(values.reals, values.shape, device)
                                           : from_values(values.integers, values.shape, device));
}

const Tensor& NamedTensors::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) {
    throw Error("[model] expected a tensor named " + std::string(name) + " but received none");
  }
  return tensors_[found - names_.begin()];
}

Tensor NamedTensors::find(std::string_view name) const {
  return std::ranges::count(names_, name) == 0 ? Tensor() : (*this)[name];
}

Tensor Convolution::operator()(const Tensor& images) const {
  return conv2d(images, weight_, bias_, /*stride=*/{1, 1}, {padding_, padding_},
                /*dilation=*/{1, 1}, /*groups=*/1);
}

Tensor LayerNorm::operator()(const Tensor& input) const {
  return native_layer_norm(input, weight_, bias_, width_, eps_).output;
}

Tensor Embedding::operator()(const Tensor& tokens) const {
  return embedding(weight_, tokens, kNoPaddingRow, /*scale_grad_by_freq=*/false, /*sparse=*/false);
}

Lstm::Lstm(const NamedTensors& weights, const std::string& name)
    : weights_(rnn_params_create({weights[name + ".weight_ih"], weights[name + ".weight_hh"],
                                  weights[name + ".bias_ih"], weights[name + ".bias_hh"]},
                                 kLstmMode, /*num_layers=*/1, /*batch_first=*/true,
                                 /*flatten=*/true)),
      hidden_(weights[name + ".weight_hh"].shape(1)) {}

Tensor Lstm::operator()(const Tensor& sequences) const {
  const Tensor state =
      zeros({1, sequences.shape(0), hidden_}, sequences.dtype(), sequences.device());
  return lstm_cached(sequences, state, state, weights_, /*num_layers=*/1, /*batch_first=*/true)
      .output;
}

Rotary::Rotary(std::int64_t length, std::int64_t features, double base, Device device)
    : features_(features) {
  const std::int64_t pairs = features / 2;
  std::vector<float> angles;
  for (std::int64_t position = 0; position < length; ++position) {
    for (const double sign : {-1.0, 1.0}) {
      for (std::int64_t pair = 0; pair < pairs; ++pair) {
        const double rate = std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
        angles.push_back(static_cast<float>(sign * static_cast<double>(position) * rate));
      }
    }
  }
  const Tensor on_device = from_values(angles, {length, features}, device);
  cos_ = on_device.cos();
  signed_sin_ = on_device.sin();
}

Tensor Rotary::operator()(const Tensor& heads) const {
  if (features_ == 0) {
    return heads;
  }
  const Tensor front = heads.narrow(3, 0, features_);
  const Tensor turned = front * cos_ + front.roll(features_ / 2, 3) * signed_sin_;
  return cat({turned.to(heads.dtype()), heads.narrow(3, features_, heads.shape(3) - features_)}, 3);
}

Tensor split_heads(const Tensor& input, std::int64_t heads) {
  return input.reshape({input.shape(0), input.shape(1), heads, -1}).transpose(1, 2);
}

Tensor merge_heads(const Tensor& heads) { return heads.transpose(1, 2).flatten(2, 3); }

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, bool causal) {
  return scaled_dot_product_attention(query, key, value, /*attn_mask=*/{}, /*dropout_p=*/0, causal,
                                      kUsualScale);
}

Tensor average_pool(const Tensor& images, std::int64_t window) {
  return avg_pool2d(images, {window, window}, /*stride=*/{window, window}, /*padding=*/{0, 0},
                    /*ceil_mode=*/false, /*count_include_pad=*/true);
}

Tensor mean_squared_error(const Tensor& prediction, const Tensor& target) {
  return mse_loss(prediction.to(DType::f32), target, kMeanReduction);
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  return cross_entropy_loss(logits.flatten(0, -2).to(DType::f32), labels.flatten(0, -1),
                            kMeanReduction, kNoIgnoredLabel, /*label_smoothing=*/0);
}

}  // namespace assay::nn
